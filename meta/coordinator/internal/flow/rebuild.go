package flow

import (
	"fmt"
	"slices"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta/coordinator/internal/outcome"
	"github.com/metad/metad/meta/coordinator/internal/quote"
	"github.com/metad/metad/meta/coordinator/internal/tally"
	"github.com/metad/metad/recovery"
)

// A rebuild starts a dataflow that is down from its committed epoch, after a failure or to resume it.
type rebuild struct{}

// awaitsFleet reports whether to put off moving the actors of lost workers, because most workers are out
// of touch, or are just coming back. They would all be piled onto the few that happen to be there.
func (f *Dataflow) awaitsFleet() bool {
	m := f.set.members
	if !slices.ContainsFunc(f.jobs, func(j *Job) bool { return slices.ContainsFunc(j.hosts, m.IsLost) }) {
		return false
	}
	if f.timer.Due(m.ReturnsEnd()) && !m.Outage() {
		return false
	}
	f.timer.Due(f.set.clock.Now().Add(m.Moment()))
	_, err := recovery.Plan(f.set.journal.Cluster(), f.JobIDs())
	return err == nil // without room, the rebuild says what it waits for
}

// beginRebuild first gives the actors of lost, suspect and avoided workers new ones.
func (f *Dataflow) beginRebuild() {
	s := f.set
	plan, err := f.planRebuild()
	if err != nil {
		f.waitForRoom(err)
		return
	}
	f.noteHome(plan)
	s.journal.TakeIDs(plan.Next)
	if len(plan.Jobs) > 0 {
		s.Store(plan)
	}
	changes := outcome.Changes(plan)
	s.tally.MovedVNodes += tally.Moved(changes)
	f.place()
	f.checkpointAt = time.Time{}
	r := s.newRound(rebuild{}, []*Dataflow{f})
	for _, j := range f.jobs {
		j.recordRestart(changes)
		stored := s.head.Job(j.id)
		j.hosts = stored.Hosts()
		j.prepareAll(j.hosts, r.fullPrepare(s.head, stored))
	}
	r.begin()
}

func (j *Job) recordRestart(changes []*metadv1.FragmentChange) {
	s, cause := j.flow.set, j.flow.cause
	next := *s.head.Job(j.id)
	moved := outcome.Summary(changes, next.Name)
	if cause != "" {
		next.Restarts, next.LastError, next.LastErrorAt = next.Restarts+1, cause, j.flow.troubleAt
		s.head.PutJob(&next)
		s.journal.Logf("recovery", next.Name, "restarting from epoch %d (%s): %s", next.Committed, moved, cause)
	} else if len(changes) > 0 {
		s.journal.Logf("recovery", next.Name, "resuming from epoch %d (%s): its workers have changed", next.Committed, moved)
	}
}

func (rebuild) stages() []stage { return []stage{reserving, preparing, starting} }

func (rebuild) complete(r *round) {
	f := r.flows[0]
	f.start(r.set.clock.Now())
	f.beginProof()
	if f.checkpointAt.IsZero() { // otherwise a worker that started early has asked for one already
		f.checkpointAt = f.nextTick()
	}
	for _, j := range f.jobs {
		j.endStart("")
		r.set.notify(JobStarted{j.id})
	}
}

// waitForRoom leaves a dataflow down because its actors fit nowhere. It is tried again when a worker
// joins, and now and then in case other jobs have made room.
func (f *Dataflow) waitForRoom(err error) {
	s, unplaced := f.set, quote.Clip(fmt.Sprint("cannot be placed: ", err))
	for _, j := range f.jobs {
		if f.unplaced == "" {
			s.journal.Logf("recovery_blocked", s.head.Job(j.id).Name, "%s", unplaced)
		}
		j.endStart(unplaced)
	}
	if f.unplaced == "" {
		f.troubleAt = s.clock.Now()
	}
	f.unplaced, f.retryAt = unplaced, s.clock.Now().Add(s.members.Timeout())
	f.timer.Due(f.retryAt)
}

// RetryDown looks again at every dataflow that is down, after the workers or their room have changed.
func (s *Set) RetryDown() {
	for f := range s.dataflows() {
		if f.state == Down {
			f.retry()
		}
	}
}

// RetryUnplaced looks again at the dataflows that wait for room. Its cost follows their number.
func (s *Set) RetryUnplaced() {
	for _, id := range s.statuses.byJob.Keys() {
		if f := s.byID[id].flow; f.state == Down && f.unplaced != "" {
			f.retry()
		}
	}
}

func (f *Dataflow) retry() {
	if f.unplaced != "" {
		f.retryAt = f.set.clock.Now()
	}
	f.Wake()
}
