// Package operator runs what a fragment does with records: an operator written in package define,
// whether the user's or one of package builtin, or a source. It has the sources files and sequence.
//
// An Operator is one fragment on one worker, and has a Task for each of its actors.
//
//   - New checks a fragment's config and touches nothing, so it also serves to try one.
//   - No path leaves the files root, by ".." or by a link.
//   - No operator waits for a commit, except a keyed one, and that only for the records of
//     vnodes that are on their way from another worker.
//   - A sink's output appears when its epoch commits, once, whichever worker wrote it.
package operator
