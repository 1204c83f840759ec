package protocol

import "github.com/metad/metad/workerslot"

// Order is work for the engine. Hand each back to Machine.Done when it is over;
// for Stop and Interrupt, which take effect at once, that is optional.
type Order struct {
	// Run is nil for Forget, Review, Warm and EndWarm.
	Run  *Run
	Task Task

	job *job
}

// Index returns a small number that identifies the order's Run until its Stop, after which
// another Run may get it. It lets the caller keep its runs in a slice.
func (o Order) Index() int { return int(o.job.index) }

// Task is one of Prepare, Interrupt, Abort, Barrier, Commit, Stop, Assign, List,
// Probe, Forget, Review, Warm and EndWarm.
type Task interface{ isTask() }

// Result is the outcome of an Order.
type Result struct {
	// Err refuses the change of a Prepare, is the answer to a List, a Review or a Warm, and leaves a
	// Forget unanswered. For any other task it fails the job.
	Err error
	// Finished answers a Barrier: the splits read to their end before it, and after the last.
	Finished []SplitIDs
	// SavedBytes, if not nil, answers a Barrier too: the size of what was saved for its epoch.
	SavedBytes *uint64
	// StateBytes, if not nil, answers a Barrier or a Commit: how much saved state the worker has of
	// each of the job's fragments.
	StateBytes map[FragmentID]uint64
	// Listing answers a List.
	Listing Listing
	// Busy answers a Probe.
	Busy []workerslot.ActorID
	// Obstacle answers a Probe too, if something outside the actors is known to be in the way.
	Obstacle error
	// Losses answers a Review.
	Losses []StateLoss
}

// Prepare builds what a change needs, and leaves running work untouched. It is the
// first order of every run.
type Prepare struct{ Change *Change }

// Interrupt asks the Prepare in progress to give up. That must still be Done.
type Interrupt struct{}

// Abort discards what the last Prepare built, whether that succeeded or not. If the
// run has nothing else, it gets Stop instead.
type Abort struct{}

// Barrier passes an epoch through this worker's actors, which save their state as of it.
type Barrier struct {
	Epoch Epoch
	// Previous is the committed epoch that this one follows; 0 if it creates the job.
	Previous Epoch
	// Change, if not nil, is the prepared change. The barrier travels by Change.Before,
	// and all that follows it by Change.After.
	Change *Change
}

// Commit says that an epoch is durable, and its output is to be published.
type Commit struct {
	Epoch Epoch
	// Change, if not nil, took effect at the epoch. Load the vnodes gained as of the
	// epoch, and publish for the other workers too, which may be gone.
	Change *Change
	// Start says that no Barrier came first: the run begins here, from a checkpoint.
	Start bool
	// Keep are the older epochs whose state must not be deleted.
	Keep []Epoch
}

// Stop ends a run at once, whatever it is doing. It is the last order of every run.
type Stop struct{}

// Assign gives splits to this worker's actors of a source. It never comes before the
// run's first Commit, or between the Barrier and the Commit of a change.
type Assign struct {
	Fragment FragmentID
	// Splits are new, and to be read from their offsets as of the last Commit.
	Splits []AssignedSplit
	// Withdrawn are ids of splits to stop reading. They may never have been assigned.
	// They count as finished without the engine saying so.
	Withdrawn []string
	// End says that the listing has ended.
	End bool
}

// AssignedSplit is a split and its reader.
type AssignedSplit struct {
	Actor workerslot.ActorID
	ID    string
	Data  []byte
}

// SplitIDs names some splits of one source.
type SplitIDs struct {
	Fragment FragmentID
	IDs      []string
}

// List asks for a source's next batch. A source has one List at a time.
type List struct {
	Fragment FragmentID
	// Cursor is from an earlier Listing, perhaps another worker's. It is empty at first.
	Cursor []byte
	// Limit is the most splits to return.
	Limit int
}

// Listing is one batch of a source's splits.
type Listing struct {
	Splits []Split
	// Cursor is where the next batch starts. At most 64 KiB.
	Cursor []byte
	// More is false to end the listing for good. After an empty batch, metad asks again later.
	More bool
	// Endless says that the listing will never end.
	Endless bool
	// Withdrawn are ids of splits that are no longer to be read.
	Withdrawn []string
}

// Split is a piece of a source that one actor reads, such as a file or a partition.
type Split struct {
	// ID is unique within the fragment: 1 to 4,096 bytes of UTF-8.
	ID string
	// Data is for the reader. At most 64 KiB.
	Data []byte
	// Size is the work in it, in any unit that the source uses throughout; 0 if unknown.
	Size uint64
	// Endless says that it never finishes.
	Endless bool
	// PreferredWorker names the worker that should read it, if any.
	PreferredWorker string
}

// Probe asks which actors hold up a slow barrier: those that are busy, not those
// that wait for input, for room or for a commit. A run has one Probe at a time.
type Probe struct {
	// Commit says that metad waits for a Commit instead, so only Result.Obstacle is of use.
	Commit bool
}

// Forget deletes the state of a fragment that is gone for good.
type Forget struct {
	Cluster  string
	Fragment FragmentID
}

func (Prepare) isTask()   {}
func (Interrupt) isTask() {}
func (Abort) isTask()     {}
func (Barrier) isTask()   {}
func (Commit) isTask()    {}
func (Stop) isTask()      {}
func (Assign) isTask()    {}
func (List) isTask()      {}
func (Probe) isTask()     {}
func (Forget) isTask()    {}
