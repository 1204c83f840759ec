package flow

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/avoid"
	"github.com/metad/metad/meta/coordinator/internal/clock"
	"github.com/metad/metad/meta/coordinator/internal/journal"
	"github.com/metad/metad/meta/coordinator/internal/members"
	"github.com/metad/metad/meta/coordinator/internal/retain"
	"github.com/metad/metad/meta/coordinator/internal/splits"
	"github.com/metad/metad/meta/coordinator/internal/tally"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/workerslot"
)

// Config is what a Set works with.
type Config struct {
	// CheckpointInterval is for the jobs that give none.
	CheckpointInterval time.Duration
	CheckpointTimeout  time.Duration

	Clock   *clock.Clock
	Journal *journal.Journal
	Members *members.Registry
	Avoid   *avoid.List
	Feeds   *splits.Feeds
	Pins    *retain.Pins
	Tally   *tally.Tally
}

// A Set holds all the dataflows of one term.
type Set struct {
	interval, timeout time.Duration
	began             time.Time

	clock   *clock.Clock
	journal *journal.Journal
	head    *catalog.Catalog
	members *members.Registry
	avoid   *avoid.List
	feeds   *splits.Feeds
	pins    *retain.Pins
	tally   *tally.Tally

	jobs     btree.Map[catalog.JobID, *Job]
	byID     map[catalog.JobID]*Job // the same, for a checkpoint's many lookups
	creating map[string]catalog.JobID
	// dirty lists the dataflows that may have something to do in this step.
	dirty []*Dataflow
	// stopping has the workers that will be told to stop a job once its new run is stored.
	stopping map[catalog.JobID][]workerslot.WorkerID
	statuses Statuses
	notices  []Notice
}

// NewSet finds the stored jobs' dataflows, and begins to adopt those that should be running.
func NewSet(cfg Config) *Set {
	s := &Set{
		interval: cfg.CheckpointInterval, timeout: cfg.CheckpointTimeout, began: cfg.Clock.Now(),
		clock: cfg.Clock, journal: cfg.Journal, head: cfg.Journal.Head(),
		members: cfg.Members, avoid: cfg.Avoid, feeds: cfg.Feeds, pins: cfg.Pins, tally: cfg.Tally,
		byID:     map[catalog.JobID]*Job{},
		creating: map[string]catalog.JobID{},
		stopping: map[catalog.JobID][]workerslot.WorkerID{},
	}
	var singles []*Dataflow
	for stored := range s.head.Jobs() {
		singles = append(singles, s.track(stored).flow)
	}
	s.Regroup(singles...)
	for _, f := range slices.Collect(s.dataflows()) {
		if f.state == Up {
			f.beginAdoption()
		}
	}
	return s
}

// Job returns a job that is in the head or is being created, or else nil.
func (s *Set) Job(id catalog.JobID) *Job { return s.byID[id] }

// Jobs returns all jobs, in id order.
func (s *Set) Jobs() []*Job { return s.jobs.Values() }

// JobsOn returns the jobs in which a worker is a participant.
func (s *Set) JobsOn(w workerslot.WorkerID) []*Job {
	return slices.DeleteFunc(s.Jobs(), func(j *Job) bool { return !has(j.participants, w) })
}

// Creating returns the job with this name that is being created, or 0.
func (s *Set) Creating(name string) catalog.JobID { return s.creating[name] }

// Dataflows returns those of the jobs that still exist, each once.
func (s *Set) Dataflows(jobs ...catalog.JobID) []*Dataflow {
	var flows []*Dataflow
	seen := map[*Dataflow]bool{}
	for _, id := range jobs {
		if j := s.byID[id]; j != nil && !seen[j.flow] {
			flows, seen[j.flow] = append(flows, j.flow), true
		}
	}
	return flows
}

// dataflows yields each dataflow once, in the order of their first jobs.
func (s *Set) dataflows() iter.Seq[*Dataflow] {
	return func(yield func(*Dataflow) bool) {
		s.jobs.Scan(func(_ catalog.JobID, j *Job) bool { return j != j.flow.jobs[0] || yield(j.flow) })
	}
}

func (s *Set) sessionsOf(workers []workerslot.WorkerID) iter.Seq[*wire.Session] {
	return func(yield func(*wire.Session) bool) {
		for _, w := range workers {
			if session := s.members.Session(w); session != nil && !yield(session) {
				return
			}
		}
	}
}

// ExpireTimers has the dataflows whose time has come looked at in this step.
func (s *Set) ExpireTimers() {
	for f := range s.dataflows() {
		if f.timer.Expired() {
			f.Wake()
		}
	}
}

// Run lets each dataflow that something has happened to do what it is due for.
func (s *Set) Run() {
	var t tick
	for i := 0; i < len(s.dirty); i++ { //nolint:intrange // Running one may add another to the list.
		s.dirty[i].run(&t)
	}
	s.dirty = nil
}

// track starts to follow a job, as a dataflow of its own until it is regrouped.
func (s *Set) track(record *catalog.Job) *Job {
	j := &Job{id: record.ID}
	j.flow = &Dataflow{set: s, jobs: []*Job{j}, interval: s.intervalOf(record), timer: s.clock.Timer()}
	s.jobs.Set(j.id, j)
	s.byID[j.id] = j
	return j
}

func (s *Set) untrack(j *Job) {
	j.endStart("it was dropped")
	s.statuses.set(j.id, JobStatus{})
	s.feeds.Reset(j.id)
	s.pins.Drop(j.id)
	s.jobs.Delete(j.id)
	delete(s.byID, j.id)
	s.notify(JobGone{j.id})
}

func (s *Set) intervalOf(j *catalog.Job) time.Duration {
	return cmp.Or(j.CheckpointInterval, s.interval)
}

// Regroup derives these idle dataflows afresh from the head, after their jobs have changed there.
func (s *Set) Regroup(flows ...*Dataflow) {
	var jobs []*Job
	for _, f := range flows {
		jobs, f.jobs = append(jobs, f.jobs...), nil
	}
	for _, j := range jobs {
		switch {
		case s.head.Job(j.id) == nil:
			s.untrack(j)
		case j.flow.jobs == nil:
			s.group(s.head.Dataflow(j.id), j.flow)
		}
	}
}

// group makes one dataflow of these jobs. It inherits the health and the schedule of an old one.
func (s *Set) group(ids []catalog.JobID, old *Dataflow) {
	f := &Dataflow{set: s, health: old.health, checkpointAt: old.checkpointAt, timer: s.clock.Timer()}
	f.follow(s.head.Job(ids[0]).State == catalog.Running)
	for _, id := range ids {
		j, stored := s.byID[id], s.head.Job(id)
		f.published = f.published && j.flow.published
		j.flow, j.hosts, j.creating = f, nil, nil
		if stored.State != catalog.Finished {
			j.hosts = stored.Hosts()
		}
		j.participants = j.hosts
		s.feeds.Abandon(id, func(w workerslot.WorkerID) bool { return !has(j.hosts, w) })
		f.jobs = append(f.jobs, j)
		interval := s.intervalOf(stored)
		f.interval = min(interval, cmp.Or(f.interval, interval))
		if f.state == Inactive {
			s.feeds.Reset(id)
			j.endStart("it was stopped")
		}
	}
	if next := f.nextTick(); f.checkpointAt.IsZero() || next.Before(f.checkpointAt) {
		f.checkpointAt = next
	}
	f.becameIdle()
}
