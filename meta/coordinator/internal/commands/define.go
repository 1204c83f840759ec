package commands

import (
	"slices"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/requests"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/scale"
)

func (c *Commands) createJob(t *requests.Task, r *metadv1.CreateJobRequest) error {
	spec, err := wire.DecodeSpec(r.GetSpec())
	if err != nil {
		return err
	}
	if _, err := c.findJob(t, spec.Name); errors.Is(err, requests.ErrNotYet) {
		return err
	}
	plan, err := scale.Create(c.Journal.Cluster(), spec)
	if err != nil {
		return err
	}
	plan.Jobs[len(plan.Jobs)-1].Run = 1
	for _, f := range c.Flows.Dataflows(c.Planner.Affected(plan)...) {
		if f.Stuck() {
			return catalog.Refuse(catalog.ErrForbidden, "try again when it runs",
				"job %s, which this one would be joined to, is recovering: %s", c.head().Job(f.JobIDs()[0]).Name, f.Trouble())
		} else if f.RestartsSoon() {
			return t.AwaitRestart(f)
		}
	}
	return c.apply(t, "job_created", plan)
}

func (c *Commands) updateJob(t *requests.Task, r *metadv1.UpdateJobRequest) error {
	spec, err := wire.DecodeSpec(r.GetSpec())
	if err != nil {
		return err
	}
	j, err := c.claimJob(t, spec.Name)
	if err != nil {
		return err
	}
	plan, restart, err := scale.Update(c.Journal.Cluster(), spec, r.GetAllowStateLoss())
	if err != nil {
		return err
	}
	if f := c.dataflowOf(j); !restart && f.Stuck() {
		plan.Notes = append(plan.Notes, "the job is still not running: "+f.Trouble())
	}
	if !restart || t.DryRun {
		return c.apply(t, "job_updated", plan)
	}
	t.EventKind = "job_updated"
	if !t.Claim(c.Planner.Affected(plan)...) {
		return requests.ErrNotYet
	}
	flows := t.Dataflows()
	if i := slices.IndexFunc(flows, (*flow.Dataflow).PublishesSoon); i >= 0 {
		return t.AwaitRestart(flows[i])
	}
	next := plan.Jobs[slices.IndexFunc(plan.Jobs, func(p *catalog.Job) bool { return p.ID == j.ID })]
	c.Flows.Halt(flows, next, update{t, c, flows, j, spec, r.GetAllowStateLoss()})
	return nil
}

// update has workers try a job's next definition, once its dataflows have stopped.
type update struct {
	*requests.Task
	commands       *Commands
	flows          []*flow.Dataflow
	job            *catalog.Job
	spec           catalog.Spec
	allowStateLoss bool
}

func (u update) Proceed() {
	c := u.commands
	// The halt's checkpoint has changed the job, so it is planned again.
	plan, _, err := scale.Update(c.Journal.Cluster(), u.spec, u.allowStateLoss)
	if err != nil {
		c.Flows.Regroup(u.flows...)
		u.End(err)
		return
	}
	c.Planner.Describe(u.Task, plan)
	c.warnUnpublished(u.Task, u.flows...)
	c.Journal.TakeIDs(plan.Next)
	c.Flows.Try(u.flows, plan, replace{u, plan})
}

// replace stores a job's next definition, and starts its dataflows unless it is suspended.
type replace struct {
	update
	plan scale.Plan
}

func (r replace) Proceed() {
	c := r.commands
	c.Flows.Store(r.plan)
	r.Record()
	for _, f := range r.flows {
		f.ResetBackOff("job " + r.job.Name + " was updated")
	}
	c.Flows.Regroup(r.flows...)
	if r.job.State == catalog.Suspended {
		r.End(nil)
	} else {
		r.EndOnceStarted(r.job.ID)
	}
}
