package coordinator

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// A change is what a round does besides a checkpoint: it switches to a plan, halts jobs, or tries a plan out.
type change struct {
	task *task
	plan scale.Plan
	halt *halt
	// afterTrial, if set, makes it a trial. It is as a halt's then.
	afterTrial func()
	// prepared is its part of Coordinator.prepared, until it is in the head.
	prepared workerslot.Counts
}

// A halt ends some jobs' actors at the barrier. The catalog does not say so until their last
// output is confirmed as published; a failure before then restarts them like any running job.
type halt struct {
	jobs []catalog.JobID
	// next holds the definitions that a job is to be started with, for workers to check first.
	next *catalog.Job
	// then edits the head, regroups the flows and answers the task.
	then func()
}

func (h *halt) stops(id catalog.JobID) bool { return h != nil && slices.Contains(h.jobs, id) }

// movesSplits reports whether the change gives some of a job's splits, or its end mark, new readers.
func (ch *change) movesSplits(j *catalog.Job) bool {
	return slices.ContainsFunc(ch.plan.Changes, func(fc scale.Change) bool {
		return fc.After.Source != nil && j.Fragment(fc.After.ID) != nil
	})
}

func (c *Coordinator) cluster() scale.Cluster {
	return scale.Cluster{Catalog: c.head, Prepared: c.prepared, Next: c.next}
}

// apply carries out a task's plan: at a barrier where actors are running, otherwise by a write alone.
func (c *Coordinator) apply(t *task, plan scale.Plan) error {
	affected := c.jobsAffected(plan)
	if !t.dryRun && !c.claim(t, affected...) {
		return errNotYet
	}
	c.describe(t, plan)
	if t.dryRun || len(plan.Jobs) == 0 {
		c.answer(t, nil)
		return nil
	}
	c.reserve(plan.Next)
	for _, planned := range plan.Jobs {
		if c.job(planned.ID) == nil {
			c.track(planned).creating = planned
			c.creating[planned.Name] = planned.ID
			affected = append(affected, planned.ID)
		}
	}
	flows := c.flowsOf(affected) // not all that the request names: their fates would be tied for nothing
	if len(plan.Changes) > 0 && slices.ContainsFunc(flows, (*dataflow).live) {
		c.beginChange(flows, &change{task: t, plan: plan})
		return nil
	}
	write := func() {
		c.store(plan)
		c.record(t)
		c.regroup(flows...)
		c.answer(t, nil)
	}
	if _, update := t.request.(*metadv1.UpdateJobRequest); update && len(plan.Changes) > 0 {
		c.tryOut(t, flows, plan, write)
	} else {
		write()
	}
	return nil
}

// jobsAffected returns the existing jobs that a plan changes or has a job read.
func (c *Coordinator) jobsAffected(plan scale.Plan) []catalog.JobID {
	var ids []catalog.JobID
	for _, j := range plan.Jobs {
		if c.head.Job(j.ID) != nil {
			ids = append(ids, j.ID)
		}
		for _, e := range j.Edges {
			if from := c.head.JobOf(e.From); from != nil && from.ID != j.ID && from.State != catalog.Finished {
				ids = append(ids, from.ID)
			}
		}
	}
	return ids
}

// store puts a plan's jobs in the head.
func (c *Coordinator) store(plan scale.Plan) {
	jobs := make([]*catalog.Job, len(plan.Jobs))
	for i, j := range plan.Jobs {
		var born []*catalog.Fragment
		for _, f := range j.Fragments {
			if f.FirstEpoch == 0 {
				first := *f
				first.FirstEpoch = j.Committed
				born = append(born, &first)
			}
		}
		jobs[i] = j.With(born...)
		c.noteRemovedFragments(c.head.Job(j.ID), j)
	}
	c.head.Revise(jobs...)
	for w, n := range gains(plan) {
		c.noteRoom(w, -n)
	}
	c.retryBlocked()
}

