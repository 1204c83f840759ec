package control

import (
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/internal/retry"
	"github.com/metad/metad/meta/coordinator/internal/clock"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/journal"
	"github.com/metad/metad/meta/coordinator/internal/members"
	"github.com/metad/metad/meta/coordinator/internal/planning"
	"github.com/metad/metad/meta/coordinator/internal/requests"
	"github.com/metad/metad/scale"
)

const (
	// Evening out waits until the workers have not changed for evenQuiet, so that a roll is not chased.
	// Changes that never stop put it off by longestEvenWait at most.
	evenQuiet, longestEvenWait = 15 * time.Second, 5 * time.Minute
	// evenPause is the time from one dataflow's move to the next.
	evenPause = time.Second
)

// An evener evens out fixed jobs, one dataflow at a time, when some workers have far more actors than others.
type evener struct {
	clock   *clock.Clock
	journal *journal.Journal
	members *members.Registry
	flows   *flow.Set
	queue   *requests.Queue
	planner *planning.Planner

	// lookAt, unless zero, is when to look at the skew. askedAt is when that was first asked for.
	lookAt, askedAt time.Time
	// parts are what is left of the last plan. The next may begin at nextAt.
	parts    []*planning.Proposal
	nextAt   time.Time
	busy     bool
	failures int
}

// lookLater has the skew looked at, unless that is planned already.
func (e *evener) lookLater() {
	if e.lookAt.IsZero() {
		e.askedAt, e.lookAt = e.clock.Now(), e.clock.Now().Add(retry.Pause(e.failures+1, evenQuiet, longestEvenWait))
	}
}

// workersChanged drops the plan, which was for other workers, and waits for quiet.
func (e *evener) workersChanged() {
	e.lookLater()
	e.parts, e.lookAt = nil, e.clock.Now().Add(min(evenQuiet, longestEvenWait-e.clock.Since(e.askedAt)))
}

func (e *evener) run() {
	switch {
	case e.busy:
	case len(e.parts) > 0:
		if e.clock.Due(e.nextAt) {
			part := e.parts[0]
			e.parts, e.busy = e.parts[1:], true
			e.queue.Start(&evenMove{e, part})
		}
	case !e.lookAt.IsZero() && e.clock.Due(e.lookAt):
		if e.lookAt = (time.Time{}); scale.Skewed(e.journal.Head()) {
			e.busy = true
			e.queue.Start(&evenPlan{evener: e})
		}
	}
}

// intent leaves alone the jobs that are in trouble. Beside newer workers, it gives none of the first release
// any actors, since those may be unable to read the state that newer ones have saved.
func (e *evener) intent() planning.EvenOut {
	intent := planning.EvenOut{Still: map[catalog.JobID]bool{}}
	for _, j := range e.flows.Jobs() {
		if !e.mayMove(j.Dataflow()) {
			intent.Still[j.ID()] = true
		}
	}
	mixed := false
	for w := range e.journal.Head().Workers() {
		if s := e.members.Session(w.ID); s != nil && s.HasAny() {
			mixed = true
		} else {
			intent.Closed = append(intent.Closed, w.ID)
		}
	}
	if !mixed {
		intent.Closed = nil
	}
	return intent
}

func (e *evener) mayMove(f *flow.Dataflow) bool {
	return f.Settled() && f.Stall(e.members.Timeout()) == ""
}

// An evenPlan is the work of planning all the moves.
type evenPlan struct{ evener *evener }

func (p *evenPlan) Begin(t *requests.Task) error {
	e := p.evener
	proposal, err := e.planner.Plan(t, e.intent())
	if err != nil {
		return err
	}
	if e.lookAt.IsZero() { // otherwise things have changed meanwhile
		e.parts = proposal.Parts
	}
	t.End(nil)
	return nil
}

func (p *evenPlan) Ended(error) {
	p.evener.busy = false
	p.evener.clock.WakeNow()
}

// An evenMove is the work of moving one dataflow.
type evenMove struct {
	evener *evener
	part   *planning.Proposal
}

func (m *evenMove) Begin(t *requests.Task) error {
	e := m.evener
	if slices.ContainsFunc(e.flows.Dataflows(m.part.Affected...), func(f *flow.Dataflow) bool { return !e.mayMove(f) }) {
		return planning.ErrStale
	}
	accepted, err := e.planner.Accept(t, m.part)
	if err == nil {
		t.EventKind = "even_out"
		e.planner.Apply(t, accepted)
	}
	return err
}

func (m *evenMove) Ended(err error) {
	e := m.evener
	e.busy, e.nextAt = false, e.clock.Now().Add(evenPause)
	e.clock.WakeNow()
	switch {
	case err == nil:
		e.failures = 0
		return
	case !errors.Is(err, planning.ErrStale):
		e.failures++
		e.journal.Logf("reschedule_failed", m.part.Outcome.GetJobs()[0].GetName(), "it was not evened out: %v", err)
	}
	e.lookLater()
}
