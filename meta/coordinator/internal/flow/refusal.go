package flow

import (
	"slices"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/internal/retry"
	"github.com/metad/metad/meta/coordinator/internal/clock"
	"github.com/metad/metad/recovery"
	"github.com/metad/metad/workerslot"
)

// leastPatience is the shortest time that an unasked change waits for the workers that it brings in.
const leastPatience = 5 * time.Second

// A Refusal ends a change that some workers stood in the way of. It might succeed without them.
type Refusal struct {
	error
	Suspects []workerslot.WorkerID
	Reason   string
}

// Unwrap returns what to tell the caller if the change is not tried again.
func (r *Refusal) Unwrap() error { return r.error }

// refusals are the errors that a round's Prepares have been answered with. The round waits a moment for
// the other answers, since who else refuses tells a bad job from a bad worker, and one end of a link from the other.
type refusals struct {
	// job and why are of the first, which came at since.
	job   *Job
	why   fault
	since time.Time
	from  []workerslot.WorkerID
}

// refused takes a worker's refusal to prepare a job.
func (r *round) refused(j *Job, w workerslot.WorkerID, why fault) {
	all := &r.refusals
	if all.job == nil {
		*all = refusals{job: j, why: why, since: r.set.clock.Now()}
		j.flow.Wake()
	} else if !slices.Contains(all.from, w) {
		e := &all.why.evidence
		e.Named, e.Blamed, e.Links = append(e.Named, why.evidence.Named...), append(e.Blamed, why.evidence.Blamed...), append(e.Links, why.evidence.Links...)
	}
	if !slices.Contains(all.from, w) {
		all.from = append(all.from, w)
	}
	r.answered(j, w)
}

// endRefused ends a round that has refusals, once all have answered or the wait for them is over.
func (r *round) endRefused() {
	why := r.refusals.why
	if named := len(why.evidence.Named); named > 1 && named == len(r.preparers()) {
		why.evidence.Named = nil // what all refuse is the job's fault
	}
	r.giveUp(r.refusals.job, why, "nothing has changed; mend the job or that worker, then try again")
}

// preparers returns the workers that the round has sent a Prepare.
func (r *round) preparers() (workers []workerslot.WorkerID) {
	for _, j := range r.jobs {
		if j.prepares != nil {
			workers = append(workers, j.participants...)
		}
	}
	slices.Sort(workers)
	return slices.Compact(workers)
}

// lateWorkers returns those that the round waits for, in id order.
func (r *round) lateWorkers() (late []workerslot.WorkerID) {
	for _, j := range r.jobs {
		late = slices.AppendSeq(late, j.awaitedWorkers())
	}
	slices.Sort(late)
	return slices.Compact(late)
}

// lateEvidence returns what a timeout says of workers, given the job and the worker that it is put down to.
func (r *round) lateEvidence(j *Job, w workerslot.WorkerID) recovery.Evidence {
	switch late := r.lateWorkers(); {
	case j.holdups[w].explained():
		return recovery.Evidence{Named: []workerslot.WorkerID{w}}
	case r.stage == preparing && len(late) < len(r.preparers()): // in this stage no worker waits for another
		return recovery.Evidence{Blamed: late}
	default:
		return recovery.Evidence{Named: late}
	}
}

// prepareLimit returns how long the round may prepare. Checkpoints wait meanwhile, so a change that nobody
// asked for gives up sooner on workers that it is only bringing in. Each time that it has, they get twice as
// long, in case they are merely slow.
func (r *round) prepareLimit(timer *clock.Timer) time.Duration {
	limit := min(r.set.timeout, prepareTimeout)
	if ch, is := r.op.(*change); !is || ch.owner.Asked() {
		return limit
	}
	patience := max(leastPatience, r.set.avoid.Proof())
	for _, f := range r.flows {
		patience = max(patience, 2*f.preparedIn)
	}
	if !timer.Due(r.since.Add(min(patience, limit))) {
		return limit
	}
	strikes, joiners := 0, r.joiners()
	for _, w := range r.lateWorkers() {
		if strikes = max(strikes, r.set.avoid.Strikes(w)); !has(joiners, w) {
			return limit
		}
	}
	return retry.Pause(strikes+1, patience, limit)
}

// giveUp ends a round that workers have refused, or kept waiting for too long.
func (r *round) giveUp(j *Job, why fault, hint string) {
	if !r.reversible() {
		j.flow.fail(why)
		return
	}
	err := catalog.Refuse(catalog.ErrForbidden, hint, "%s", why.cause)
	ch, isChange := r.op.(*change)
	if !isChange {
		r.abort(err)
		return
	}
	f, scene := j.flow, r.set.sceneOf(r.jobs)
	var suspects []workerslot.WorkerID
	if f.inquiry, suspects = f.inquiry.Refused(scene, why.evidence); len(suspects) == 0 && len(scene.Hosts) == 0 {
		suspects = why.evidence.Named // a new job has no past, so it gets its second try now
	}
	hosts := slices.DeleteFunc(slices.Clone(suspects), func(w workerslot.WorkerID) bool { return !has(scene.Hosts, w) })
	draining := slices.ContainsFunc(scene.Hosts, r.set.members.IsDraining)
	avoided := func(w workerslot.WorkerID) bool { return slices.Contains(r.set.avoid.Avoided(f.JobIDs()), w) }
	switch unasked := !ch.owner.Asked(); {
	case j.creating != nil:
	case len(hosts) == 0 && unasked && draining && slices.ContainsFunc(suspects, avoided):
		f.pause("its changes fail on " + r.set.names(suspects)) // they were the drain's last resort, and each try holds up checkpoints
	case len(hosts) == 0:
		f.avoid(suspects, recovery.Finding{Reason: why.cause}) // the dataflow runs without them, so that is the experiment
	case unasked && f.pauses > 0 && draining:
		f.fail(why) // a drain must get through, and only a restart takes the dataflow off a host that blocks all changes
		return
	case unasked:
		f.pause("its changes fail on " + r.set.names(hosts))
	}
	if len(suspects) > 0 {
		err = &Refusal{err, suspects, why.cause}
	}
	r.abort(err)
}

// Avoid has a job's dataflow keep off the suspects of a refusal, now that the change has succeeded without them.
func (j *Job) Avoid(r *Refusal) {
	hosts := j.flow.set.sceneOf(j.flow.jobs).Hosts
	guilty := slices.DeleteFunc(slices.Clone(r.Suspects), func(w workerslot.WorkerID) bool { return has(hosts, w) })
	j.flow.avoid(guilty, recovery.Finding{Reason: r.Reason})
}

// CopyFailed has a job's dataflow keep off a worker that cannot copy its state, unless it runs there.
// It reports whether that is new, so that planning again may help.
func (j *Job) CopyFailed(w workerslot.WorkerID, cause string) bool {
	f, avoid := j.flow, j.flow.set.avoid
	if has(f.set.sceneOf(f.jobs).Hosts, w) || slices.Contains(avoid.Avoided(f.JobIDs()), w) {
		return false
	}
	f.avoid([]workerslot.WorkerID{w}, recovery.Finding{Reason: cause})
	return slices.Contains(avoid.Avoided(f.JobIDs()), w)
}

// notePrepared remembers how long the round's dataflows took to prepare, if every worker had to build them.
func (r *round) notePrepared() {
	_, rebuilt := r.op.(rebuild)
	for _, j := range r.jobs {
		if rebuilt || j.creating != nil {
			j.flow.preparedIn = r.set.clock.Since(r.since)
		}
	}
}