// noteRemovedFragments offers the room of the fragments that an update removes, which no change lists.
func (c *Coordinator) noteRemovedFragments(before, after *catalog.Job) {
	if before == nil {
		return
	}
	for _, f := range before.Fragments {
		if after.Fragment(f.ID) == nil {
			for w, n := range f.Layout.Counts() {
				c.noteRoom(w, n)
			}
		}
	}
}

func (c *Coordinator) beginChange(flows []*dataflow, ch *change) {
	r := &round{flows: flows, stages: changeStages, changeID: c.stamp(), change: ch}
	after := c.headAfter(ch.plan)
	if ch.halt != nil {
		for _, id := range ch.halt.jobs {
			after.PutJob(withState(after.Job(id), catalog.Finished)) // which ends its edges
		}
	}
	for _, f := range flows {
		if f.live() {
			r.jobs = append(r.jobs, f.jobs...)
		}
	}
	for _, j := range r.jobs {
		if ch.halt.stops(j.id) {
			c.planStop(r, j)
		} else {
			c.planPrepares(r, j, c.head, after)
		}
	}
	c.holdRoom(ch, ch.plan)
	c.begin(r)
}

func (c *Coordinator) headAfter(plan scale.Plan) *catalog.Catalog {
	after := c.head.Clone()
	for _, j := range plan.Jobs {
		after.PutJob(j)
	}
	return after
}

// gains returns how many more actors a plan's changes put on each worker than they take off.
func gains(plan scale.Plan) workerslot.Counts {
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

// holdRoom counts the actors that a change adds against caps, drains and removals.
func (c *Coordinator) holdRoom(ch *change, plan scale.Plan) {
	ch.prepared = gains(plan)
	for w, n := range ch.prepared {
		if n > 0 {
			c.prepared[w] += n
		}
	}
	c.viewStale = true
}

func (c *Coordinator) freeRoom(ch *change) {
	for w, n := range ch.prepared {
		if c.prepared[w] -= max(n, 0); c.prepared[w] == 0 {
			delete(c.prepared, w)
		}
	}
	ch.prepared, c.viewStale = nil, true
}

func (c *Coordinator) commitChange(r *round) {
	ch := r.change
	if ch.halt != nil {
		return
	}
	plan := ch.plan
	plan.Jobs = slices.Clone(plan.Jobs)
	for i, j := range plan.Jobs {
		if c.job(j.ID).creating != nil {
			created := *j
			created.Committed = r.epoch
			plan.Jobs[i] = &created
		}
	}
	c.store(plan)
	c.record(ch.task)
	c.freeRoom(ch)
}

func (c *Coordinator) completeChange(r *round) {
	switch {
	case r.isTrial():
		c.completeTrial(r)
	case r.change.halt != nil:
		r.change.halt.then()
	default:
		c.endChange(r, nil)
	}
}

// abandon gives up a change before its barrier, which leaves running work untouched.
func (c *Coordinator) abandon(r *round, err error) {
	for _, j := range r.jobs {
		if j.prepares != nil && r.stage == preparing {
			c.discard(j, r.changeID)
		}
	}
	c.release(r)
	c.endChange(r, err)
}

// discard has a job's crew throw away what they have prepared.
func (c *Coordinator) discard(j *job, changeID uint64) {
	for _, w := range j.crew {
		if s := c.sessionOf(w); s != nil {
			c.sendAbort(s, j.id, changeID)
		}
	}
}

// endChange answers a released change's task. One that is in the head has succeeded, whatever followed.
func (c *Coordinator) endChange(r *round, err error) {
	ch := r.change
	for w, n := range ch.prepared { // it was never stored
		c.noteRoom(w, n)
	}
	c.freeRoom(ch)
	for _, j := range r.jobs {
		if j.creating != nil {
			delete(c.creating, j.creating.Name)
		}
	}
	c.regroup(r.flows...)
	if ch.task.recorded {
		err = nil
	}
	c.answer(ch.task, err)
}

func withState(j *catalog.Job, state catalog.State) *catalog.Job {
	next := *j
	next.State = state
	return &next
}
