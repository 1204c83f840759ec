package coordinator

import (
	"slices"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/scale"
)

// A Tally is what one step adds to the figures that operators watch. No decision depends on it.
type Tally struct {
	// Checkpoints holds, for each that became durable, the time since its barrier was sent.
	Checkpoints []time.Duration
	// Reschedules holds, for each change of running layouts that workers confirmed, the time since it was planned.
	Reschedules []time.Duration
	// MovedVNodes counts the vnodes that changed worker, in changes and recoveries alike.
	MovedVNodes int
	// Faults holds the kind of each fault that took a dataflow down.
	Faults []FaultKind
}

// A FaultKind says in a word why a dataflow had to recover.
type FaultKind string

// The kinds of fault.
const (
	WorkerLost      FaultKind = "worker_lost"
	WorkerRestarted FaultKind = "worker_restarted"
	JobFailed       FaultKind = "job_failed"
	TimedOut        FaultKind = "timeout"
	LeaderChanged   FaultKind = "leader_changed"
	Forced          FaultKind = "request"
)

// FaultKinds lists them all.
var FaultKinds = []FaultKind{WorkerLost, WorkerRestarted, JobFailed, TimedOut, LeaderChanged, Forced}

func (t *Tally) addRound(r *round, now time.Time) {
	existed := func(fc scale.Change) bool { return fc.Before != nil }
	switch {
	case r.stage == notifying:
		t.Checkpoints = append(t.Checkpoints, now.Sub(r.began))
	case r.change != nil && slices.ContainsFunc(r.change.plan.Changes, existed):
		t.Reschedules = append(t.Reschedules, now.Sub(r.began))
	}
}

func (t *Tally) addMoves(changes []*metadv1.FragmentChange) {
	for _, fc := range changes {
		t.MovedVNodes += int(fc.GetMovedVnodes())
	}
}
