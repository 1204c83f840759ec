package members

import (
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/wire"
)

const (
	// forgetAfter is how long a lost worker that hosts nothing stays listed.
	forgetAfter = 10 * time.Minute
	// ephemeralLabel, set to true, marks a worker that is not expected back, such as a pod.
	ephemeralLabel = "metad.ephemeral"
)

// Heard records that a stream has carried a report, and returns its session. It returns nil if the
// stream has ended or is not welcomed yet: the report must then be ignored.
func (r *Registry) Heard(id wire.SessionID) *wire.Session {
	s := r.sessions[id]
	if s == nil || r.awaitsWelcome(s.Worker) {
		return nil
	}
	r.hear(s.Worker)
	return s
}

// ExcuseGap is called with the time of a step, before the clock is advanced. Steps are at most a
// heartbeat apart, so a much longer gap means that the leader was frozen. The workers' silence was
// then not their fault, and each gets a full timeout again.
func (r *Registry) ExcuseGap(now time.Time) {
	if now.Sub(r.clock.Now()) > r.timeout/2 {
		for _, m := range r.members {
			m.heard = now
		}
	}
}

// Overdue returns the workers that have been silent for the timeout, and the lost ones that have
// hosted nothing for so long that they need not be listed.
func (r *Registry) Overdue() (silent, obsolete []*catalog.Worker) {
	for w := range r.journal.Head().Workers() {
		m := r.members[w.ID]
		if !w.Lost && !r.awaitsWelcome(w.ID) && r.clock.Due(m.heard.Add(r.timeout)) {
			silent = append(silent, w)
		} else if w.Lost && r.obsolete(w, r.clock.Since(m.heard)) && r.journal.ActorsOn(w.ID) == 0 {
			obsolete = append(obsolete, w)
		}
	}
	return silent, obsolete
}

// obsolete reports whether a worker that has been gone for so long need not be listed. A cordoned one stays,
// so that it is still cordoned when it returns.
func (r *Registry) obsolete(w *catalog.Worker, gone time.Duration) bool {
	if w.Labels[ephemeralLabel] != "true" {
		return !w.Cordoned && gone >= forgetAfter
	}
	return gone >= forgetAfter || w.Left && gone >= r.timeout
}

// TimeOut loses a worker that has been silent.
func (r *Registry) TimeOut(w *catalog.Worker) {
	r.journal.Logf("worker_lost", w.Name, "silent for %v", r.timeout)
	r.Lose(w, nil)
}

// Lose marks a worker as lost, and ends its stream. With a dismissal, the worker has left.
func (r *Registry) Lose(w *catalog.Worker, dismissal *metadv1.Dismissal) {
	lost := *w
	lost.Lost, lost.Left = true, dismissal != nil
	r.journal.Head().PutWorker(&lost)
	r.HangUp(w.ID, dismissal)
}

// Expire forgets a worker that is obsolete.
func (r *Registry) Expire(w *catalog.Worker) {
	r.journal.Logf("worker_forgotten", w.Name, "gone for %v, and hosts nothing", r.clock.Since(r.members[w.ID].heard).Round(time.Second))
	r.Remove(w, nil)
}

// Remove deletes a worker that hosts nothing, and ends its stream.
func (r *Registry) Remove(w *catalog.Worker, dismissal *metadv1.Dismissal) {
	r.HangUp(w.ID, dismissal)
	delete(r.members, w.ID)
	r.journal.SetLacksOrigin(w.ID, false)
	r.outbox.Withdraw(w.ID)
	r.journal.Head().DeleteWorker(w.ID)
}
