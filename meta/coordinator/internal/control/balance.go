package control

import (
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/internal/weighted"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/planning"
	"github.com/metad/metad/meta/coordinator/internal/requests"
)

// A balancer keeps the jobs that have balance: load even. With each new load it plans each of them, and
// the planner nearly always finds that nothing should move.
type balancer struct {
	*Controller
	jobs map[catalog.JobID]*balancing
	// due has the jobs that are yet to be planned for the latest load.
	due []*balancing
	// moving counts the jobs whose state is being copied, or whose change is under way.
	moving int
}

// A balancing is one job's part in that, and the work of its task while it has one.
type balancing struct {
	balancer     *balancer
	job          catalog.JobID
	pace         weighted.Pace
	open, moving bool
}

func (b *balancer) loadMeasured() {
	if !b.autoScale {
		return
	}
	jobs := make(map[catalog.JobID]*balancing, len(b.jobs))
	b.due = nil
	for j := range b.journal.Head().Jobs() {
		if j.Balance != catalog.BalanceLoad {
			continue
		}
		job := b.jobs[j.ID]
		if job == nil {
			job = &balancing{balancer: b, job: j.ID}
		}
		if jobs[j.ID] = job; job.pace.Tick() && !job.open {
			b.due = append(b.due, job)
		}
	}
	b.jobs = jobs
}

// run plans as many of the due jobs as one step has time for.
func (b *balancer) run() {
	for n := min(len(b.due), reviewsPerStep); n > 0; n-- {
		job := b.due[0]
		if b.due = b.due[1:]; job.mayMove() {
			job.open = true
			b.queue.Start(job)
		}
	}
	if len(b.due) > 0 {
		b.clock.WakeNow()
	}
}

// mayMove gives way to recoveries, and to the controller's other changes. The next load brings another chance.
func (job *balancing) mayMove() bool {
	b := job.balancer
	j, stored := b.flows.Job(job.job), b.journal.Head().Job(job.job)
	return j != nil && stored != nil && stored.State == catalog.Running && stored.Balance == catalog.BalanceLoad &&
		j.Dataflow().State() == flow.Up && b.changing[job.job] == nil && (job.moving || b.moving < maxChanges)
}

func (job *balancing) Begin(t *requests.Task) error {
	b := job.balancer
	if !job.mayMove() {
		t.End(nil)
		return nil
	}
	proposal, err := b.planner.Propose(t, planning.KeepBalanced{Job: job.job})
	if !job.moving && (b.planner.Warming(t) || err == nil && !proposal.Empty()) {
		job.moving = true
		b.moving++
	}
	if err == nil {
		t.EventKind = "auto_balance"
		b.planner.Apply(t, proposal)
	}
	return err
}

func (job *balancing) Ended(err error) {
	b := job.balancer
	if job.moving {
		b.moving--
	}
	if job.moving || err != nil {
		job.pace.Changed()
	}
	job.open, job.moving = false, false
	if stored := b.journal.Head().Job(job.job); err != nil && stored != nil {
		b.journal.Logf("reschedule_failed", stored.Name, "balancing by load will be tried again: %v", err)
	}
}
