// Package tally gathers what one step adds to the figures that operators watch. No decision reads it.
package tally

import (
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// A Tally is the figures of one step. coordinator.Tally describes them.
type Tally struct {
	Checkpoints, Reschedules []time.Duration
	Epochs                   []JobEpoch
	MovedVNodes              int
	Faults                   []FaultKind
}

// A JobEpoch is one job's share of an epoch that was committed.
type JobEpoch struct {
	Job catalog.JobID
	// Slowest is the last of the job's workers to acknowledge the barrier.
	Slowest workerslot.WorkerID
	Epoch   catalog.Epoch
	// Duration is from sending the barrier until DurableAt.
	Duration  time.Duration
	DurableAt time.Time
	// SavedBytes is the sum over the job's workers, or UnknownBytes unless all of them gave a size.
	SavedBytes int64
}

// UnknownBytes stands for a size that is not known.
const UnknownBytes = -1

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
