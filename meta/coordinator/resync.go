package coordinator

import (
	"fmt"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// adoptAll finds the stored jobs' dataflows, and has the running ones wait for their workers' reports.
func (c *Coordinator) adoptAll() {
	var loners []*dataflow
	for stored := range c.head.Jobs() {
		loners = append(loners, c.track(stored).flow)
	}
	c.regroup(loners...)
	for _, f := range slices.Collect(c.dataflows()) {
		if f.state == up {
			c.adopt(f)
		}
	}
}

func (c *Coordinator) adopt(f *dataflow) {
	for _, j := range f.jobs {
		if i := slices.IndexFunc(j.hosts, c.isLost); i >= 0 {
			c.fail(f, fault{kind: WorkerLost, cause: fmt.Sprintf("worker %s is lost", c.workerName(j.hosts[i]))})
			return
		}
	}
	c.begin(&round{flows: []*dataflow{f}, jobs: f.jobs, stages: adoptionStages})
}

// resync brings a worker that has just been welcomed up to date, from what its Hello said it has.
func (c *Coordinator) resync(s *session, hosted []*metadv1.HostedJob) {
	reports := make(map[catalog.JobID]*metadv1.HostedJob, len(hosted))
	for _, h := range hosted {
		id := catalog.JobID(h.GetJobId())
		j := c.job(id)
		if j == nil || !j.needs(s.worker, catalog.Epoch(h.GetEpoch())) || catalog.Run(h.GetRun()) != c.runOf(j) {
			if !has(c.stopping[id], s.worker) {
				c.sendStop(s, id)
			}
			continue
		}
		reports[id] = h
		if r, prepared := j.flow.round, h.GetPreparedChangeId(); prepared != 0 && (r == nil || r.changeID != prepared) {
			c.sendAbort(s, id, prepared)
		}
	}
	// Taking a report can end a stage and send the next one's orders, so repeat the old ones first.
	jobs := c.jobsOn(s.worker)
	for _, j := range jobs {
		c.repeatOrders(s, j)
	}
	for _, j := range jobs {
		if r := j.flow.round; r != nil && r.adopting() {
			c.takeReport(r, j, s, reports[j.id])
		}
	}
}

// adopting reports whether a worker's report may still change. One that missed its Welcome does not
// know this term, and can take a barrier from a deposed leader. Only its confirmation rules that out.
func (r *round) adopting() bool {
	return r.stage == reporting || r.stage == confirming && r.change == nil
}

// needs reports whether a worker should have the job, and keep what it has as of an epoch.
func (j *job) needs(w workerslot.WorkerID, epoch catalog.Epoch) bool {
	switch {
	case !j.flow.live() || !has(j.crew, w):
		return false
	case has(j.hosts, w):
		return true
	case j.hasLeft(w):
		return j.awaits(w)
	default: // it is joining, and any other epoch is left from an earlier stay or an earlier leader's change
		return epoch == 0 || epoch == j.flow.round.epoch
	}
}

// repeatOrders sends again all that the worker may have missed of a job.
func (c *Coordinator) repeatOrders(s *session, j *job) {
	c.stir(j.flow)
	r, stored := j.flow.round, c.durable.Job(j.id)
	// In these stages the order itself is the notice.
	noticePending := r != nil && (r.stage == reporting || r.stage == confirming)
	if j.flow.state == up && has(j.hosts, s.worker) && !noticePending {
		c.sendCommit(s, stored, false)
		c.sendAllSplits(s, stored)
	}
	if j.awaits(s.worker) {
		c.order(r, j, stored, s.worker)
	}
}

// takeReport decides, from one worker's word, whether a job can go on as the last leader left it.
func (c *Coordinator) takeReport(r *round, j *job, s *session, h *metadv1.HostedJob) {
	committed, epoch := c.head.Job(j.id).Committed, catalog.Epoch(h.GetEpoch())
	name := c.workerName(s.worker)
	switch {
	case h.GetError() != "":
		c.fail(j.flow, fault{kind: JobFailed, cause: fmt.Sprintf("failed on worker %s: %s", name, c.quote(j, s.worker, h.GetError())), own: true})
	case h == nil || epoch < committed:
		c.fail(j.flow, fault{kind: LeaderChanged, cause: fmt.Sprintf("worker %s was not running it when a new leader took over", name)})
	case h.GetStopping() || (epoch > committed && h.GetEpochHasChange()):
		c.fail(j.flow, fault{kind: LeaderChanged, cause: "the leader changed in the middle of a change"})
	default:
		if epoch > committed && r.epoch == 0 {
			r.epoch, r.stages = epoch, slices.Concat(r.stages, checkpointStages)
		}
		if r.stage == reporting {
			c.answered(j, s.worker)
		}
	}
}

// runOf returns the run that a job's workers should have.
func (c *Coordinator) runOf(j *job) catalog.Run {
	if stored := c.head.Job(j.id); stored != nil {
		return stored.Run
	}
	return j.creating.Run
}
