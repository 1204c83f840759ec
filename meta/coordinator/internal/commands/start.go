package commands

import (
	"fmt"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/requests"
	"github.com/metad/metad/recovery"
)

func (c *Commands) resumeJob(t *requests.Task, r *metadv1.ResumeJobRequest) error {
	j, err := c.claimJob(t, r.GetJob())
	if err != nil {
		return err
	}
	f := c.dataflowOf(j)
	switch {
	case f.RestartsSoon():
		return t.AwaitRestart(f)
	case f.Stuck():
		return catalog.Refuse(catalog.ErrForbidden, "it is tried again by itself, so mend the cause, or else update, suspend or drop it",
			"job %s is not suspended, but recovering: %s", j.Name, f.Trouble())
	case j.State != catalog.Suspended:
		return c.leaveAs(t, j, catalog.Running)
	}
	if _, err := recovery.Plan(c.Journal.Cluster(), f.JobIDs()); err != nil {
		return err
	}
	c.setState(t, f, catalog.Running, "job_resumed")
	t.EndOnceStarted(j.ID)
	return nil
}

func (c *Commands) restartJob(t *requests.Task, r *metadv1.RestartJobRequest) error {
	j, err := c.findJob(t, r.GetJob())
	if err != nil {
		return err
	}
	if j.State == catalog.Suspended {
		return catalog.Refuse(catalog.ErrForbidden, "run it with: metad job resume "+j.Name, "job %s is suspended", j.Name)
	}
	if j.State == catalog.Finished {
		return refuseFinished(j)
	}
	f, err := c.dataflowToStop(t, j, true, "job "+j.Name+" was restarted by request")
	if err != nil {
		return err
	}
	c.actOnAll(t, f)
	t.Logf("job_restarted", j.Name, "at epoch %d", j.Committed)
	f.ResetBackOff("")
	f.Wake()
	t.Record()
	t.EndOnceStarted(j.ID)
	return nil
}

// setState suspends or resumes every job of a dataflow that is not running.
func (c *Commands) setState(t *requests.Task, f *flow.Dataflow, state catalog.State, event string) {
	c.putState(t, f, state, event)
	t.Record()
	c.Flows.Regroup(f)
}

func (c *Commands) putState(t *requests.Task, f *flow.Dataflow, state catalog.State, event string) {
	var jobs []*catalog.Job
	for _, id := range f.JobIDs() {
		j := flow.WithState(c.head().Job(id), state)
		if c.head().Job(id).Rewound && !j.Rewound {
			t.Warn(fmt.Sprintf("job %s goes on from epoch %d, as it was defined in the older store. "+
				"Splits that it has finished since are read again, unless its sources remember them", j.Name, j.Committed))
		}
		jobs = append(jobs, j)
		t.ActsOn(j)
		t.Logf(event, j.Name, "at epoch %d", j.Committed)
	}
	c.head().Revise(jobs...)
}

// leaveAs answers a request to put a job in a state that it is in already, or cannot enter.
func (c *Commands) leaveAs(t *requests.Task, j *catalog.Job, wanted catalog.State) error {
	if j.State != wanted {
		return refuseFinished(j)
	}
	c.actOnAll(t, c.dataflowOf(j))
	t.Outcome.Notes = []string{"it already was; nothing has changed"}
	t.End(nil)
	return nil
}

func (c *Commands) actOnAll(t *requests.Task, f *flow.Dataflow) {
	for _, id := range f.JobIDs() {
		t.ActsOn(c.head().Job(id))
	}
}

func refuseFinished(j *catalog.Job) error {
	return catalog.Refuse(catalog.ErrForbidden, "to run it again, drop it and create it anew", "job %s has finished", j.Name)
}
