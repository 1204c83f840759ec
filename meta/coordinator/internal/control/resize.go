package control

import (
	"maps"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/planning"
	"github.com/metad/metad/meta/coordinator/internal/requests"
	"github.com/metad/metad/scale"
)

// sizeByLoad has the sizer look at a new load, and begins the resizes that there is room for. The
// others need no queue, since the next load will ask for them again.
func (c *Controller) sizeByLoad() {
	resizes, wanted := c.sizer.Observe(c.journal.Cluster())
	if !maps.Equal(wanted, c.actorsWanted) {
		c.actorsWanted = wanted
		c.version++
	}
	for _, r := range resizes {
		f := c.flows.Job(r.Job).Dataflow()
		if !c.autoScale || c.changing[r.Job] != nil || !f.Settled() || f.Changing() || !c.hasRoom() {
			continue
		}
		if t := c.queue.Start(&resize{controller: c, decision: r, began: c.clock.Now()}); !t.Over() {
			c.changing[r.Job] = t
		}
	}
}

// ActorsWanted returns how many actors the load asks for, for the fragments where that is known. It must only be read.
func (c *Controller) ActorsWanted() map[catalog.FragmentID]int { return c.actorsWanted }

// A resize is the work of giving a dataflow's groups the sizes that their load asks for.
type resize struct {
	controller *Controller
	decision   scale.Resize
	began      time.Time
	// planned says that the plan changes something. It does not if the workers' caps leave no room.
	planned bool
}

func (r *resize) Begin(t *requests.Task) error {
	planner := r.controller.planner
	proposal, err := planner.Propose(t, planning.Resize{Decision: r.decision})
	if err != nil {
		return err
	}
	r.planned, t.EventKind, t.Reason = !proposal.Empty(), "scale_by_load", r.decision.Reason()
	planner.Apply(t, proposal)
	return nil
}

func (r *resize) Ended(err error) {
	c, job := r.controller, r.decision.Job
	if delete(c.changing, job); c.reviews[job].stage == deferred {
		c.enqueue(job)
	}
	c.clock.WakeNow() // there is room for another change
	if stored := c.journal.Head().Job(job); stored != nil && err != nil {
		c.journal.Logf("reschedule_failed", stored.Name, "could not be sized by load: %v", err)
	}
	if r.planned || err != nil {
		c.sizer.Ended(r.decision, c.clock.Now(), c.clock.Since(r.began), err == nil)
	}
}
