// Package load is the arithmetic of what workers measure. It does no I/O and reads no clock.
//
// A Fragment holds the latest figures of one fragment's actors, vnodes and splits. It takes them from
// workers' reports, which it checks, and forgets them when they grow stale or their actor changes.
// From it follow a Summary, the hot vnodes and, with the edges between fragments, the bottlenecks.
//
// A figure that is missing, stale or impossible is Unknown, never zero, and so is any sum that needs it.
package load
