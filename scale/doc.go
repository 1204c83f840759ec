// Package scale turns a request into a checked [Plan]: which worker runs which actor, and which
// actor reads which split.
//
// Every planner takes one path. It opens a [Draft], sets how many actors each [Group] has on each
// worker, and calls [Draft.Plan], which checks those counts, derives the layouts and moves the splits.
//
//   - A change moves the fewest vnodes that its counts allow, and no_shuffle partners stay paired.
//   - Counts follow the workers' weights. What is left over goes to the least loaded workers,
//     spread over their "zone" labels; in a large cluster, those that host the job are favoured.
//     What is placed stays if it can.
//   - No plan adds an actor to a worker that is lost or cordoned, that a placement rules out, that lacks a
//     capability that the job needs, or that would end above its max_actors. The one exception is in
//     [Settle], among draining workers.
//   - Each split has one actor. It moves only if that actor goes, or to an actor that the plan adds.
//   - Work follows the jobs that a request names. Only the choice of a worker looks at all workers.
//
// Planners do no I/O, change nothing that they are given, and give equal plans for equal inputs.
// A refusal is one of the catalog's kinds, with a hint.
//
// It is one of metad's own layers. Engines and clients need only the api and compute packages.
package scale
