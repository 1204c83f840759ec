package requests

import (
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/flow"
)

// claims says which task is next in line for each dataflow that has one waiting. Every Run makes them
// anew, oldest task first, so a claim cannot outlive its task or a dataflow that has been regrouped.
type claims struct {
	byFlow map[*flow.Dataflow]*Task
	order  []*flow.Dataflow
}

// reset drops all claims, and returns the dataflows that had one.
func (c *claims) reset() []*flow.Dataflow {
	claimed := c.order
	*c = claims{}
	return claimed
}

// acquire reports whether a task may have these dataflows now. If not, it puts the task in line for them.
func (c *claims) acquire(t *Task, flows []*flow.Dataflow) bool {
	taken := func(f *flow.Dataflow) bool { return f.Busy() || (c.byFlow[f] != nil && c.byFlow[f] != t) }
	if !slices.ContainsFunc(flows, taken) {
		return true
	}
	if c.byFlow == nil {
		c.byFlow = map[*flow.Dataflow]*Task{}
	}
	for _, f := range flows {
		if c.byFlow[f] == nil {
			c.byFlow[f], c.order = t, append(c.order, f)
			f.Claim()
		}
	}
	return false
}

// Claim adds jobs to those that the task needs, and reports whether it may change their dataflows now.
// If not, they begin nothing new until it has had its turn, and the handler must return ErrNotYet.
// A dry run changes nothing, so it never has to wait.
func (t *Task) Claim(jobs ...catalog.JobID) bool {
	t.scope = append(t.scope, jobs...)
	return t.DryRun || t.queue.claims.acquire(t, t.Dataflows())
}

// Dataflows returns those of the jobs that the task has claimed.
func (t *Task) Dataflows() []*flow.Dataflow { return t.queue.flows.Dataflows(t.scope...) }

// AwaitRestart returns ErrNotYet, and leaves the task in the queue while a dataflow restarts soon.
// It gives up the task's claims, which would keep that from happening.
func (t *Task) AwaitRestart(f *flow.Dataflow) error {
	t.scope, t.restarting = nil, f
	return ErrNotYet
}
