package flow

import (
	"time"

	"github.com/tidwall/btree"

	"github.com/metad/metad/catalog"
)

// JobStatus is what is not stored of a job. It is zero while all is well.
type JobStatus struct {
	// Creating is the job as planned, until it runs. The catalog may not have it yet.
	Creating   *catalog.Job
	Recovering bool
	// Unconfirmed says that a new leader has heard from none of the job's workers, and still may. Until
	// then it cannot know that its store has not gone back in time.
	Unconfirmed bool
	// Error is what keeps the job from running or reading now.
	Error   string
	ErrorAt time.Time
	// Holdups are what an overdue stage waits for.
	Holdups []Holdup
	// Stale lists the sources whose listing has failed or is overdue.
	Stale []catalog.FragmentID
}

// Statuses holds the status of each job of which there is something to say.
type Statuses struct {
	byJob   btree.Map[catalog.JobID, JobStatus]
	version uint64
}

// Statuses returns those of the set's jobs.
func (s *Set) Statuses() *Statuses { return &s.statuses }

// Version grows whenever a status may have changed.
func (st *Statuses) Version() uint64 { return st.version }

// Copy returns the statuses as they are now, for another goroutine to read.
func (st *Statuses) Copy() *btree.Map[catalog.JobID, JobStatus] { return st.byJob.Copy() }

func (st *Statuses) set(id catalog.JobID, s JobStatus) {
	if s.Creating != nil || s.Recovering || s.Unconfirmed || len(s.Holdups)+len(s.Stale) > 0 {
		st.byJob.Set(id, s)
		st.version++
	} else if _, had := st.byJob.Delete(id); had {
		st.version++
	}
}

func (j *Job) updateStatus(overdue *Holdup) {
	f, set := j.flow, j.flow.set
	s := JobStatus{Creating: j.creating, Recovering: f.state == Down || f.state == Rebuilding}
	j.unconfirmed = j.unconfirmed && !f.allPresent()
	s.Unconfirmed = j.unconfirmed
	if s.Recovering {
		s.Error, s.ErrorAt = f.Trouble(), f.troubleAt
	}
	if overdue != nil {
		s.Holdups = j.listHoldups(*overdue)
	}
	if stale, why, since := set.feeds.Trouble(j.id, &f.timer); len(stale) > 0 {
		s.Stale, s.Error, s.ErrorAt = stale, why, since
	}
	set.statuses.set(j.id, s)
}
