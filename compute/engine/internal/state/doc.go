// Package state is what the reference engine saves. Counts are in the store of package compute/state.
// The rest is in files beside that store's, in the folder or bucket that all workers share.
//
// At each barrier, a worker writes one immutable file with the offsets of each of its sources:
//
//	<cluster>/<fragment>/<epoch>-<worker>-<base>
//
// A worker's files with the same base are a chain. The first has all the worker's
// state, and each later one what changed. A new chain begins with each run, and
// when the changes outweigh the base.
//
//   - State as of an epoch is in the chains that have a file of exactly that epoch.
//     Epochs are never reused and a chain ends with its run, so these hold only what
//     was committed, whatever a zombie writes beside them.
//   - A vnode that no such chain covers, a gap in a chain, or a bad checksum is an error.
//     The exception is an epoch with no file at all, after a stateless-<epoch> mark or at
//     an empty-<epoch> one: an update has given the fragment an operator with state.
//   - A chain is deleted only if it ends before an epoch known to have committed, and
//     has no epoch to keep. That stays true for ever, so a zombie's clean-up is safe.
//
// Nodes of the first release may share the folder. They read and write offsets as above, so that format
// must stay: they would take an offset that they cannot find for the start of its split. They keep counts
// in such chains too, which this package reads and no longer writes. A vnode whose counts are in the
// store is covered by no chain, so an old node that is given it fails, and says that it is missing.
package state
