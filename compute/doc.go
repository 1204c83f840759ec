// Package compute joins a Go program to a metad cluster as a worker. Implement
// Engine and Job, and call Run.
//
//	create, reschedule, drop   Prepare, Barrier, Commit
//	checkpoint                 Barrier, Commit
//	recovery                   a new Job: Prepare, Commit
//
// The library finds the leader and follows it, sends heartbeats, and hides broken
// streams and new leaders, which never stop a job. It guarantees that:
//
//   - A Job gets each call once, one at a time, in metad's order.
//   - A call may block. It holds up its own Job only, and never the end of that
//     Job, or the next run.
//   - An error or a panic in a call fails that job, which metad then restarts from
//     its last checkpoint. In Prepare, it only refuses the change.
//   - It keeps no goroutine for an actor, or for a job with no call in progress.
//
// The engine owns the data. It saves state by fragment, vnode and epoch in storage
// that all workers share, and loads exactly the epoch that it is told to: a newer
// or older one may never have committed. Package snapshot does that for state that
// is small enough to save whole, and package engine is a complete example.
package compute
