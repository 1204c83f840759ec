// Package snapshot keeps the state of an engine that is small enough to save whole at each checkpoint.
//
// A State has one value for each vnode that this worker owns. Pass it a Job's Barrier and Commit
// calls, and it saves the values to a folder that all workers share, hands them over when vnodes
// move, and brings them back after a failure. It loads exactly the epoch that has committed, takes
// missing state for an error, and deletes what no job, backup or savepoint needs any more. Jobs that
// use it can be rolled back to a savepoint, or be created from one.
//
// Values are encoded by encoding/gob, into a file for each fragment, epoch and worker. A torn file,
// or a zombie's, does no harm: its epoch never commits, so no one is told to load it.
package snapshot
