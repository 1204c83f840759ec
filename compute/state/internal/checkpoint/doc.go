// Package checkpoint is the format of keyed state in shared storage. docs/state.md describes it.
//
// A vnode's state is a chain of pieces, each a range of bytes in an immutable file. At each barrier a
// worker writes one file, which has the epoch's new pieces and then a manifest of all its chains.
// A compaction writes further files, called parts, whose pieces replace several older ones.
package checkpoint
