package compute

import (
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/workerslot"
)

// LoadJob is a Job that measures its load, for metad top, the dashboard and the metrics.
type LoadJob interface {
	Job

	// Load returns what one of this worker's actors has done since the last call for it. The library
	// times that period, and throws away the result of one that spans a change.
	//
	// The calls come one at a time, beside the Job's other calls, so the actor may have been removed
	// a moment ago. Return quickly: the other jobs' reports wait. The library keeps the result.
	Load(fragment Fragment, actor workerslot.Actor) ActorLoad
}

// SavedBytesJob is a Job that knows the size of its checkpoints, for metad job checkpoints.
type SavedBytesJob interface {
	Job

	// SavedBytes follows each Barrier. It returns how many bytes this worker saved for that epoch.
	SavedBytes() uint64
}

// ActorLoad is what an actor did in a period. Set what the engine measures: a field that is nil or
// empty is shown as unknown.
type ActorLoad struct {
	// Busy is the time at work, and Blocked the time waiting for room in the output. Neither includes
	// the other, or time waiting for input. Count a spell that is still going on up to now.
	Busy, Blocked *time.Duration
	// RecordsOut counts a record once, however many edges it takes.
	RecordsIn, RecordsOut *uint64

	// VNodeLoads has the work that each of the actor's vnodes caused, in ascending order of vnodes. Any
	// unit will do that the fragment uses throughout, such as records.
	VNodeLoads []float32
	// VNodeStateBytes has the present size of each vnode's state, in the same order.
	VNodeStateBytes []uint64

	// Splits are those that the actor of a source has.
	Splits []SplitLoad
	// LagUnit is set by a source that measures lag, even while the actor has no split.
	LagUnit LagUnit
}

// SplitLoad is how the reading of one split went in a period.
type SplitLoad struct {
	ID string
	// Load is the work that it caused, in any unit that the fragment uses throughout.
	Load float32
	// Lag is how much of it is left to read now, or nil if that is unknown.
	Lag *uint64
}

// LagUnit says what a source's lag counts. The zero value is for a source that does not measure it.
type LagUnit = metadv1.LagUnit

// The units of lag.
const (
	LagBytes    = metadv1.LagUnit_LAG_UNIT_BYTES
	LagMessages = metadv1.LagUnit_LAG_UNIT_MESSAGES
)
