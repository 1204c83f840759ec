package flow

import (
	"fmt"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/clock"
	"github.com/metad/metad/meta/coordinator/internal/tally"
	"github.com/metad/metad/recovery"
	"github.com/metad/metad/workerslot"
)

// prepareTimeout bounds a stage that holds up checkpoints but is harmless to give up.
const prepareTimeout = 30 * time.Second

// WorkerLost fails all that depended on a worker that has been silent too long.
func (s *Set) WorkerLost(w *catalog.Worker) {
	s.evict(w.ID, fault{kind: tally.WorkerLost, cause: fmt.Sprintf("worker %s was lost", w.Name)})
}

// WorkerRestarted fails all that depended on a worker's last process.
func (s *Set) WorkerRestarted(w *catalog.Worker) {
	crashed := recovery.Evidence{Crashed: []workerslot.WorkerID{w.ID}}
	s.evict(w.ID, fault{kind: tally.WorkerRestarted, cause: fmt.Sprintf("worker %s restarted", w.Name), evidence: crashed})
}

func (s *Set) evict(w workerslot.WorkerID, why fault) {
	for _, j := range s.JobsOn(w) {
		if s.byID[j.id] == j && has(j.participants, w) { // an earlier failure may have taken care of it
			j.flow.Wake()
			j.failOn(w, why)
		}
	}
}

// Force takes the job's dataflow down at once, with no last checkpoint. A change that also holds
// other dataflows may go on, and keep this one busy.
func (j *Job) Force(cause string) {
	why := fault{kind: tally.Forced, cause: cause}
	if r := j.flow.round; r != nil && r.isTrial() {
		r.abort(interrupted(why))
	}
	j.flow.fail(why)
}

// failOn handles the job's failure on one of its participants.
func (j *Job) failOn(w workerslot.WorkerID, why fault) {
	switch r := j.flow.round; {
	case r != nil && r.reversible() && (!has(j.hosts, w) || r.isTrial()):
		r.abort(interrupted(why)) // the worker ran nothing of the job yet
	case j.hasLeft(w):
		if s := r.set.members.Session(w); s != nil {
			s.Stop(j.id)
		}
		r.answered(j, w) // the workers that stay publish its share
	default:
		// A new job has no state to load, so its failure is likelier to come from its first records.
		why.refusesChange = why.own && j.awaits(w) && j.creating == nil
		j.flow.fail(why)
	}
}

// fail stops the dataflow, which will be rebuilt from its committed epoch. A change that has sent
// its barrier takes all its dataflows along, as some of their actors may have switched to it.
func (f *Dataflow) fail(why fault) {
	if !f.Live() {
		return
	}
	f.inquire(why)
	r, failed := f.round, []*Dataflow{f}
	if r != nil && !r.reversible() {
		failed = r.flows
	}
	for _, f := range failed {
		if f.Live() {
			f.takeDown(why)
		}
	}
	if r != nil {
		if ch, is := r.op.(*change); is {
			ch.fault = why
		}
		r.abort(interrupted(why))
	}
}

func interrupted(why fault) error {
	return catalog.Refuse(catalog.ErrRetry, "nothing has changed; try again", "the change was interrupted: %s", why.cause)
}

// takeDown gives the dataflow a new run, and stops its actors once that is stored. So no leader can
// mistake a worker that missed the Stop for one that is up to date, and a deposed leader stops nothing.
func (f *Dataflow) takeDown(why fault) {
	s := f.set
	own := f.stop(why, s.clock.Now())
	if why.kind != "" {
		s.tally.Faults = append(s.tally.Faults, why.kind)
	}
	for _, j := range f.jobs {
		if stored := s.head.Job(j.id); stored != nil {
			next := *stored
			next.Run++
			s.head.PutJob(&next)
		}
		// If a Stop is waiting already, nothing has been built since, so that one will do.
		if _, waiting := s.stopping[j.id]; !waiting {
			s.stopping[j.id] = j.participants
			if stop := (stopOrder{s, j.id}); !s.journal.Defer(stop) {
				stop.Resume()
			}
		}
		s.feeds.Reset(j.id)
		if own { // otherwise the next start may well succeed
			j.endStart(why.cause)
		}
	}
	f.Wake()
}

// A stopOrder waits for a job's new run to be stored.
type stopOrder struct {
	set *Set
	job catalog.JobID
}

func (stopOrder) AwaitsWrite() {}

func (o stopOrder) Resume() {
	for s := range o.set.sessionsOf(o.set.stopping[o.job]) {
		s.Stop(o.job)
	}
	delete(o.set.stopping, o.job)
}

// checkDeadline gives up on a stage that workers have not answered in time.
func (r *round) checkDeadline(timer *clock.Timer) {
	if r.refusals.job != nil {
		if timer.Due(r.refusals.since.Add(r.set.members.Moment())) {
			r.endRefused()
		}
		return
	}
	timeout := r.set.timeout
	if r.stage == preparing {
		timeout = r.prepareLimit(timer)
	}
	// Reports need no deadline, since a worker that does not attach is lost soon enough.
	if r.awaited == 0 || r.stage == reporting || !timer.Due(r.since.Add(timeout)) {
		return
	}
	j, w := r.straggler()
	cause := fmt.Sprintf("the %v timed out after %v on worker %s", r.stage, timeout, r.set.members.Name(w))
	if actors := j.holdups[w].Actors; len(actors) > 0 {
		cause += fmt.Sprintf(", held up by actors %v", actors)
	}
	if reason := j.holdups[w].Reason; reason != "" {
		cause += ": " + reason
	}
	if r.stage == confirming || r.stage == starting {
		cause += ": if its state takes longer than that to load, raise --checkpoint-timeout"
	}
	why := fault{kind: tally.TimedOut, cause: cause, own: true, refusesChange: true, evidence: r.lateEvidence(j, w)}
	r.giveUp(j, why, "look at that worker's log, then try again")
}

// straggler returns a job and a worker that the round waits for. It prefers a worker that has named
// a busy actor or a reason, since the others may only be waiting for that one.
func (r *round) straggler() (job *Job, on workerslot.WorkerID) {
	for _, j := range r.jobs {
		for w := range j.awaitedWorkers() {
			if job == nil || (!job.holdups[on].explained() && j.holdups[w].explained()) {
				job, on = j, w
			}
		}
	}
	return job, on
}
