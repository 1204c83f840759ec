package commands

import (
	"slices"
	"strings"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/planning"
	"github.com/metad/metad/meta/coordinator/internal/requests"
	"github.com/metad/metad/scale"
)

// creation returns the intent of a request to create a job.
func (c *Commands) creation(t *requests.Task, r *metadv1.CreateJobRequest) (planning.Intent, error) {
	if r.GetFromSavepoint() == "" {
		return planning.Create{Spec: r.GetSpec(), Set: r.GetSet()}, nil
	}
	name, job, _ := strings.Cut(r.GetFromSavepoint(), "/")
	s, err := c.borrow(t, name)
	return planning.Clone{Spec: r.GetSpec(), Savepoint: s, Job: job, AllowStateLoss: r.GetAllowStateLoss()}, err
}

// restoreClone gives the job of an accepted proposal the savepoint's state, if it is to have one.
func (c *Commands) restoreClone(t *requests.Task, p *planning.Proposal) {
	if p.Saved != nil && !t.DryRun {
		clone := &p.Plan.Jobs[len(p.Plan.Jobs)-1]
		*clone = scale.Restore(c.Journal.Cluster(), *clone, p.Saved, 0)
	}
}

// rollbackJob is begun twice for a dataflow that is running: once to stop it, and then to replace its
// jobs, like those of one that was not running.
func (c *Commands) rollbackJob(t *requests.Task, r *metadv1.RollbackJobRequest) error {
	j, err := c.findJob(t, r.GetJob())
	if err != nil {
		return err
	}
	s, err := c.borrow(t, r.GetSavepoint())
	if err != nil {
		return err
	}
	proposal, err := c.proposeRollback(t, planning.Rollback{Job: j, Savepoint: s}, r.GetForce())
	if err != nil {
		return err
	}
	if t.DryRun {
		c.apply(t, "", proposal)
		return nil
	}
	flows := c.Flows.Dataflows(proposal.Affected...)
	if i := slices.IndexFunc(flows, (*flow.Dataflow).PublishesSoon); i >= 0 && !r.GetForce() {
		return t.AwaitRestart(flows[i])
	}
	if slices.ContainsFunc(flows, (*flow.Dataflow).Live) {
		c.Flows.CutOff(flows, requeue{t})
		return nil
	}
	t.Outcome = proposal.Outcome
	c.warnUnpublished(t, flows...)
	c.Journal.TakeIDs(proposal.Plan.Next)
	rb := rollback{Task: t, commands: c, flows: flows, job: j.ID, savepoint: s, plan: c.restoreAll(proposal.Plan, s)}
	if proposal.Check {
		c.Flows.Try(flows, rb.plan, rb)
	} else {
		rb.Proceed()
	}
	return nil
}

// proposeRollback returns an accepted proposal. With force it takes the dataflows down instead of waiting
// for them, but not before it knows that there is a plan.
func (c *Commands) proposeRollback(t *requests.Task, intent planning.Rollback, force bool) (*planning.Proposal, error) {
	proposal, err := c.Planner.Plan(t, intent)
	if err != nil {
		return nil, err
	}
	for _, id := range proposal.Affected {
		if j := c.Flows.Job(id); j != nil && force && !t.DryRun {
			j.Force("job " + intent.Job.Name + " was rolled back by force")
		}
	}
	return c.Planner.Propose(t, intent)
}

// restoreAll gives a plan's jobs the savepoint's state, as of a new epoch: epochs only grow.
func (c *Commands) restoreAll(plan scale.Plan, s *catalog.Savepoint) scale.Plan {
	state, fresh := catalog.Running, catalog.Epoch(c.Journal.Stamp())
	if slices.ContainsFunc(plan.Jobs, func(j *catalog.Job) bool { return j.State == catalog.Suspended }) {
		state = catalog.Suspended
	}
	plan.Jobs = slices.Clone(plan.Jobs)
	for i, planned := range plan.Jobs {
		saved, epoch := s.Job(planned.ID), fresh
		if saved.Committed == planned.Committed {
			epoch = saved.Committed // it has not moved on, and its start must publish that epoch if no one has
		}
		j := scale.Restore(c.Journal.Cluster(), planned, saved, epoch)
		if planned.State == catalog.Finished { // every other way of stopping has drawn the next run
			finished := *c.head().Job(j.ID)
			finished.Run++
			c.head().PutJob(&finished)
			j.Run = finished.Run
		}
		j.State, j.Committed, j.CommittedAt, plan.Jobs[i] = state, epoch, c.Clock.Now(), j
	}
	return plan
}

// rollback stores the jobs as a savepoint has them, and starts them unless they are suspended.
type rollback struct {
	*requests.Task
	commands  *Commands
	flows     []*flow.Dataflow
	job       catalog.JobID
	savepoint *catalog.Savepoint
	plan      scale.Plan
}

func (r rollback) Proceed() {
	c := r.commands
	c.Flows.Store(r.plan)
	for _, j := range r.plan.Jobs {
		r.Logf("job_rolled_back", j.Name, "to savepoint %s: epoch %d has the state of epoch %d", r.savepoint.Name, j.Committed, r.savepoint.Job(j.ID).Committed)
	}
	r.Record()
	for _, f := range r.flows {
		f.ResetBackOff("it was rolled back to savepoint " + r.savepoint.Name)
	}
	c.Flows.Regroup(r.flows...)
	if c.head().Job(r.job).State == catalog.Suspended {
		r.End(nil)
	} else {
		r.EndOnceStarted(r.job)
	}
}
