// Package tally gathers what one step adds to the figures that operators watch. No decision reads it.
package tally

import (
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// A Tally is the figures of one step.
type Tally struct {
	// Checkpoints holds, for each that became durable, the time since its barrier was sent.
	Checkpoints []time.Duration
	// Reschedules holds, for each change of running layouts that workers confirmed, the time since it began.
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

// Moved returns how many vnodes change worker in these changes.
func Moved(changes []*metadv1.FragmentChange) (vnodes int) {
	for _, fc := range changes {
		vnodes += int(fc.GetMovedVnodes())
	}
	return vnodes
}
