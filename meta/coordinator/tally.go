package coordinator

import (
	"time"

	"github.com/metad/metad/meta/coordinator/internal/tally"
)

// A Tally is what one step adds to the figures that operators watch. No decision depends on it.
type Tally struct {
	// Checkpoints holds, for each that became durable, the time since its barrier was sent.
	Checkpoints []time.Duration
	// Epochs holds, by job, every epoch that became durable: those of checkpoints, and those of changes.
	Epochs []JobEpoch
	// Reschedules holds, for each change of running layouts that workers confirmed, the time since it began.
	Reschedules []time.Duration
	// MovedVNodes counts the vnodes that changed worker, in changes and recoveries alike.
	MovedVNodes int
	// Faults holds the kind of each fault that took a dataflow down.
	Faults []FaultKind
}

func exportTally(t tally.Tally) Tally {
	return Tally{t.Checkpoints, t.Epochs, t.Reschedules, t.MovedVNodes, exportAll(t.Faults, func(k tally.FaultKind) FaultKind { return FaultKind(k) })}
}

// A JobEpoch is one job's share of an epoch that was committed. Its SavedBytes is negative if unknown.
type JobEpoch = tally.JobEpoch

// A FaultKind says in a word why a dataflow had to recover.
type FaultKind string

// The kinds of fault.
const (
	WorkerLost      = FaultKind(tally.WorkerLost)
	WorkerRestarted = FaultKind(tally.WorkerRestarted)
	JobFailed       = FaultKind(tally.JobFailed)
	TimedOut        = FaultKind(tally.TimedOut)
	LeaderChanged   = FaultKind(tally.LeaderChanged)
	Forced          = FaultKind(tally.Forced)
)

// FaultKinds lists them all.
var FaultKinds = []FaultKind{WorkerLost, WorkerRestarted, JobFailed, TimedOut, LeaderChanged, Forced}
