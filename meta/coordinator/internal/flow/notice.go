package flow

import (
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// A Notice is something that has happened here, and that may call for actors to be moved.
type Notice interface{ notice() }

type (
	// JobIdle says that no operation holds a job's dataflow any more.
	JobIdle struct{ Job catalog.JobID }
	// JobStarted says that a job runs again. The cluster may have changed while it was down.
	JobStarted struct{ Job catalog.JobID }
	// JobSettled says that a job may follow the cluster again, after an experiment or a pause.
	JobSettled struct{ Job catalog.JobID }
	// JobGone says that a job was dropped, or that its creation came to nothing.
	JobGone struct{ Job catalog.JobID }
	// JobsFinished says that some jobs have ended, so that the others may use their room.
	JobsFinished struct{}
	// PlanStored says that some layouts in the head have changed.
	PlanStored struct{}
	// RoomFreed says that a schedulable worker with a cap has fewer actors than before.
	RoomFreed struct{}
)

func (JobIdle) notice()      {}
func (JobStarted) notice()   {}
func (JobSettled) notice()   {}
func (JobGone) notice()      {}
func (JobsFinished) notice() {}
func (PlanStored) notice()   {}
func (RoomFreed) notice()    {}

func (s *Set) notify(n Notice) { s.notices = append(s.notices, n) }

// TakeNotices returns those since the last call, in order.
func (s *Set) TakeNotices() []Notice {
	notices := s.notices
	s.notices = nil
	return notices
}

func (s *Set) noteFreed(id workerslot.WorkerID, actors int) {
	if w := s.head.Worker(id); actors > 0 && w != nil && w.MaxActors > 0 && w.Schedulable() {
		s.notify(RoomFreed{})
	}
}
