package control

import (
	"slices"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/internal/retry"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/scale"
)

// After a change has failed, the next sweep comes after a pause that grows from the first to the last.
const firstRetry, lastRetry = 100 * time.Millisecond, 10 * time.Second

// A review is a job's wish to be looked at.
type review struct {
	stage reviewStage
	// swept says that a sweep asked for it. The job then follows the cluster even if the next sweep is
	// already due. Otherwise a trickle of joins would keep the last jobs from ever following.
	swept bool
}

type reviewStage int

const (
	none     reviewStage = iota
	queued               // it is in Controller.queued
	deferred             // its dataflow was busy, so it is queued again when that is idle
)

func (c *Controller) enqueue(job catalog.JobID) {
	if r := c.reviews[job]; r.stage != queued {
		c.reviews[job] = review{stage: queued, swept: r.swept}
		c.queued = append(c.queued, job)
		c.clock.WakeNow()
	}
}

func (c *Controller) reviewNext() {
	j := c.flows.Job(c.queued[0])
	c.queued = c.queued[1:]
	switch {
	case j == nil:
	case j.Dataflow().Busy() || j.Dataflow().Claimed():
		c.reviews[j.ID()] = review{stage: deferred, swept: c.reviews[j.ID()].swept}
	default:
		c.review(j)
	}
}

func (c *Controller) review(j *flow.Job) {
	id := j.ID()
	// While workers are still arriving, following the cluster is left to the sweep that they have asked for.
	follow := c.autoScale && j.Dataflow().State() == flow.Up && (c.reviews[id].swept || c.sweepAt.IsZero())
	delete(c.reviews, id)
	if c.journal.Head().Job(id).State == catalog.Finished {
		c.setBlocked(id, nil)
		return
	}
	plan, blocked := scale.Settle(c.journal.Cluster(), id, follow)
	c.setBlocked(id, blocked)
	if plan.Capped {
		c.capped.Insert(id)
	}
	if len(plan.Jobs) == 0 {
		return
	}
	c.changes++
	t := c.queue.NewTask()
	t.EventKind, t.Observer = "auto_scale", change{c, id}
	if slices.ContainsFunc(j.Hosts(), c.members.IsDraining) {
		t.EventKind = "drain"
	}
	if err := c.planner.Apply(t, plan, false); err != nil {
		t.Observer.TaskEnded(err)
	}
}

// A change is one that a review has begun.
type change struct {
	controller *Controller
	job        catalog.JobID
}

func (ch change) TaskEnded(err error) {
	c := ch.controller
	c.changes--
	c.clock.WakeNow()
	if err == nil {
		c.failures = 0
		return
	}
	c.capped.Delete(ch.job) // or the room that the change gives back would start it again at once
	if stored := c.journal.Head().Job(ch.job); stored != nil {
		c.journal.Logf("reschedule_failed", stored.Name, "will be tried again: %v", err)
	}
	if c.failures++; c.sweepAt.IsZero() {
		c.sweepAsked = c.clock.Now()
		c.sweepAt = c.sweepAsked.Add(retry.Pause(c.failures, firstRetry, lastRetry))
	}
}
