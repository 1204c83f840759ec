package planning

import (
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/outcome"
	"github.com/metad/metad/meta/coordinator/internal/reviews"
	"github.com/metad/metad/scale"
)

// A Proposal is a plan, and what follows from it.
type Proposal struct {
	Plan scale.Plan
	// Outcome is what to tell the caller.
	Outcome *metadv1.Outcome
	// Restart says that the plan changes a job's definition, so that its actors cannot go on.
	Restart bool
	// Check says that workers should try the plan first, even if none of its jobs is running.
	Check bool
	// Saved, unless nil, is the job of a savepoint that the plan's new job is to start from.
	Saved *catalog.Job
	// Blocked is why some actors must stay on a draining worker.
	Blocked error
	// Parts, in a rebalance, are proposals that together do what this one does.
	Parts []*Proposal
	// NeedsOthers says that a part must wait for all the other parts, which make room for it.
	NeedsOthers bool
	// Late says that the proposal may not use every worker that it could: it was made in an earlier step
	// than it was accepted in, or without the workers that refused an earlier one.
	Late bool

	// Affected are the existing jobs that the plan changes, or has a job read.
	Affected []catalog.JobID
	// basis is the cluster that it was planned for, as of step.
	basis scale.Cluster
	step  uint64
	// questions are for the workers, whose warning of a loss of state refuses the task unless it allows that.
	questions      []reviews.Question
	allowStateLoss bool
}

func propose(c scale.Cluster, plan scale.Plan) *Proposal {
	p := &Proposal{Plan: plan, Outcome: outcome.Of(plan), basis: c}
	p.Outcome.Revision = uint64(c.Catalog.Header().Revision)
	for _, j := range plan.Jobs {
		if c.Catalog.Job(j.ID) != nil {
			p.Affected = append(p.Affected, j.ID)
		}
		for _, e := range j.Edges {
			if from := c.Catalog.JobOf(e.From); from != nil && from.ID != j.ID && from.State != catalog.Finished {
				p.Affected = append(p.Affected, from.ID)
			}
		}
	}
	return p
}

// Empty reports whether the proposal has nothing to do.
func (p *Proposal) Empty() bool { return len(p.Plan.Jobs) == 0 }

// rebase returns the proposal for the cluster as it is now, or nil if it no longer stands.
func (p *Proposal) rebase(now scale.Cluster, step uint64) *Proposal {
	plan, stands := scale.Rebase(p.Plan, p.basis, now)
	if !stands {
		return nil
	}
	next := *p
	next.Plan, next.Outcome, next.Late = plan, outcome.Rebased(p.Outcome, plan), step != p.step
	return &next
}
