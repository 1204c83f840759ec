// Package avoid keeps the list of workers that dataflows should keep off.
//
// The list is in the workers' records, so it outlives a leader. This package edits it as package recovery
// decides, ends each entry when its time is up, and then lets the dataflows return one at a time.
// It is only advice: whoever plans asks whom to keep off, and plans again without that if there is no room.
package avoid

import (
	"slices"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/clock"
	"github.com/metad/metad/meta/coordinator/internal/journal"
	"github.com/metad/metad/meta/coordinator/internal/quote"
	"github.com/metad/metad/recovery"
	"github.com/metad/metad/workerslot"
)

// longestProof bounds how long a dataflow must run to show that all is well.
const longestProof = 10 * time.Second

// A List holds the avoided workers of one term.
type List struct {
	clock   *clock.Clock
	journal *journal.Journal
	// proof is how long a dataflow must run to show that all is well.
	proof time.Duration

	// listed has, in id order, at least the workers whose records have an avoidance.
	listed   []workerslot.WorkerID
	canaries map[workerslot.WorkerID]canary
	losses   map[workerslot.WorkerID]recovery.Losses
	opened   bool
}

// New returns the list that the journal's catalog holds.
func New(c *clock.Clock, j *journal.Journal, workerTimeout time.Duration) *List {
	l := &List{
		clock: c, journal: j, proof: min(2*workerTimeout, longestProof),
		canaries: map[workerslot.WorkerID]canary{}, losses: map[workerslot.WorkerID]recovery.Losses{},
	}
	for w := range j.Head().Workers() {
		if w.Avoidance != nil {
			l.listed = append(l.listed, w.ID)
		}
	}
	return l
}

// Proof returns how long a dataflow must run to show that all is well.
func (l *List) Proof() time.Duration { return l.proof }

// Add avoids a worker. It reports false if too many are avoided already.
func (l *List) Add(id workerslot.WorkerID, f recovery.Finding) bool {
	head := l.journal.Head()
	w := head.Worker(id)
	if w == nil {
		return true
	}
	if w.Avoided() && f.Job != 0 && recovery.Covers(head, w.Avoidance, []catalog.JobID{f.Job}) {
		return true
	}
	f.Reason = quote.Clip(f.Reason)
	a := recovery.Avoid(head, w, f, l.clock.Now())
	if a == nil {
		return false
	}
	whom := "all jobs"
	if !a.All {
		whom = "job " + head.Job(f.Job).Name
	}
	l.journal.Logf("worker_avoided", w.Name, "by %s for %v: %s", whom, a.Until.Sub(l.clock.Now()).Round(time.Second), f.Reason)
	l.put(w, a)
	delete(l.canaries, id)
	l.clock.WakeNow() // for Run to book its end
	return true
}

func (l *List) put(w *catalog.Worker, a *catalog.Avoidance) {
	next := *w
	next.Avoidance = a
	l.journal.Head().PutWorker(&next)
	if i, found := slices.BinarySearch(l.listed, w.ID); !found {
		l.listed = slices.Insert(l.listed, i, w.ID)
	}
}

// Clear forgets all that is held against a worker, because an operator has asked for that.
func (l *List) Clear(id workerslot.WorkerID, by string) {
	delete(l.losses, id)
	if w := l.journal.Head().Worker(id); w.Avoidance != nil {
		if w.Avoided() {
			l.journal.LogByf(by, "worker_cleared", w.Name, "by request")
		}
		l.put(w, nil)
	}
}

// Avoided returns the workers that these jobs' dataflows should leave when they are rebuilt.
func (l *List) Avoided(jobs []catalog.JobID) []workerslot.WorkerID {
	return l.where(func(w *catalog.Worker) bool {
		return w.Avoided() && recovery.Covers(l.journal.Head(), w.Avoidance, jobs)
	})
}

// Closed returns the workers that should get no new actors of these jobs: the avoided ones, and those
// that another dataflow is trying out.
func (l *List) Closed(jobs []catalog.JobID) []workerslot.WorkerID {
	return l.where(func(w *catalog.Worker) bool {
		first, onTrial := l.canaries[w.ID]
		return (w.Avoided() || onTrial && !slices.Contains(jobs, first.job)) && recovery.Covers(l.journal.Head(), w.Avoidance, jobs)
	})
}

// ClosedToAny returns the workers that some dataflow should get no new actors on.
func (l *List) ClosedToAny() []workerslot.WorkerID {
	return l.where(func(w *catalog.Worker) bool { return w.Avoided() || l.canaries[w.ID].job != 0 })
}

// Strikes returns how many times in a row a worker has been avoided of late.
func (l *List) Strikes(id workerslot.WorkerID) int {
	if w := l.journal.Head().Worker(id); w != nil && w.Avoidance != nil {
		return w.Avoidance.Strikes
	}
	return 0
}

func (l *List) where(is func(*catalog.Worker) bool) (ids []workerslot.WorkerID) {
	for _, id := range l.listed {
		if w := l.journal.Head().Worker(id); w != nil && w.Avoidance != nil && is(w) {
			ids = append(ids, id)
		}
	}
	return ids
}
