package planning

import (
	"cmp"
	"slices"

	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/outcome"
	"github.com/metad/metad/meta/coordinator/internal/requests"
	"github.com/metad/metad/scale"
)

// Apply carries out a proposal that has just been accepted, and sees to the task's end. Where actors
// are running that takes a barrier, and otherwise only a write.
func (p *Planner) Apply(t *requests.Task, proposal *Proposal) {
	t.Outcome = proposal.Outcome
	if t.Outcome.DryRun = t.DryRun; t.DryRun || proposal.Empty() {
		t.End(nil)
		return
	}
	t.Reason = cmp.Or(t.Reason, outcome.BalanceReason(t.Outcome))
	plan, jobs := proposal.Plan, slices.Clone(proposal.Affected)
	p.journal.TakeIDs(plan.Next)
	for _, planned := range plan.Jobs {
		if p.flows.Job(planned.ID) == nil {
			p.flows.Create(planned)
			jobs = append(jobs, planned.ID)
		}
	}
	// Only these take part, and not all that the task has claimed: a failure in one would restart them all.
	flows := p.flows.Dataflows(jobs...)
	switch w := (write{t, p.flows, flows, plan}); {
	case len(plan.Changes) > 0 && slices.ContainsFunc(flows, (*flow.Dataflow).Live):
		p.flows.Change(flows, plan, changeOwner{t, p, plan.Jobs[len(plan.Jobs)-1].ID})
	case len(plan.Changes) > 0 && proposal.Check:
		p.flows.Try(flows, plan, w)
	default:
		w.Proceed()
	}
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
