package commands

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/requests"
	"github.com/metad/metad/recovery"
)

// resumeAllJobs resumes, in one write, every suspended dataflow for which there is room.
func (c *Commands) resumeAllJobs(t *requests.Task) error {
	var suspended []catalog.JobID
	for j := range c.head().Jobs() {
		if j.State == catalog.Suspended {
			suspended = append(suspended, j.ID)
		}
	}
	if !t.Claim(suspended...) {
		return requests.ErrNotYet
	}
	var ready []*flow.Dataflow
	var obstacle error
	for _, f := range t.Dataflows() {
		if _, err := recovery.Plan(c.Journal.Cluster(), f.JobIDs()); err != nil {
			obstacle = cmp.Or(obstacle, err)
			t.Warn(fmt.Sprintf("%s stays suspended: %v", c.jobNames(f.JobIDs()), err))
		} else {
			ready = append(ready, f)
		}
	}
	if len(ready) == 0 {
		t.Outcome.Notes = []string{"no job is suspended; nothing has changed"}
		t.End(obstacle)
		return nil
	}
	var firsts []catalog.JobID
	for _, f := range ready {
		firsts = append(firsts, f.JobIDs()[0])
		c.putState(t, f, catalog.Running, "job_resumed")
	}
	t.Record()
	c.Flows.Regroup(ready...)
	all := &starts{task: t, pending: len(firsts)}
	t.NoteStarting(firsts[0])
	for _, id := range firsts {
		c.Flows.Job(id).WatchStart(oneStart{all, c.head().Job(id).Name})
	}
	return nil
}

// starts ends a task when several dataflows have each started, or failed to.
type starts struct {
	task     *requests.Task
	pending  int
	troubles []string
}

type oneStart struct {
	*starts
	job string
}

func (s oneStart) StartEnded(trouble string) {
	if trouble != "" {
		s.troubles = append(s.troubles, s.job+": "+trouble)
	}
	if s.pending--; s.pending == 0 {
		s.task.StartEnded(strings.Join(s.troubles, "; "))
	}
}
