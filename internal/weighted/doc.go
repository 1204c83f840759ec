// Package weighted shares out items of unequal load, such as vnodes or splits, among actors.
//
// No layout can bring the busiest actor below the bound: the mean load, or the hottest item if that is
// more. [Problem.Solve] looks for a layout within [Tolerance] of the bound. A move within a worker is
// nearly free, and one between workers costs the item's bytes, so it first settles each worker's total
// with as few bytes as it can, and then shares that total among the worker's actors.
//
// Measured load is noisy. A [Tracker] gives each item's mean and how far off that may be,
// [Problem.SolveIfSure] moves nothing unless the gain is well beyond that, and a [Pace] spaces changes out.
//
// It does no I/O, its work is bounded, and equal inputs give equal results.
package weighted
