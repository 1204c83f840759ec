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
		j.prepareAll(s.trialWorkers(next), r.fullPrepare(after, next))
		r.jobs = append(r.jobs, j)
	}
	t.room = s.holdRoom(plan)
	r.begin()
}

// trialWorkers returns a job's hosts that are not lost, or else one worker that could take their place.
func (s *Set) trialWorkers(j *catalog.Job) []workerslot.WorkerID {
	if hosts := slices.DeleteFunc(j.Hosts(), s.members.IsLost); len(hosts) > 0 {
		return hosts
	}
	for w := range s.head.Workers() {
		if w.Schedulable() && j.Admits(w) {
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
