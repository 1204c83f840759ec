package coordinator

import (
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/flow"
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
	// Holdups are what an overdue stage waits for, in the order of the workers' ids.
	Holdups []Holdup
	// Stale lists the sources whose listing has failed or is overdue.
	Stale []catalog.FragmentID
}

// A Holdup is a worker that has not answered in an overdue stage, or with Worker 0 the store.
type Holdup flow.Holdup

func exportStatus(s flow.JobStatus) JobStatus {
	holdups := exportAll(s.Holdups, func(h flow.Holdup) Holdup { return Holdup(h) })
	return JobStatus{s.Creating, s.Recovering, s.Unconfirmed, s.Error, s.ErrorAt, holdups, s.Stale}
}
