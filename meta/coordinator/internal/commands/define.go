package commands

import (
	"slices"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/planning"
	"github.com/metad/metad/meta/coordinator/internal/requests"
	"github.com/metad/metad/scale"
)

// propose plans a request that has a spec, once no job of that name is being created.
func (c *Commands) propose(t *requests.Task, spec *metadv1.JobSpec, intent planning.Intent) (*planning.Proposal, error) {
	if _, err := c.findJob(t, spec.GetName()); errors.Is(err, requests.ErrNotYet) {
		return nil, err
	}
	return c.Planner.Propose(t, intent)
}

func (c *Commands) createJob(t *requests.Task, r *metadv1.CreateJobRequest) error {
	intent, err := c.creation(t, r)
	if err != nil {
		return err
	}
	proposal, err := c.propose(t, r.GetSpec(), intent)
	if err != nil {
		return err
	}
	for _, f := range c.Flows.Dataflows(proposal.Affected...) {
		if f.Stuck() {
			return catalog.Refuse(catalog.ErrForbidden, "try again when it runs",
				"job %s, which this one would be joined to, is recovering: %s", c.head().Job(f.JobIDs()[0]).Name, f.Trouble())
		} else if f.RestartsSoon() {
			return t.AwaitRestart(f)
		}
	}
	c.restoreClone(t, proposal)
	c.apply(t, "job_created", proposal)
	return nil
}

// updateJob is begun twice for a job that is running and must restart: once to halt its dataflows,
// and then to replace the job, like one that was not running.
func (c *Commands) updateJob(t *requests.Task, r *metadv1.UpdateJobRequest) error {
	proposal, err := c.propose(t, r.GetSpec(), planning.Update{Spec: r.GetSpec(), AllowStateLoss: r.GetAllowStateLoss()})
	if err != nil {
		return err
	}
	j, err := c.head().FindJob(r.GetSpec().GetName())
	if err != nil {
		return err
	}
	if f := c.dataflowOf(j); !proposal.Restart && f.Stuck() {
		proposal.Outcome.Notes = append(proposal.Outcome.Notes, "the job is still not running: "+f.Trouble())
	}
	if !proposal.Restart || t.DryRun {
		c.apply(t, "job_updated", proposal)
		return nil
	}
	plan, flows := proposal.Plan, c.Flows.Dataflows(proposal.Affected...)
	if i := slices.IndexFunc(flows, (*flow.Dataflow).PublishesSoon); i >= 0 {
		return t.AwaitRestart(flows[i])
	}
	if slices.ContainsFunc(flows, (*flow.Dataflow).Live) {
		next := plan.Jobs[slices.IndexFunc(plan.Jobs, func(p *catalog.Job) bool { return p.ID == j.ID })]
		c.Flows.Halt(flows, next, requeue{t})
		return nil
	}
	t.EventKind, t.Outcome = "job_updated", proposal.Outcome
	c.warnUnpublished(t, flows...)
	c.Journal.TakeIDs(plan.Next)
	c.Flows.Try(flows, plan, replace{t, c.Flows, flows, j, plan})
	return nil
}

// requeue begins a task again once its dataflows have halted, before they can be rebuilt.
type requeue struct{ *requests.Task }

func (r requeue) Proceed() { r.Requeue() }

// replace stores a job's next definition, and starts its dataflows unless it is suspended.
type replace struct {
	*requests.Task
	set   *flow.Set
	flows []*flow.Dataflow
	job   *catalog.Job
	plan  scale.Plan
}

func (r replace) Proceed() {
	r.set.Store(r.plan)
	r.Record()
	for _, f := range r.flows {
		f.ResetBackOff("job " + r.job.Name + " was updated")
	}
	r.set.Regroup(r.flows...)
	if r.job.State == catalog.Suspended {
		r.End(nil)
	} else {
		r.EndOnceStarted(r.job.ID)
	}
}
