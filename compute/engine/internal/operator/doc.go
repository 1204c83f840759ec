// Package operator has what the reference engine does with records: pass, words, count
// and sink, and the sources, files and sequence.
//
// An Operator is one fragment on one worker, and has a Task for each of its actors. A
// record is any bytes, and is its own key.
//
//   - New checks a fragment's config and touches nothing, so it also serves to try one.
//   - No path leaves the files root, by ".." or by a link.
//   - No operator waits for a commit, except count, and that only for the records of
//     vnodes that are on their way from another worker.
//   - A sink's output appears when its epoch commits, once, whichever worker wrote it.
package operator
