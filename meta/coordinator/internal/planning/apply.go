// Package planning carries out plans.
package planning

import (
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/journal"
	"github.com/metad/metad/meta/coordinator/internal/outcome"
	"github.com/metad/metad/meta/coordinator/internal/requests"
	"github.com/metad/metad/scale"
)

// A Planner carries out plans.
type Planner struct {
	journal *journal.Journal
	flows   *flow.Set
}

// New returns a Planner.
func New(j *journal.Journal, flows *flow.Set) *Planner { return &Planner{journal: j, flows: flows} }

// Describe sets a task's outcome to what a plan will do.
func (p *Planner) Describe(t *requests.Task, plan scale.Plan) {
	t.Outcome = outcome.Of(plan)
	t.Outcome.Revision, t.Outcome.DryRun = uint64(p.journal.Head().Header().Revision), t.DryRun
}

// Apply carries out a task's plan: at a barrier where actors are running, otherwise by a write alone.
// With check, workers try such a plan before it is written.
func (p *Planner) Apply(t *requests.Task, plan scale.Plan, check bool) error {
	affected := p.Affected(plan)
	if !t.Claim(affected...) {
		return requests.ErrNotYet
	}
	p.Describe(t, plan)
	if t.DryRun || len(plan.Jobs) == 0 {
		t.End(nil)
		return nil
	}
	p.journal.TakeIDs(plan.Next)
	for _, planned := range plan.Jobs {
		if p.flows.Job(planned.ID) == nil {
			p.flows.Create(planned)
			affected = append(affected, planned.ID)
		}
	}
	// Only these take part, and not all that the task has claimed: a failure in one would restart them all.
	flows := p.flows.Dataflows(affected...)
	switch w := (write{t, p.flows, flows, plan}); {
	case len(plan.Changes) > 0 && slices.ContainsFunc(flows, (*flow.Dataflow).Live):
		p.flows.Change(flows, plan, t)
	case len(plan.Changes) > 0 && check:
		p.flows.Try(flows, plan, w)
	default:
		w.Proceed()
	}
	return nil
}

// A write stores a plan that no running actor has to hear of.
type write struct {
	*requests.Task
	set   *flow.Set
	flows []*flow.Dataflow
	plan  scale.Plan
}

func (w write) Proceed() {
	w.set.Store(w.plan)
	w.Record()
	w.set.Regroup(w.flows...)
	w.End(nil)
}

// Affected returns the existing jobs that a plan changes or has a job read.
func (p *Planner) Affected(plan scale.Plan) []catalog.JobID {
	head := p.journal.Head()
	var ids []catalog.JobID
	for _, j := range plan.Jobs {
		if head.Job(j.ID) != nil {
			ids = append(ids, j.ID)
		}
		for _, e := range j.Edges {
			if from := head.JobOf(e.From); from != nil && from.ID != j.ID && from.State != catalog.Finished {
				ids = append(ids, from.ID)
			}
		}
	}
	return ids
}
