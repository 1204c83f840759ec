package flow

import (
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// A trial has workers prepare a plan as if to start it, and then discard it. It finds out whether
// they could run a job that is not running, before the plan is stored.
type trial struct {
	sequel Sequel
	room   heldRoom
}

// Try has the workers check a plan for these idle dataflows, none of which is running.
func (s *Set) Try(flows []*Dataflow, plan scale.Plan, sequel Sequel) {
	t := &trial{sequel: sequel}
	r, after := s.newRound(t, flows), s.headAfter(plan)
	for _, next := range plan.Jobs {
		j := s.byID[next.ID]
		j.prepareAll(s.trialWorkers(after, next), r.fullPrepare(after, next))
		r.jobs = append(r.jobs, j)
	}
	t.room = s.holdRoom(plan)
	r.begin()
}

// trialWorkers returns those of a job's hosts that could run it now, or else one worker that could take their place.
func (s *Set) trialWorkers(after *catalog.Catalog, j *catalog.Job) []workerslot.WorkerID {
	// A host may have come back as a process that lacks a capability.
	murmur2 := slices.ContainsFunc(j.Fragments, func(f *catalog.Fragment) bool { return after.Murmur2Job(f.ID) != nil })
	fromSavepoint, lacksOrigin := len(j.Origins()) > 0, s.journal.Cluster().LacksOrigin
	unfit := func(id workerslot.WorkerID) bool {
		return s.members.IsLost(id) || murmur2 && !s.head.Worker(id).Murmur2 || fromSavepoint && lacksOrigin[id]
	}
	if hosts := slices.DeleteFunc(j.Hosts(), unfit); len(hosts) > 0 {
		return hosts
	}
	for w := range s.head.Workers() {
		if w.Schedulable() && j.Admits(w) && !unfit(w.ID) {
			return []workerslot.WorkerID{w.ID}
		}
	}
	return nil
}

func (r *round) isTrial() bool {
	_, is := r.op.(*trial)
	return is
}

func (*trial) stages() []stage { return []stage{reserving, preparing} }

func (t *trial) complete(r *round) {
	for _, j := range r.jobs {
		r.discard(j)
	}
	t.room.release()
	t.sequel.Proceed()
}

func (t *trial) abort(r *round, err error) {
	t.room.giveUp()
	r.set.Regroup(r.flows...)
	t.sequel.End(err)
}
