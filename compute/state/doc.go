// Package state keeps an engine's keyed state, of any size: on the node in Pebble, and as incremental
// checkpoints in a folder or a bucket that all workers share.
//
// A node opens one Store. Each run of a job asks it for a Keyed for each fragment that has state, reads
// and writes keys there, and passes on its Barrier and Commit calls. The Keyed then saves what changed,
// hands vnodes over when they move, and brings them back after a failure.
//
//   - It loads exactly the epoch that has committed. Missing or damaged state is an error that names the file.
//   - After a rollback it goes on from the savepoint's files. In a job that is created from a savepoint,
//     its first checkpoint copies them.
//   - It fetches only the vnodes that it gains, and of those only what the node lacks. After Store.Warm,
//     or a restart in place, that is the last epoch's changes at most.
//   - Its memory is bounded, whatever the size of the state or of one epoch's changes.
//   - It deletes the files that neither a recent epoch nor one to keep needs. Zombies are not fenced,
//     and need not be: their files are never read, and they delete only what no one can need again.
//   - A storage error that may pass is logged and tried again for 30 seconds. After that it is returned.
//
// To use a bucket, a program links a driver of gocloud.dev/blob, such as gocloud.dev/blob/s3blob.
package state
