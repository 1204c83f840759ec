package flow

import (
	"time"

	"github.com/tidwall/btree"

	"github.com/metad/metad/catalog"
)

// JobStatus is what is not stored of a job. coordinator.JobStatus describes it.
type JobStatus struct {
	Creating                *catalog.Job
	Recovering, Unconfirmed bool
	Error                   string
	ErrorAt                 time.Time
	Holdups                 []Holdup
	Stale                   []catalog.FragmentID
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
