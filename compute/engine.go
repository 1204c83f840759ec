package compute

import (
	"context"

	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/workerslot"
)

// Engine is what runs jobs on a worker. Its methods are called concurrently. It may also be a LinkEngine.
type Engine interface {
	// Open begins a run of a job, ahead of its first Prepare. When ctx ends, so has the
	// run: drop its actors at once, and leave its saved state. The next run may begin
	// while a call of this one has yet to return.
	Open(ctx context.Context, host *Host) (Job, error)

	// Forget deletes the saved state of a fragment that is gone for good.
	Forget(ctx context.Context, cluster string, fragment FragmentID) error
}

// Job is this worker's share of one run of a job. It may also be a SourceJob and a
// BusyJob. Each ctx ends with the run, if not before.
type Job interface {
	// Prepare builds what the change needs, and leaves running work untouched. An error
	// refuses the change. The ctx ends on return, or if metad gives the change up.
	Prepare(ctx context.Context, change *Change) error

	// Abort discards what the last Prepare built, whether that succeeded or not. It is
	// not called after a run's first Prepare: the run ends instead.
	Abort()

	// Barrier returns when each actor has aligned the barrier on its inputs, durably
	// saved its state as of the epoch, and forwarded it. No actor may pass a barrier
	// before this call, which data from other workers can overtake.
	Barrier(ctx context.Context, barrier Barrier) error

	// Commit publishes the epoch's output and, after a change, loads the vnodes gained.
	// It may delete the state of older epochs, except those to keep.
	Commit(ctx context.Context, commit Commit) error
}

// SourceJob is a Job whose fragments may read splits. Any other Job refuses a job
// that has a source.
type SourceJob interface {
	Job

	// List returns a source's next batch, from a cursor that any worker may have made.
	// It runs beside the Job's other calls, one at a time for each source. An error is
	// shown as the job's, and metad asks again later.
	List(ctx context.Context, list List) (Listing, error)

	// Assign gives splits to actors, and withdraws them.
	Assign(ctx context.Context, assign Assign) error

	// Finished follows each Barrier. It returns the splits that were read to their end
	// before that barrier, and after the last.
	Finished() []SplitIDs
}

// BusyJob is a Job that can say why a barrier is slow.
type BusyJob interface {
	Job

	// Busy returns the actors that are at work and have not passed the barrier; not those
	// that wait for input, for room or for a commit. It runs beside the Job's other calls.
	Busy() []workerslot.ActorID
}

// Host says which run a Job is, and is its way to reach metad. It is safe for
// concurrent use. Once the run has ended, Fail and Hungry do nothing.
type Host struct {
	*protocol.Run
	worker *worker
}

// Fail ends the run, and has metad restart its dataflow. The actor is 0 if no one is
// to blame. A dead peer is no reason to call it: metad finds those itself.
func (h *Host) Fail(actor workerslot.ActorID, err error) {
	h.worker.log.Warn("job failed", "job", h.Name, "run", h.Number, "actor", actor, "error", err.Error())
	h.worker.storage.doubt()
	h.worker.update(func(m *protocol.Machine) { m.Fail(h.Run, actor, err) })
}

// Hungry asks for the next barrier now, and not at the checkpoint interval. Call it when
// a reader has finished splits and is running out, or a caller waits for a commit.
func (h *Host) Hungry() {
	h.worker.update(func(m *protocol.Machine) { m.Hungry(h.Run) })
}

// Address returns the Config.Address of a worker that is in one of the job's layouts.
func (h *Host) Address(worker workerslot.WorkerID) string {
	h.worker.mu.Lock()
	defer h.worker.mu.Unlock()
	return h.worker.machine.Address(worker)
}

// These are defined, with their fields, in package protocol.
type (
	// JobID identifies a job within a cluster.
	JobID = protocol.JobID
	// FragmentID identifies a fragment within a cluster.
	FragmentID = protocol.FragmentID
	// Epoch is a barrier's number.
	Epoch = protocol.Epoch
	// RunNumber counts the starts of a job.
	RunNumber = protocol.RunNumber

	// Change takes a job from one Plan to the next.
	Change = protocol.Change
	// Plan is a job's fragments and edges between two changes.
	Plan = protocol.Plan
	// Fragment is one operator of a job, its layout, and its actors on this worker.
	Fragment = protocol.Fragment
	// Edge joins two fragments.
	Edge = protocol.Edge
	// Barrier is an epoch to save, and the change that takes effect at it, if any.
	Barrier = protocol.Barrier
	// Commit is an epoch that is durable, and the change that took effect at it, if any.
	Commit = protocol.Commit

	// BlameError says that an error is the fault of this worker, or of its links, and not of the job.
	BlameError = protocol.BlameError

	// List asks for a Listing.
	List = protocol.List
	// Listing is one batch of a source's splits.
	Listing = protocol.Listing
	// Split is a piece of a source that one actor reads.
	Split = protocol.Split
	// Assign gives splits to this worker's actors of a source.
	Assign = protocol.Assign
	// AssignedSplit is a split and its reader.
	AssignedSplit = protocol.AssignedSplit
	// SplitIDs names some splits of one source.
	SplitIDs = protocol.SplitIDs
)
