package planning

import (
	"maps"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/avoid"
	"github.com/metad/metad/meta/coordinator/internal/clock"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/journal"
	"github.com/metad/metad/meta/coordinator/internal/requests"
	"github.com/metad/metad/meta/coordinator/internal/reviews"
	"github.com/metad/metad/meta/coordinator/internal/warming"
	"github.com/metad/metad/scale"
)

const (
	// inlinePerStep bounds a step's planning, in plans of the largest size that it makes itself.
	inlinePerStep = 4
	// bytesPerUnit converts a request's length to the unit of a plan's size, which is about one vnode.
	bytesPerUnit = 8
	// maxStale is how often a task's proposal may be overtaken before the task is refused.
	maxStale = 5
)

// ErrStale says that a proposal no longer stands.
var ErrStale = errors.New("the proposal is stale")

// A Planner makes and accepts the proposals of one term.
type Planner struct {
	clock   *clock.Clock
	journal *journal.Journal
	avoid   *avoid.List
	flows   *flow.Set
	desk    *reviews.Desk
	moves   *warming.Moves
	// maxInline is the size of the largest plan to make within a step, or 0 for no limit.
	maxInline int

	step uint64
	// spent is the size of all that this step has planned.
	spent int
	// attempts has each task that has asked for a plan and is not over.
	attempts map[*requests.Task]*attempt
	// dryRuns and changes each let one large plan be made at a time.
	dryRuns, changes lane
	launched         []*Run
}

// An attempt is one task's planning. It has a result once it has a proposal or an error.
type attempt struct {
	proposal *Proposal
	err      error
	stale    int
	review   *reviews.Review
	// workers is the count of changes to workers when the task began to wait for copies, and
	// refreshes how often such a change has had it planned again.
	workers   uint64
	refreshes int
	// refusal is how workers ended the last of the task's changes, of which they have ended so many.
	refusal  *flow.Refusal
	refusals int
}

// A lane lets one run be out at a time.
type lane struct {
	busy    bool
	waiting []*requests.Task
}

// A Run is a large plan that is being made outside the steps.
type Run struct {
	task   *requests.Task
	lane   *lane
	intent Intent
	basis  scale.Cluster
	step   uint64

	proposal *Proposal
	err      error
}

// Do makes the plan. It may run on any goroutine.
func (r *Run) Do() { r.proposal, r.err = r.intent.Plan(r.basis) }

// New returns a Planner. With a maxInline of 0, it makes every plan within a step.
func New(c *clock.Clock, j *journal.Journal, list *avoid.List, flows *flow.Set, moves *warming.Moves, desk *reviews.Desk, maxInline int) *Planner {
	return &Planner{clock: c, journal: j, avoid: list, flows: flows, moves: moves, desk: desk, maxInline: maxInline, attempts: map[*requests.Task]*attempt{}}
}

// Propose returns the intent's proposal, true of the head and with its dataflows claimed, so that the
// caller may Apply it now. Until it has one it returns requests.ErrNotYet, and must be called again
// when the task is next begun. The proposal of a dry run is true of the head at some time since the first call.
func (p *Planner) Propose(t *requests.Task, intent Intent) (*Proposal, error) {
	p.refresh(t)
	for {
		proposal, err := p.Plan(t, intent)
		if err != nil || proposal.Empty() {
			return proposal, err
		}
		findings, err := p.review(t, proposal)
		if err != nil {
			return nil, err
		}
		if t.DryRun {
			return proposal.with(findings), nil
		}
		if accepted, err := p.Accept(t, proposal); err == nil {
			return accepted.with(findings), nil
		} else if !errors.Is(err, ErrStale) {
			return nil, err
		}
		if err := p.Discard(t); err != nil {
			return nil, err
		}
	}
}

