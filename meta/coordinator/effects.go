package coordinator

import (
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/planning"
	"github.com/metad/metad/meta/coordinator/internal/requests"
	"github.com/metad/metad/meta/coordinator/internal/tally"
	"github.com/metad/metad/meta/coordinator/internal/wire"
)

// Effects are what the driver must do after a step, in the order of the fields.
type Effects struct {
	// View, unless nil, replaces the one that readers see.
	View *View
	// Store, unless nil, is to be written atomically, and followed by Stored. If it cannot be, the
	// term must end. There is at most one at a time.
	Store *catalog.Batch
	// Snapshot says that the store is fit to back up after that write, and before the next.
	Snapshot bool
	Sends    []Send
	Answers  []Answer
	// Plans are to be run on other goroutines. At most two are out at a time, and none without Config.MaxInlinePlan.
	Plans []Planning
	// Wake is when to step again if no event comes first.
	Wake time.Time
	// Resign says that a new term is needed, and ResignCause why.
	Resign      bool
	ResignCause string
	Tally       Tally
}

// A Planning is a plan that is too large to make within a step.
type Planning struct{ run *planning.Run }

// Run makes the plan, and returns the event to hand to a later step. It shares nothing that the
// coordinator changes, so it may run beside it.
func (p Planning) Run() Event {
	p.run.Do()
	return planned(p)
}

type planned Planning

func (e planned) happen(c *Coordinator) { c.planner.Finish(e.run) }

type (
	// A Send is a Message for the worker of a Session. With Close, the stream then ends, and there may
	// be no message. Messages share the contents of their items, so those must not be changed.
	Send = wire.Send
	// An Answer ends the call of a Caller, with an Outcome or with an Err that is one of the catalog's refusals.
	Answer = requests.Answer
	// A Tally is what one step adds to the figures that operators watch. No decision depends on it.
	Tally = tally.Tally
	// A JobEpoch is one job's share of an epoch that was committed. Its SavedBytes is negative if unknown.
	JobEpoch = tally.JobEpoch
	// A FaultKind says in a word why a dataflow had to recover.
	FaultKind = tally.FaultKind
)

// ErrNotStarted marks the one error that is no refusal: the request is stored, and its job then failed to start.
var ErrNotStarted = requests.ErrNotStarted

// The kinds of fault.
const (
	WorkerLost      = tally.WorkerLost
	WorkerRestarted = tally.WorkerRestarted
	JobFailed       = tally.JobFailed
	TimedOut        = tally.TimedOut
	LeaderChanged   = tally.LeaderChanged
	Forced          = tally.Forced
)

// FaultKinds lists them all.
var FaultKinds = []FaultKind{WorkerLost, WorkerRestarted, JobFailed, TimedOut, LeaderChanged, Forced}
