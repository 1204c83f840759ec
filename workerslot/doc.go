// Package workerslot holds a fragment's layout: its actors, each an id, a
// worker and a vnode bitmap. Slots and mappings are derived from it on demand.
//
// Every [Layout] gives each vnode exactly one actor, and each actor at least
// one vnode. Layouts are immutable, and an operation that changes nothing
// returns the same pointer. The package does no I/O, takes the next free actor
// id as an input, and gives equal results for equal inputs.
//
//   - [Spread] makes a first layout.
//   - [Layout.Rebalance] changes the number of actors on each worker. Actors then
//     differ by at most one vnode, and no such layout moves fewer vnodes between
//     workers: [Moves] adds up to [LeastMovement].
//   - [Layout.Follow] repeats a change in a fragment joined by a no_shuffle edge.
//   - [Layout.Relocate] moves whole actors, for recovery.
//
// Layouts are partners if their actors pair up with the same worker and bitmap.
// Follow and Relocate pair actors by bitmap, so partners stay partners whatever
// their ids. Partners whose ids are in the same order, as Follow makes them,
// keep that order through any sequence of changes, and so have the same slots.
package workerslot
