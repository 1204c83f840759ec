package planning

import (
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/requests"
)

// maxRefreshes is how often a task that waits for copies is planned again because the workers have
// changed. After that it keeps its plan for as long as that stands.
const maxRefreshes = 16

// warm returns nil once the state that a proposal moves has been copied, and requests.ErrNotYet until
// then. The task holds no dataflow while it waits.
//
// If a copy cannot be made, the change is refused, since its commit would probably fail too, and restart
// the job. Only a worker that is being emptied must give up its actors all the same.
func (p *Planner) warm(t *requests.Task, accepted *Proposal) error {
	flows := p.flows.Dataflows(accepted.Affected...)
	if i := slices.IndexFunc(flows, (*flow.Dataflow).RestartsSoon); i >= 0 && p.moves.Warming(t) {
		return t.AwaitRestart(flows[i]) // it restarts sooner where its state is
	}
	if accepted.Restart || !slices.ContainsFunc(flows, (*flow.Dataflow).Live) {
		p.moves.End(t)
		return nil
	}
	switch ready, failure := p.moves.Ready(t, accepted.Plan); {
	case !ready:
		if a := p.attempts[t]; a != nil {
			a.workers = p.moves.WorkerChanges()
		}
		return t.Pause()
	case failure == nil:
		return nil
	case failure.Draining:
		warning := "moved without waiting for a copy: " + failure.Cause
		accepted.Outcome.Warnings = append(slices.Clip(accepted.Outcome.Warnings), warning)
		p.journal.Logf("warming_failed", p.journal.Head().Job(failure.Job).Name, "%s", warning)
		return nil
	case p.flows.Job(failure.Job).CopyFailed(failure.Worker, failure.Cause):
		return ErrStale
	default:
		return catalog.Refuse(catalog.ErrForbidden, "nothing has changed; mend that worker or the storage, then try again", "%s", failure.Cause)
	}
}

// refresh forgets the proposal of a task that waits for copies, if the workers have changed since it
// was made. A drain or a new worker then need not wait for a move that it makes pointless.
func (p *Planner) refresh(t *requests.Task) {
	a := p.attempts[t]
	if a != nil && a.proposal != nil && p.moves.Warming(t) && a.workers != p.moves.WorkerChanges() && a.refreshes < maxRefreshes {
		a.proposal, a.review, a.refreshes = nil, nil, a.refreshes+1
	}
}

// Warming reports whether a task is waiting for state to be copied.
func (p *Planner) Warming(t *requests.Task) bool { return p.moves.Warming(t) }
