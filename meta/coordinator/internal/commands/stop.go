package commands

import (
	"strings"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/quote"
	"github.com/metad/metad/meta/coordinator/internal/requests"
)

func (c *Commands) dropJob(t *requests.Task, r *metadv1.DropJobRequest) error {
	j, err := c.jobToStop(t, r.GetJob(), r.GetForce())
	if err != nil {
		return err
	}
	if readers := c.head().Readers(j); len(readers) > 0 {
		return catalog.Refuse(catalog.ErrForbidden, "drop those first", "job %s is read by %s", j.Name, c.jobNames(readers))
	}
	f, err := c.dataflowToStop(t, j, r.GetForce(), "job "+j.Name+" was dropped by force")
	if err != nil {
		return err
	}
	f.HaltJobs([]catalog.JobID{j.ID}, drop{t, c, f, j, r.GetForce()})
	return nil
}

// drop deletes a job whose actors have stopped.
type drop struct {
	*requests.Task
	commands *Commands
	flow     *flow.Dataflow
	job      *catalog.Job
	forced   bool
}

func (d drop) Proceed() {
	c, how := d.commands, "by request"
	if d.forced {
		how = "by force"
	}
	d.ActsOn(d.job)
	c.warnUnpublished(d.Task, d.flow)
	c.head().DeleteJob(d.job.ID)
	d.Record()
	d.Logf("job_dropped", d.job.Name, "%s", how)
	d.flow.ResetBackOff("") // it may have been this job that kept the rest down
	c.Flows.Regroup(d.flow)
	c.Control.CapacityChanged()
	d.End(nil)
}

func (c *Commands) suspendJob(t *requests.Task, r *metadv1.SuspendJobRequest) error {
	j, err := c.jobToStop(t, r.GetJob(), r.GetForce())
	if err != nil {
		return err
	}
	if j.State != catalog.Running {
		return c.leaveAs(t, j, catalog.Suspended)
	}
	f, err := c.dataflowToStop(t, j, r.GetForce(), "job "+j.Name+" was suspended by force")
	if err != nil {
		return err
	}
	c.Flows.Halt([]*flow.Dataflow{f}, nil, suspend{t, c, f})
	return nil
}

// suspend keeps a dataflow whose actors have stopped from being rebuilt.
type suspend struct {
	*requests.Task
	commands *Commands
	flow     *flow.Dataflow
}

func (s suspend) Proceed() {
	s.commands.warnUnpublished(s.Task, s.flow)
	s.commands.setState(s.Task, s.flow, catalog.Suspended, "job_suspended")
	s.End(nil)
}

// jobToStop resolves a name or id. With force it does not wait for the dataflow, which may be hung.
func (c *Commands) jobToStop(t *requests.Task, ref string, force bool) (*catalog.Job, error) {
	if force {
		return c.findJob(t, ref)
	}
	return c.claimJob(t, ref)
}

// dataflowToStop returns a job's dataflow once the task may stop it. With force, it is down by then.
// Without, a restart that would publish its last output goes first.
func (c *Commands) dataflowToStop(t *requests.Task, j *catalog.Job, force bool, cause string) (*flow.Dataflow, error) {
	if force {
		c.Flows.Job(j.ID).Force(cause)
	}
	f := c.dataflowOf(j)
	switch {
	case force && f.Busy(): // it is down, and held by a change to other dataflows
		t.Claim(j.ID)
		return nil, requests.ErrNotYet
	case !force && f.PublishesSoon():
		return nil, t.AwaitRestart(f)
	}
	return f, nil
}

func (c *Commands) warnUnpublished(t *requests.Task, flows ...*flow.Dataflow) {
	for _, f := range flows {
		if f.Unpublished() {
			t.Warn("output of the last checkpoint of " + c.jobNames(f.JobIDs()) + " may not have been published")
		}
	}
}

func (c *Commands) jobNames(ids []catalog.JobID) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = c.head().Job(id).Name
	}
	return quote.Clip(strings.Join(names, ", "))
}
