package planning

import (
	"fmt"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/requests"
	"github.com/metad/metad/recovery"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// maxRefusals is how often a request is planned again without the workers that have refused it.
const maxRefusals = 2

// avoiding is an intent that gives some workers no new actors.
type avoiding struct {
	Intent
	// closed are the avoided and the suspect workers, which it uses only if it has to, and never if it is wary.
	closed []workerslot.WorkerID
	wary   bool
	// refusal, unless nil, ended the last try. Its suspects are not used at all.
	refusal *flow.Refusal
}

func (p *Planner) avoiding(intent Intent, scope Scope, a *attempt) Intent {
	closed := p.avoid.Closed(scope.Jobs)
	if scope.All {
		closed = p.avoid.ClosedToAny()
	}
	flows := p.flows.Dataflows(scope.Jobs...)
	for _, f := range flows {
		closed = append(closed, f.Suspects()...)
	}
	_, unasked := intent.(Settle)
	return avoiding{intent, closed, unasked && slices.ContainsFunc(flows, (*flow.Dataflow).Wary), a.refusal}
}

func (i avoiding) Plan(c scale.Cluster) (*Proposal, error) {
	if i.refusal != nil {
		c = recovery.Cordoned(c, i.refusal.Suspects)
	}
	proposal, err := i.Intent.Plan(recovery.Cordoned(c, i.closed))
	if len(i.closed) > 0 && !i.wary && (errors.IsAny(err, catalog.ErrNoRoom, catalog.ErrForbidden) || err == nil && proposal.Blocked != nil) {
		if second, secondErr := i.Intent.Plan(c); err != nil || secondErr == nil && second.Blocked == nil {
			if proposal, err = second, secondErr; err == nil {
				proposal.noteAvoided(c.Catalog)
			}
		}
	}
	if err != nil && i.refusal != nil {
		return nil, i.refusal.Unwrap()
	}
	return proposal, err
}

func (p *Proposal) noteAvoided(c *catalog.Catalog) {
	gains := flow.Gains(p.Plan)
	for _, id := range gains.Workers() {
		if w := c.Worker(id); gains[id] > 0 && w.Avoided() {
			note := fmt.Sprintf("worker %s gets actors, though it is avoided: %s", w.Name, w.Avoidance.Reason)
			p.Plan.Notes, p.Outcome.Notes = append(slices.Clip(p.Plan.Notes), note), append(slices.Clip(p.Outcome.Notes), note)
		}
	}
}

// A changeOwner is a task whose change is under way. If it is a request that some workers refuse, it is
// planned again without them, and if it then succeeds, they are avoided.
type changeOwner struct {
	*requests.Task
	planner *Planner
	job     catalog.JobID
}

func (o changeOwner) Asked() bool { return o.Request != nil }

func (o changeOwner) End(err error) {
	a := o.planner.attempts[o.Task]
	var refusal *flow.Refusal
	switch {
	case a == nil || !o.Asked():
	case err == nil && a.refusal != nil:
		o.planner.flows.Job(o.job).Avoid(a.refusal)
	case errors.As(err, &refusal) && a.retry(refusal):
		o.Requeue()
		return
	}
	o.Task.End(err)
}

// retry adds a refusal's suspects to those that the next plan must do without, and reports whether there is to be one.
func (a *attempt) retry(refusal *flow.Refusal) bool {
	if a.refusals == maxRefusals || a.refusal != nil && slices.Equal(a.refusal.Suspects, refusal.Suspects) {
		return false
	}
	if a.refusal != nil {
		refusal.Suspects = slices.Concat(a.refusal.Suspects, refusal.Suspects)
	}
	a.proposal, a.refusal, a.refusals = nil, refusal, a.refusals+1
	return true
}
