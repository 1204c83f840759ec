// Package cache is a node's working copy of keyed state: one Pebble database for all its fragments.
//
// Beside each vnode's keys it keeps their Version, the committed epoch that they are exactly as of.
// That lets a later run, or a later process, fetch only what the copy lacks. Pebble runs without its
// log: a crash loses the latest writes, but never parts a version from its keys.
//
// A vnode is written under a Lease, and has one at a time. So a run that has ended, and has yet to
// notice, cannot touch what the next one loads.
package cache
