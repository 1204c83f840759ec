// Package vnode holds the arithmetic of virtual nodes, the hash partitions of
// a fragment. It does no I/O and knows nothing of ids, jobs or storage.
//
//   - [Of] hashes a key to its vnode. The hash is part of the protocol: CRC-32
//     (IEEE) of the key's bytes, modulo the vnode count, unless the job chooses
//     another [Hash].
//   - [Bitmap] is the set of vnodes that one actor owns.
//   - [Mapping] gives every vnode exactly one owner, run-length encoded.
//   - [Rebalance] shares the vnodes among a new number of actors, so that
//     actors differ by at most one vnode and no such result moves fewer
//     vnodes between workers.
//
// Bitmaps and mappings are immutable, so they are cheap to copy and safe to
// share between goroutines. Equal inputs always give equal results.
package vnode