// Plan is the first half of Propose. It gives the task the same result until that is discarded.
func (p *Planner) Plan(t *requests.Task, intent Intent) (*Proposal, error) {
	a := p.attempts[t]
	if a == nil {
		a = &attempt{}
		p.attempts[t] = a
	}
	if a.proposal != nil || a.err != nil {
		return a.proposal, a.err
	}
	// Even finding the scope of a long request would take too long, so that one is planned without waiting its turn.
	size := t.Size / bytesPerUnit
	var scope Scope
	if p.maxInline == 0 || size <= p.maxInline {
		scope = intent.Scope(p.journal.Head())
		if !t.Claim(scope.Jobs...) {
			return nil, requests.ErrNotYet // a change that is under way would only make the plan stale
		}
		size += scope.size(p.journal.Head())
	}
	switch intent = p.avoiding(intent, scope, a); {
	case p.maxInline > 0 && size > p.maxInline:
		return nil, p.launch(t, intent)
	case p.maxInline > 0 && p.spent+size > inlinePerStep*p.maxInline:
		p.clock.WakeNow()
		return nil, requests.ErrNotYet
	}
	p.spent += size
	if a.proposal, a.err = intent.Plan(p.snapshot()); a.err == nil {
		a.proposal.step = p.step
	}
	return a.proposal, a.err
}

// snapshot returns a cluster that later edits leave alone. It costs little, however large that is.
func (p *Planner) snapshot() scale.Cluster {
	c := p.journal.Cluster()
	c.Catalog, c.Prepared, c.LacksOrigin = c.Catalog.Clone(), p.journal.HeldRoom(), maps.Clone(c.LacksOrigin)
	return c
}

// launch pauses a task until its plan has been made, or until its lane is free.
func (p *Planner) launch(t *requests.Task, intent Intent) error {
	l := &p.changes
	if t.DryRun {
		l = &p.dryRuns
	}
	if l.waiting = append(l.waiting, t); !l.busy {
		l.busy = true
		p.launched = append(p.launched, &Run{task: t, lane: l, intent: intent, basis: p.snapshot(), step: p.step})
	}
	return t.Pause()
}

// Finish takes back a run that is done.
func (p *Planner) Finish(r *Run) {
	if a := p.attempts[r.task]; a != nil {
		if a.proposal, a.err = r.proposal, r.err; r.err == nil {
			a.proposal.step = r.step
		}
	}
	// All are resumed, since the oldest may now have to wait for its dataflows. The first that is ready takes the lane.
	for _, t := range r.lane.waiting {
		t.Resume()
	}
	*r.lane = lane{}
}

// EndStep returns the runs that the driver is to make, and forgets the tasks that are over.
func (p *Planner) EndStep() []*Run {
	for t := range p.attempts {
		if t.Over() {
			delete(p.attempts, t)
		}
	}
	for _, l := range []*lane{&p.dryRuns, &p.changes} {
		l.waiting = slices.DeleteFunc(l.waiting, (*requests.Task).Over)
	}
	launched := p.launched
	p.step, p.spent, p.launched = p.step+1, 0, nil
	return launched
}

// Discard forgets a task's stale proposal, so that Plan makes another. It refuses the task if that
// has happened too often.
func (p *Planner) Discard(t *requests.Task) error {
	a := p.attempts[t]
	a.proposal, a.err, a.stale = nil, nil, a.stale+1
	if a.stale >= maxStale {
		return catalog.Refuse(catalog.ErrRetry, "try again", "the job or its workers changed each of the %d times that this was planned", maxStale)
	}
	return nil
}

// Accept is the second half of Propose. It returns requests.ErrNotYet while the proposal's dataflows
// are busy or its state is being copied, and ErrStale if it no longer stands.
func (p *Planner) Accept(t *requests.Task, proposal *Proposal) (*Proposal, error) {
	if !t.Claim(proposal.Affected...) {
		return nil, requests.ErrNotYet
	}
	accepted := proposal.rebase(p.journal.Cluster(), p.step)
	if a := p.attempts[t]; accepted == nil || a != nil && !a.review.Stands(p.journal.Head()) {
		return nil, ErrStale
	}
	if err := p.warm(t, accepted); err != nil {
		return nil, err
	}
	if a := p.attempts[t]; a != nil && a.refusal != nil {
		accepted.Late = true
	}
	return accepted, nil
}
