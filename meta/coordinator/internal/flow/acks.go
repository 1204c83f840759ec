package flow

import (
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/tally"
	"github.com/metad/metad/workerslot"
)

// maxSavedBytes is the most that one epoch of a job can plausibly save. It keeps the sum from overflowing.
const maxSavedBytes = 1 << 60

// acks sums up the acknowledgements of one barrier for one job. Only operators see the result.
type acks struct {
	epoch catalog.Epoch
	last  workerslot.WorkerID
	// savedBytes is tally.UnknownBytes once a worker has given no size, or one that cannot be true.
	savedBytes int64
}

// add notes a worker's first acknowledgement of the round's barrier.
func (a *acks) add(r *round, w workerslot.WorkerID, savedBytes int64) {
	if a.epoch != r.epoch {
		*a = acks{epoch: r.epoch}
	}
	a.last = w
	if a.savedBytes < 0 || savedBytes < 0 || savedBytes > maxSavedBytes-a.savedBytes {
		a.savedBytes = tally.UnknownBytes
	} else {
		a.savedBytes += savedBytes
	}
}

// tallyWhenDurable adds each job's epoch to the tally of the step in which it becomes durable. That does
// not depend on the round, which a failure may end first.
func (r *round) tallyWhenDurable() {
	p := pendingEpochs{set: r.set, barrierAt: r.barrierAt, epochs: make([]tally.JobEpoch, 0, len(r.jobs))}
	for _, j := range r.jobs {
		if a := j.acks; a.epoch == r.epoch {
			p.epochs = append(p.epochs, tally.JobEpoch{Job: j.id, Slowest: a.last, Epoch: a.epoch, SavedBytes: a.savedBytes})
		}
	}
	if !r.set.journal.Defer(p) {
		p.Resume()
	}
}

// pendingEpochs is one epoch of a round's jobs, on its way to the store.
type pendingEpochs struct {
	set       *Set
	barrierAt time.Time
	epochs    []tally.JobEpoch
}

func (pendingEpochs) AwaitsWrite() {}

func (p pendingEpochs) Resume() {
	for _, e := range p.epochs {
		if p.set.journal.Durable().Job(e.Job) == nil {
			continue // the same write dropped it by force
		}
		e.DurableAt, e.Duration = p.set.clock.Now(), p.set.clock.Since(p.barrierAt)
		p.set.tally.Epochs = append(p.set.tally.Epochs, e)
	}
}
