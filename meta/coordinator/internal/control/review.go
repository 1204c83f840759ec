package control

import (
	"slices"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/internal/retry"
	"github.com/metad/metad/meta/coordinator/internal/planning"
	"github.com/metad/metad/meta/coordinator/internal/requests"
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
	if j == nil {
		return
	}
	id, f := j.ID(), j.Dataflow()
	if f.Busy() || f.Claimed() || c.changing[id] != nil {
		c.reviews[id] = review{stage: deferred, swept: c.reviews[id].swept}
		return
	}
	// While workers are still arriving, following the cluster is left to the sweep that they have asked for.
	follow := c.autoScale && (c.reviews[id].swept || c.sweepAt.IsZero())
	delete(c.reviews, id)
	if t := c.queue.Start(&change{controller: c, job: id, follow: follow, openings: c.openings}); !t.Over() {
		c.changing[id] = t
	}
}

// hasRoom reports whether another change may begin.
func (c *Controller) hasRoom() bool {
	warming := 0
	for _, t := range c.changing {
		if c.planner.Warming(t) {
			warming++
		}
	}
	return len(c.changing)-min(warming, maxWarming) < maxChanges
}

// Review has a job looked at soon.
func (c *Controller) Review(job catalog.JobID) { c.enqueue(job) }

// A change is the work of one review: it plans the job as it should be, and applies that plan.
type change struct {
	controller *Controller
	job        catalog.JobID
	follow     bool
	// begun says that the review has found something to do, or has had to wait.
	begun bool
	// openings is Controller.openings as of the review's start.
	openings uint64
	// missedRoom says that the job wants room, and some may have come free while its plan was made or its state
	// was copied. That room was offered only to the jobs that were known to want it, so this one must look again.
	missedRoom bool
}

func (ch *change) Begin(t *requests.Task) error {
	c, id := ch.controller, ch.job
	if stored := c.journal.Head().Job(id); stored == nil || stored.State == catalog.Finished {
		c.setBlocked(id, nil)
		t.End(nil)
		return nil
	}
	j := c.flows.Job(id)
	proposal, err := c.planner.Propose(t, planning.Settle{Job: id, Follow: ch.follow && j.Dataflow().Settled()})
	if ch.begun = ch.begun || err != nil || !proposal.Empty(); err != nil {
		return err
	}
	c.setBlocked(id, proposal.Blocked)
	if proposal.Plan.Capped {
		c.capped.Insert(id)
	}
	ch.missedRoom = c.capped.Contains(id) && c.openings != ch.openings
	t.EventKind = "auto_scale"
	if slices.ContainsFunc(j.Hosts(), c.members.IsDraining) {
		t.EventKind = "drain"
	}
	c.planner.Apply(t, proposal)
	return nil
}

func (ch *change) Ended(err error) {
	c := ch.controller
	if delete(c.changing, ch.job); c.reviews[ch.job].stage == deferred || ch.missedRoom && err == nil {
		c.enqueue(ch.job)
	}
	if !ch.begun {
		return
	}
	c.clock.WakeNow() // there is room for another change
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
