package flow

import (
	"cmp"
	"slices"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/clock"
	"github.com/metad/metad/workerslot"
)

// A Dataflow is jobs joined by edges. It lasts until its jobs are regrouped, which follows each change.
type Dataflow struct {
	set *Set
	// jobs are in id order. They are nil once they have been regrouped.
	jobs []*Job
	health
	round *round
	// claimed says that a request waits for the dataflow, which begins nothing new meanwhile.
	claimed bool

	interval     time.Duration
	checkpointAt time.Time
	timer        clock.Timer
	dirty        bool
}

// JobIDs returns the dataflow's jobs, in id order.
func (f *Dataflow) JobIDs() []catalog.JobID {
	ids := make([]catalog.JobID, len(f.jobs))
	for i, j := range f.jobs {
		ids[i] = j.id
	}
	return ids
}

// Busy reports whether an operation holds the dataflow.
func (f *Dataflow) Busy() bool { return f.round != nil }

// Changing reports whether that operation is a change, a halt or a trial.
func (f *Dataflow) Changing() bool { return f.round != nil && f.round.requested() }

// Claimed reports whether a request waits for the dataflow.
func (f *Dataflow) Claimed() bool { return f.claimed }

// Claim keeps the dataflow from beginning anything by itself, so that a request gets its turn.
func (f *Dataflow) Claim() { f.claimed = true }

// Unclaim lets the dataflow go on by itself.
func (f *Dataflow) Unclaim() {
	if f.claimed = false; f.round == nil {
		f.becameIdle()
	}
}

func (f *Dataflow) becameIdle() {
	f.Wake()
	for _, j := range f.jobs {
		f.set.notify(JobIdle{j.id})
	}
}

// RestartsSoon reports whether the dataflow is down, and is likely to be running again in a moment.
func (f *Dataflow) RestartsSoon() bool { return f.jobs != nil && f.state == Down && !f.Stuck() }

// PublishesSoon reports whether the dataflow has output that such a restart would publish.
func (f *Dataflow) PublishesSoon() bool { return f.RestartsSoon() && f.Unpublished() }

// ResetBackOff has a dataflow that is down rebuilt at once, after something was done about its
// trouble. A cause, unless it is empty, replaces the reason that its restart is logged with.
func (f *Dataflow) ResetBackOff(cause string) {
	if f.state == Down {
		f.cause, f.faults, f.lostStarts, f.retryAt = cmp.Or(cause, f.cause), 0, 0, time.Time{}
		f.suspicion = suspicion{home: f.home} // or a worker would be blamed for what has been mended
	}
}

// Wake has the dataflow looked at before this step ends.
func (f *Dataflow) Wake() {
	if !f.dirty {
		f.dirty = true
		f.set.dirty = append(f.set.dirty, f)
	}
}

// run does whatever the dataflow is due for.
func (f *Dataflow) run(t *tick) {
	f.dirty = false
	f.timer.Clear()
	if f.round != nil {
		f.round.checkDeadline(&f.timer)
	}
	if f.jobs == nil {
		return
	}
	f.checkPause()
	if f.state == Up && (f.round == nil || f.round.allowsListing()) {
		for _, j := range f.jobs {
			f.set.feeds.Run(j.id, &f.timer)
		}
	}
	if f.round == nil && !f.claimed && f.state != Inactive {
		f.beginNext(t)
	}
	overdue := f.overdue()
	for _, j := range f.jobs {
		j.updateStatus(overdue)
	}
}

// beginNext begins the operation that an idle dataflow is due for, if there is one.
func (f *Dataflow) beginNext(t *tick) {
	readyAt := func(at time.Time) bool { return f.timer.Due(at) && f.allPresent() }
	if f.state == Down {
		if readyAt(f.retryAt) && !f.awaitsFleet() {
			f.beginRebuild()
		}
	} else if exhausted := f.exhaustedJobs(); len(exhausted) > 0 && readyAt(f.retryAt) {
		f.beginFinish(exhausted)
	} else if readyAt(f.checkpointAt) {
		f.beginCheckpoint(t)
	}
}

// allPresent reports whether every host is attached or known to be lost. Until then a barrier
// would only stall the others, and a rebuild might have to be done twice.
func (f *Dataflow) allPresent() bool {
	m := f.set.members
	if m.AllAttached() {
		return true
	}
	absent := func(w workerslot.WorkerID) bool { return m.Session(w) == nil && !m.IsLost(w) }
	return !slices.ContainsFunc(f.jobs, func(j *Job) bool { return slices.ContainsFunc(j.hosts, absent) })
}

// nextTick counts intervals from the start of the term, so that dataflows with the same interval
// share their messages and their write.
func (f *Dataflow) nextTick() time.Time {
	c := f.set.clock
	return c.Now().Add(f.interval - c.Since(f.set.began)%f.interval)
}
