package coordinator

import (
	"slices"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
)

func (c *Coordinator) createJob(t *task, r *metadv1.CreateJobRequest) error {
	spec, err := decodeSpec(r.GetSpec())
	if err != nil {
		return err
	}
	if _, err := c.findJob(t, spec.Name); errors.Is(err, errNotYet) {
		return err
	}
	plan, err := scale.Create(c.cluster(), spec)
	if err != nil {
		return err
	}
	plan.Jobs[len(plan.Jobs)-1].Run = 1
	for _, f := range c.flowsOf(c.jobsAffected(plan)) {
		if f.state == down && f.stuck() {
			return catalog.Refuse(catalog.ErrForbidden, "try again when it runs",
				"job %s, which this one would be joined to, is recovering: %s", c.head.Job(f.jobs[0].id).Name, f.trouble())
		} else if f.state == down {
			return t.standAside(f)
		}
	}
	return c.applyAs(t, "job_created", plan)
}

func (c *Coordinator) updateJob(t *task, r *metadv1.UpdateJobRequest) error {
	spec, err := decodeSpec(r.GetSpec())
	if err != nil {
		return err
	}
	j, err := c.claimJob(t, spec.Name)
	if err != nil {
		return err
	}
	plan, restart, err := scale.Update(c.cluster(), spec, r.GetAllowStateLoss())
	if err != nil {
		return err
	}
	if f := c.job(j.ID).flow; !restart && f.state == down && f.stuck() {
		plan.Notes = append(plan.Notes, "the job is still not running: "+f.trouble())
	}
	if !restart || t.dryRun {
		return c.applyAs(t, "job_updated", plan)
	}
	t.kind = "job_updated"
	if !c.claim(t, c.jobsAffected(plan)...) {
		return errNotYet
	}
	flows := c.flowsOf(t.scope)
	if i := slices.IndexFunc(flows, (*dataflow).mayPublishSoon); i >= 0 {
		return t.standAside(flows[i])
	}
	next := plan.Jobs[slices.IndexFunc(plan.Jobs, func(p *catalog.Job) bool { return p.ID == j.ID })]
	c.haltAll(t, flows, next, func() {
		// The halt's checkpoint has changed the job, so it is planned again.
		plan, _, err := scale.Update(c.cluster(), spec, r.GetAllowStateLoss())
		if err != nil {
			c.regroup(flows...)
			c.answer(t, err)
			return
		}
		c.describe(t, plan)
		c.warnUnpublished(t, flows)
		c.reserve(plan.Next)
		c.tryOut(t, flows, plan, func() { c.storeUpdate(t, flows, plan, j) })
	})
	return nil
}

// storeUpdate replaces a job whose dataflows are not running, and starts them unless it is suspended.
func (c *Coordinator) storeUpdate(t *task, flows []*dataflow, plan scale.Plan, j *catalog.Job) {
	c.store(plan)
	c.record(t)
	for _, f := range flows {
		f.retryNow("job " + j.Name + " was updated")
	}
	c.regroup(flows...)
	if j.State == catalog.Suspended {
		c.answer(t, nil)
	} else {
		c.answerWhenUp(t, c.job(j.ID))
	}
}
