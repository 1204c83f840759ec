package coordinator

import (
	"fmt"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// maxBlamed bounds the actors that one worker can name as holding up one job.
const maxBlamed = 64

// receive takes a worker's report. Whatever no round is waiting for is late or repeated, and ignored.
func (c *Coordinator) receive(id SessionID, report *metadv1.Report) {
	s := c.sessions[id]
	if s == nil || c.waiting(s.worker) {
		return
	}
	w := s.worker
	c.members[w].heard = c.now
	for _, failure := range report.GetFailures() {
		c.onFailure(w, failure)
	}
	for _, confirmation := range report.GetConfirmations() {
		c.onConfirmation(w, confirmation)
	}
	for _, prepared := range report.GetPrepared() {
		c.onPrepared(w, prepared)
	}
	for _, ack := range report.GetAcks() {
		c.onAck(w, ack)
	}
	for _, listing := range report.GetListings() {
		c.onListing(w, listing)
	}
	for _, id := range report.GetHungryJobIds() {
		c.onHunger(w, catalog.JobID(id))
	}
	for _, holdup := range report.GetHoldups() {
		c.onHoldup(w, holdup)
	}
	c.onForgotten(w, report.GetForgottenFragmentIds())
	if report.GetLeaving() {
		c.onLeaving(w)
	}
}

// awaiting returns a job and its round, if that waits for this worker; otherwise nil and nil.
func (c *Coordinator) awaiting(w workerslot.WorkerID, id uint32) (*job, *round) {
	if j := c.job(catalog.JobID(id)); j != nil && j.awaits(w) {
		return j, j.flow.round
	}
	return nil, nil
}

func (c *Coordinator) onFailure(w workerslot.WorkerID, failure *metadv1.Failure) {
	j := c.job(catalog.JobID(failure.GetJobId()))
	if j == nil || !has(j.crew, w) || catalog.Run(failure.GetRun()) != c.runOf(j) {
		return
	}
	who := "failed"
	if actor := failure.GetActorId(); actor != 0 {
		who = fmt.Sprintf("actor %d failed", actor)
	}
	c.failAt(j, w, fault{kind: JobFailed, cause: clip(fmt.Sprintf("%s on worker %s: %s", who, c.workerName(w), c.quote(j, w, failure.GetError()))), own: true})
}

func (c *Coordinator) onConfirmation(w workerslot.WorkerID, confirmation *metadv1.Confirmation) {
	for _, id := range confirmation.GetJobIds() {
		j, r := c.awaiting(w, id)
		if j != nil && (r.stage == confirming || r.stage == starting) &&
			catalog.Epoch(confirmation.GetEpoch()) == c.durable.Job(j.id).Committed {
			c.answered(j, w)
		}
	}
}

func (c *Coordinator) onPrepared(w workerslot.WorkerID, prepared *metadv1.Prepared) {
	j, r := c.awaiting(w, prepared.GetJobId())
	if j == nil || r.stage != preparing || prepared.GetChangeId() != r.changeID {
		return
	}
	if prepared.GetError() == "" {
		c.answered(j, w)
		return
	}
	cause := clip(fmt.Sprintf("worker %s cannot run job %s: %s", c.workerName(w), j.prepares[w].GetJobName(), c.quote(j, w, prepared.GetError())))
	if r.reversible() {
		c.abandon(r, catalog.Refuse(catalog.ErrForbidden, "nothing has changed; mend the job or that worker, then try again", "%s", cause))
	} else {
		c.fail(j.flow, fault{kind: JobFailed, cause: cause, own: true})
	}
}

func (c *Coordinator) onAck(w workerslot.WorkerID, ack *metadv1.Ack) {
	epoch := catalog.Epoch(ack.GetEpoch())
	for _, finished := range ack.GetFinishedSplits() {
		if stored := c.head.JobOf(catalog.FragmentID(finished.GetFragmentId())); stored != nil {
			if _, r := c.awaiting(w, uint32(stored.ID)); r.passes(epoch) {
				r.noteFinished(stored.Fragment(catalog.FragmentID(finished.GetFragmentId())), w, finished.GetIds())
			}
		}
	}
	for _, id := range ack.GetJobIds() {
		if j := c.job(catalog.JobID(id)); j != nil && j.flow.round.passes(epoch) {
			c.answered(j, w)
		}
	}
}

func (c *Coordinator) onHunger(w workerslot.WorkerID, id catalog.JobID) {
	if j := c.job(id); j != nil && has(j.hosts, w) {
		j.flow.checkpointAt = c.now
		c.stir(j.flow)
	}
}

func (c *Coordinator) onHoldup(w workerslot.WorkerID, holdup *metadv1.Holdup) {
	j, r := c.awaiting(w, holdup.GetJobId())
	if !r.passes(catalog.Epoch(holdup.GetEpoch())) {
		return
	}
	if j.holdups == nil {
		j.holdups = map[workerslot.WorkerID][]workerslot.ActorID{}
	}
	actors := holdup.GetActorIds()
	j.holdups[w] = convert[workerslot.ActorID](actors[:min(len(actors), maxBlamed)])
	c.stir(j.flow)
}
