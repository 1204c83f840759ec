package commands

import (
	"fmt"
	"slices"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/planning"
	"github.com/metad/metad/meta/coordinator/internal/requests"
)

const (
	// partsAtOnce is how many dataflows a rebalance changes at a time.
	partsAtOnce = 8
	// maxPasses is how often a rebalance is planned, if other changes keep overtaking some of its parts.
	maxPasses = 3
	// stalledAfter is how many worker timeouts a dataflow may have waited for a worker before it is skipped.
	stalledAfter = 2
)

func (c *Commands) rebalance(t *requests.Task, r *metadv1.RebalanceRequest) error {
	intent := planning.Rebalance{Request: r}
	if t.DryRun {
		return c.change(t, "rebalance", intent)
	}
	t.Work = &rebalance{commands: c, intent: intent, task: t}
	return t.Work.Begin(t)
}

// A rebalance plans the whole cluster at once, and applies the plan a few dataflows at a time, each
// as a task of its own. So no dataflow waits for another, and a failure in one restarts no other.
// Its own task stays in the queue meanwhile, and begins no more parts if its caller gives up.
type rebalance struct {
	commands *Commands
	intent   planning.Rebalance
	task     *requests.Task
	passes   int
	// failure is that of the first part that was stored, and that its workers did not take up.
	failure string

	// These last for one pass.
	planned   bool
	remaining []*planning.Proposal
	running   []*part
	skipped   []skip
}

// A skip is a part that was not applied.
type skip struct {
	jobs string
	why  error
}

// errStalled marks the reason for skipping a dataflow that waits for a worker.
var errStalled = errors.New("stalled")

func (r *rebalance) Begin(t *requests.Task) error {
	if !r.planned {
		proposal, err := r.commands.Planner.Plan(t, r.intent)
		if err != nil {
			return err
		}
		r.planned, r.remaining, r.skipped, r.passes = true, proposal.Parts, nil, r.passes+1
		t.Outcome.Notes = proposal.Outcome.GetNotes()
	}
	for n := partsAtOnce - len(r.running); n > 0 && r.mayStartNext(); n-- {
		p := &part{rebalance: r, proposal: r.remaining[0]}
		r.remaining, r.running = r.remaining[1:], append(r.running, p)
		p.task = r.commands.Queue.StartFor(t.By, p)
	}
	for _, p := range slices.Clone(r.running) {
		p.skipIfStalled()
	}
	if len(r.running)+len(r.remaining) > 0 {
		return requests.ErrNotYet
	}
	if r.passes < maxPasses && slices.ContainsFunc(r.skipped, func(s skip) bool { return errors.Is(s.why, catalog.ErrRetry) }) {
		r.planned = false
		if err := r.commands.Planner.Discard(t); err != nil {
			return err
		}
		return r.Begin(t)
	}
	return r.finish(t)
}

func (r *rebalance) mayStartNext() bool {
	return len(r.remaining) > 0 && (!r.remaining[0].NeedsOthers || len(r.running) == 0)
}

// finish answers with all that has moved, and a warning for each part that has not. If nothing has
// moved and some part has failed, that failure is the answer.
func (r *rebalance) finish(t *requests.Task) error {
	moved := len(t.Outcome.GetJobs()) > 0
	for _, s := range r.skipped {
		if !moved && !errors.Is(s.why, errStalled) {
			return s.why
		}
		t.Warn(fmt.Sprintf("%s was not rebalanced: %v", s.jobs, s.why))
	}
	if moved {
		t.RecordAnswer()
	}
	if r.failure != "" {
		t.Fail(r.failure)
	}
	t.End(nil)
	return nil
}

func (*rebalance) Ended(error) {}

// A part is the change of one dataflow.
type part struct {
	rebalance *rebalance
	proposal  *planning.Proposal
	task      *requests.Task
}

func (p *part) Begin(t *requests.Task) error {
	c := p.rebalance.commands
	accepted, err := c.Planner.Accept(t, p.proposal)
	if errors.Is(err, planning.ErrStale) {
		return catalog.Refuse(catalog.ErrRetry, "try again", "it or its workers changed after the plan was made")
	}
	if err == nil {
		p.proposal = accepted
		c.apply(t, "rebalance", accepted)
	}
	return err
}

// skipIfStalled gives up a part that is still waiting for its turn in a dataflow that seems to hang.
func (p *part) skipIfStalled() {
	c := p.rebalance.commands
	for _, f := range c.Flows.Dataflows(p.proposal.Affected...) {
		if stall := f.Stall(stalledAfter * c.Members.Timeout()); stall != "" && p.task.Withdraw() {
			p.Ended(errors.Mark(errors.New(stall), errStalled))
			return
		}
	}
}

func (p *part) Ended(err error) {
	r, done := p.rebalance, p.proposal.Outcome
	r.running = slices.DeleteFunc(r.running, func(other *part) bool { return other == p })
	r.task.Resume()
	if err != nil {
		r.skipped = append(r.skipped, skip{jobs: namesOf(done.GetJobs()), why: err})
		return
	}
	all := r.task.Outcome
	for _, warning := range done.GetWarnings() {
		r.task.Warn(namesOf(done.GetJobs()) + ": " + warning)
	}
	if p.task != nil && p.task.Failure() != "" && r.failure == "" {
		r.failure = namesOf(done.GetJobs()) + ": " + p.task.Failure()
	}
	all.Fragments = append(all.Fragments, done.GetFragments()...)
	all.Balances = append(all.Balances, done.GetBalances()...)
	for _, j := range done.GetJobs() {
		if r.passes == 1 || !slices.ContainsFunc(all.GetJobs(), func(o *metadv1.JobName) bool { return o.GetId() == j.GetId() }) {
			all.Jobs = append(all.Jobs, j)
		}
	}
}

func namesOf(jobs []*metadv1.JobName) string {
	if len(jobs) == 1 {
		return "job " + jobs[0].GetName()
	}
	return fmt.Sprintf("job %s (and %d more)", jobs[0].GetName(), len(jobs)-1)
}
