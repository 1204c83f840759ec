package flow

import (
	"fmt"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/quote"
	"github.com/metad/metad/meta/coordinator/internal/tally"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/workerslot"
)

// maxHoldupActors bounds the actors that one worker can name as holding up one job.
const maxHoldupActors = 64

// Receive takes what a worker reports of its jobs. Whatever no round is waiting for is late or
// repeated, and is ignored.
func (s *Set) Receive(w workerslot.WorkerID, report *metadv1.Report) {
	from := reporter{s, w}
	for _, failure := range report.GetFailures() {
		from.failed(failure)
	}
	for _, confirmation := range report.GetConfirmations() {
		from.confirmed(confirmation)
	}
	for _, prepared := range report.GetPrepared() {
		from.prepared(prepared)
	}
	for _, ack := range report.GetAcks() {
		from.acknowledged(ack)
	}
	for _, listing := range report.GetListings() {
		if j := s.byID[s.feeds.Receive(w, listing)]; j != nil {
			j.flow.Wake()
		}
	}
	for _, id := range report.GetHungryJobIds() {
		from.wantsCheckpoint(catalog.JobID(id))
	}
	for _, holdup := range report.GetHoldups() {
		from.heldUp(holdup)
	}
}

// A reporter is the worker whose report is being read.
type reporter struct {
	set    *Set
	worker workerslot.WorkerID
}

// awaitedBy returns a job and its round, if that waits for this worker; otherwise nil and nil.
func (from reporter) awaitedBy(id uint32) (*Job, *round) {
	if j := from.set.byID[catalog.JobID(id)]; j != nil && j.awaits(from.worker) {
		return j, j.flow.round
	}
	return nil, nil
}

func (from reporter) name() string { return from.set.members.Name(from.worker) }

func (from reporter) failed(failure *metadv1.Failure) {
	j := from.set.byID[catalog.JobID(failure.GetJobId())]
	if j == nil || !has(j.participants, from.worker) || catalog.Run(failure.GetRun()) != j.run() {
		return
	}
	what := "failed"
	if actor := failure.GetActorId(); actor != 0 {
		what = fmt.Sprintf("actor %d failed", actor)
	}
	cause := quote.Clip(fmt.Sprintf("%s on worker %s: %s", what, from.name(), j.quote(from.worker, failure.GetError())))
	j.failOn(from.worker, fault{kind: tally.JobFailed, cause: cause, own: true, evidence: evidenceOf(from.worker, failure.GetBlame())})
}

func (from reporter) confirmed(confirmation *metadv1.Confirmation) {
	for _, id := range confirmation.GetJobIds() {
		if j, r := from.awaitedBy(id); r.confirms(j, catalog.Epoch(confirmation.GetEpoch())) {
			r.answered(j, from.worker)
		}
	}
}

func (from reporter) prepared(prepared *metadv1.Prepared) {
	j, r := from.awaitedBy(prepared.GetJobId())
	if j == nil || r.stage != preparing || prepared.GetChangeId() != r.changeID {
		return
	}
	if prepared = r.checkOrigins(j, from.set.members.Session(from.worker), prepared); prepared.GetError() == "" {
		r.answered(j, from.worker)
		return
	}
	cause := quote.Clip(fmt.Sprintf("worker %s cannot run job %s: %s",
		from.name(), j.prepares[from.worker].GetJobName(), j.quote(from.worker, prepared.GetError())))
	r.refused(j, from.worker, fault{kind: tally.JobFailed, cause: cause, own: true, evidence: evidenceOf(from.worker, prepared.GetBlame())})
}

func (from reporter) acknowledged(ack *metadv1.Ack) {
	epoch := catalog.Epoch(ack.GetEpoch())
	for _, finished := range ack.GetFinishedSplits() {
		id := catalog.FragmentID(finished.GetFragmentId())
		if stored := from.set.head.JobOf(id); stored != nil {
			if _, r := from.awaitedBy(uint32(stored.ID)); r.passes(epoch) {
				r.finished.Add(stored.Fragment(id), from.worker, finished.GetIds())
			}
		}
	}
	sizes := ack.GetSavedBytes()
	for i, id := range ack.GetJobIds() {
		j, r := from.awaitedBy(id)
		if !r.passes(epoch) {
			continue
		}
		saved := int64(tally.UnknownBytes)
		if len(sizes) == len(ack.GetJobIds()) {
			saved = sizes[i]
		}
		j.acks.add(r, from.worker, saved)
		if r.answered(j, from.worker); r.stage == committing {
			r.tallyWhenDurable()
		}
	}
}

func (from reporter) wantsCheckpoint(id catalog.JobID) {
	if j := from.set.byID[id]; j != nil && has(j.hosts, from.worker) {
		j.flow.checkpointAt = from.set.clock.Now()
		j.flow.Wake()
	}
}

func (from reporter) heldUp(holdup *metadv1.Holdup) {
	j, r := from.awaitedBy(holdup.GetJobId())
	if epoch := catalog.Epoch(holdup.GetEpoch()); !r.passes(epoch) && !r.confirms(j, epoch) {
		return
	}
	if j.holdups == nil {
		j.holdups = map[workerslot.WorkerID]Holdup{}
	}
	actors := holdup.GetActorIds()
	j.holdups[from.worker] = Holdup{
		Actors: wire.Convert[workerslot.ActorID](actors[:min(len(actors), maxHoldupActors)]), Reason: j.quote(from.worker, holdup.GetReason()),
	}
	j.flow.Wake()
}
