package planning

import (
	"github.com/metad/metad/meta/coordinator/internal/requests"
	"github.com/metad/metad/meta/coordinator/internal/reviews"
)

// forReview has workers asked about the proposal, if it is of a kind that they may object to.
func (p *Proposal) forReview() *Proposal {
	p.questions = reviews.Questions(p.basis.Catalog, p.Plan)
	return p
}

// review returns what workers say of a proposal, or their refusal of it. Until they have answered it
// returns requests.ErrNotYet, and the task holds no dataflow.
//
// A task keeps its review when it is planned again. An update is, once it has halted its job, and it
// must not let go of the job then.
func (p *Planner) review(t *requests.Task, proposal *Proposal) (reviews.Findings, error) {
	a := p.attempts[t]
	if len(proposal.questions) == 0 {
		a.review = nil
		return reviews.Findings{}, nil
	}
	if !a.review.Covers(proposal.questions) {
		a.review = p.desk.Ask(t, proposal.questions)
	}
	if a.review.Pending() {
		return reviews.Findings{}, t.Pause()
	}
	return a.review.Conclude(proposal.allowStateLoss)
}

// with adds a review's findings to a proposal's outcome.
func (p *Proposal) with(f reviews.Findings) *Proposal {
	p.Outcome.Notes, p.Outcome.Warnings = append(p.Outcome.Notes, f.Notes...), append(p.Outcome.Warnings, f.Warnings...)
	return p
}
