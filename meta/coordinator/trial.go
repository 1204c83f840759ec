package coordinator

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

var trialStages = []stage{reserving, preparing}

// tryOut has workers prepare a plan for dataflows that are not running, as if to start it, and then
// discard it. If all could, it calls then, which must regroup the flows and answer the task.
// Otherwise the task is refused, and the flows go on as they were.
func (c *Coordinator) tryOut(t *task, flows []*dataflow, plan scale.Plan, then func()) {
	r := &round{flows: flows, stages: trialStages, changeID: c.stamp(), change: &change{task: t, afterTrial: then}}
	after := c.headAfter(plan)
	for _, next := range plan.Jobs {
		j, whole := c.job(next.ID), wholePrepare(r, after, next)
		j.crew, j.prepares = c.judgesOf(next), map[workerslot.WorkerID]*metadv1.Prepare{}
		for _, w := range j.crew {
			j.prepares[w] = whole
		}
		r.jobs = append(r.jobs, j)
	}
	c.holdRoom(r.change, plan)
	c.begin(r)
}

func (r *round) isTrial() bool { return r != nil && r.change != nil && r.change.afterTrial != nil }

func (c *Coordinator) completeTrial(r *round) {
	for _, j := range r.jobs {
		c.discard(j, r.changeID)
	}
	c.freeRoom(r.change)
	r.change.afterTrial()
}

// judgesOf returns the workers to try a job out on: its hosts that are not lost, or else one that could take their place.
func (c *Coordinator) judgesOf(j *catalog.Job) []workerslot.WorkerID {
	if hosts := slices.DeleteFunc(j.Hosts(), c.isLost); len(hosts) > 0 {
		return hosts
	}
	for w := range c.head.Workers() {
		if w.Schedulable() && w.Labels.Match(j.Placement) {
			return []workerslot.WorkerID{w.ID}
		}
	}
	return nil
}

func wholePrepare(r *round, cat *catalog.Catalog, j *catalog.Job) *metadv1.Prepare {
	w := wiringOf(cat, j.ID)
	p := newPrepare(r, j, encodeEdges(cat, w.edges))
	p.Fragments, p.Layouts = encodeDefinitions(j), w.layoutsSince(wiring{})
	return p
}
