package flow

import (
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/splits"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/workerslot"
)

// Resync brings a worker that has just been welcomed up to date, from the jobs that its Hello listed.
func (s *Set) Resync(session *wire.Session, hosted []*metadv1.HostedJob) {
	w := session.Worker
	reports := make(map[catalog.JobID]*metadv1.HostedJob, len(hosted))
	for _, h := range hosted {
		id := catalog.JobID(h.GetJobId())
		j := s.byID[id]
		if j == nil || !j.belongsOn(w, catalog.Epoch(h.GetEpoch())) || catalog.Run(h.GetRun()) != j.run() {
			if !has(s.stopping[id], w) {
				session.Stop(id)
			}
			continue
		}
		reports[id] = h
		if r, prepared := j.flow.round, h.GetPreparedChangeId(); prepared != 0 && (r == nil || r.changeID != prepared) {
			session.Abort(id, prepared)
		}
	}
	// Taking a report can end a stage and send the next one's orders, so repeat the old ones first.
	jobs := s.JobsOn(w)
	for _, j := range jobs {
		j.repeatOrders(session)
	}
	for _, j := range jobs {
		if r := j.flow.round; r != nil && r.adopting() {
			r.takeReport(j, w, reports[j.id])
		}
	}
}

// belongsOn reports whether a worker that has the job as of an epoch should keep it.
func (j *Job) belongsOn(w workerslot.WorkerID, epoch catalog.Epoch) bool {
	switch {
	case !j.flow.Live() || !has(j.participants, w):
		return false
	case has(j.hosts, w):
		return true
	case j.hasLeft(w):
		return j.awaits(w)
	default: // it is joining, and any other epoch is left from an earlier stay or an earlier leader's change
		return epoch == 0 || epoch == j.flow.round.epoch
	}
}

// repeatOrders sends again all that the worker may have missed of the job.
func (j *Job) repeatOrders(session *wire.Session) {
	f, s := j.flow, j.flow.set
	f.Wake()
	r, stored := f.round, s.journal.Durable().Job(j.id)
	// The confirming stage sends its own Commit, and it always follows the reporting stage.
	commitFollows := r != nil && (r.stage == reporting || r.stage == confirming)
	if f.state == Up && has(j.hosts, session.Worker) && !commitFollows {
		s.sendCommit(session, stored, false)
		splits.SendAll(session, stored)
	}
	if j.awaits(session.Worker) {
		r.order(session, j, stored)
	}
}

// StreamClosed gives up on the listings that were to come on a worker's stream. The orders of a round
// need nothing: Resync repeats them.
func (s *Set) StreamClosed(w workerslot.WorkerID) {
	for _, j := range s.JobsOn(w) {
		if s.feeds.Abandon(j.id, func(lister workerslot.WorkerID) bool { return lister == w }) {
			j.flow.Wake()
		}
	}
}
