package flow

import (
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// Store puts a plan's jobs in the head. Unless it is part of a change, none of their actors may be
// running, or none may be affected.
func (s *Set) Store(plan scale.Plan) {
	jobs := make([]*catalog.Job, len(plan.Jobs))
	for i, j := range plan.Jobs {
		var added []*catalog.Fragment
		for _, f := range j.Fragments {
			if f.FirstEpoch == 0 {
				first := *f
				first.FirstEpoch = j.Committed
				added = append(added, &first)
			}
		}
		jobs[i] = j.With(added...)
		s.noteRemovedFragments(s.head.Job(j.ID), j)
	}
	s.head.Revise(jobs...)
	for w, n := range Gains(plan) {
		s.noteFreed(w, -n)
	}
	s.notify(PlanStored{})
}

// noteRemovedFragments is for the fragments that an update removes, which a plan's changes do not list.
func (s *Set) noteRemovedFragments(before, after *catalog.Job) {
	if before == nil {
		return
	}
	for _, f := range before.Fragments {
		if after.Fragment(f.ID) == nil {
			for w, n := range f.Layout.Counts() {
				s.noteFreed(w, n)
			}
		}
	}
}

func (s *Set) headAfter(plan scale.Plan) *catalog.Catalog {
	after := s.head.Clone()
	for _, j := range plan.Jobs {
		after.PutJob(j)
	}
	return after
}

// Gains returns how many more actors a plan's changes put on each worker than they take off.
func Gains(plan scale.Plan) workerslot.Counts {
	counts := workerslot.Counts{}
	for _, fc := range plan.Changes {
		for _, a := range fc.After.Layout.Actors() {
			counts[a.Worker]++
		}
		if fc.Before != nil {
			for _, a := range fc.Before.Layout.Actors() {
				counts[a.Worker]--
			}
		}
	}
	return counts
}

// heldRoom is the room on workers that a plan needs, from when it is accepted until it is in the head.
type heldRoom struct {
	set   *Set
	gains workerslot.Counts
}

func (s *Set) holdRoom(plan scale.Plan) heldRoom {
	room := heldRoom{s, Gains(plan)}
	s.journal.HoldRoom(room.gains)
	return room
}

// release ends the hold when the plan takes the room for good.
func (h *heldRoom) release() {
	h.set.journal.ReleaseRoom(h.gains)
	h.gains = nil
}

// giveUp ends the hold, if it is still there, and offers the room to others.
func (h *heldRoom) giveUp() {
	for w, n := range h.gains {
		h.set.noteFreed(w, n)
	}
	h.release()
}
