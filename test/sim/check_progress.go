package sim

import (
	"slices"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/recovery"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// steadyCommits is how many checkpoints in a row, with no restart, show that a job is past a defect.
const steadyCommits = 12

// progress holds a world with a defect to its guarantee: while the good workers have room, every good job
// commits within a bound, and in the end runs steadily.
type progress struct {
	*world
	jobs map[catalog.JobID]*pace
}

// A pace is how one job has been doing.
type pace struct {
	run   catalog.Run
	epoch catalog.Epoch
	// at is when it last committed, or was last excused.
	at      time.Duration
	commits int
}

func newProgress(w *world) progress { return progress{w, map[catalog.JobID]*pace{}} }

// bound is the longest that a good job may go without a commit. A hang costs a checkpoint timeout each
// time that it is met, and one that shows on the wrong worker may need an experiment for each host.
func (p progress) bound() time.Duration {
	switch d := p.defect; {
	case d.step == inSending && !d.tells, d.hangs && d.step != inPrepare:
		return 24 * p.config.CheckpointTimeout
	case d.hangs:
		return 4 * p.config.CheckpointTimeout
	default:
		return 20 * p.config.WorkerTimeout
	}
}

// during watches for a while.
func (p progress) during(d time.Duration) {
	for end := p.now + d; p.now < end && !p.audit.halted(); {
		p.look()
	}
}

// untilSteady watches until every good job has run steadily since the call.
func (p progress) untilSteady() {
	clear(p.jobs)
	for end := p.now + 2*p.bound(); !p.audit.halted(); {
		unsteady := p.look()
		if unsteady == nil {
			p.note("ran past a defect", p.defect.String())
			return
		}
		if p.now >= end {
			p.audit.failf(progresses, "job %s never runs steadily while %v: %s", unsteady.Name, p.defect, unsteady.LastError)
			return
		}
	}
}

// look lets a little time pass, and returns a good job that does not run steadily yet, if there is one.
func (p progress) look() (unsteady *catalog.Job) {
	p.run(p.config.WorkerTimeout / 2)
	c := p.store.catalog
	for w := range c.Workers() {
		if p.defect.job != "" && w.Avoided() && slices.ContainsFunc(w.Avoidance.Jobs, p.isBad) && !w.Avoidance.Unsteady &&
			w.Avoidance.Until.Add(-recovery.ShortestAvoidance).After(dawn.Add(p.afflicted)) {
			p.audit.failf(blameless, "worker %s is avoided for a job that fails everywhere: %s", w.Name, w.Avoidance.Reason)
		}
	}
	for j := range c.Jobs() {
		last := p.jobs[j.ID]
		if last == nil || last.run != j.Run {
			last = &pace{run: j.Run, epoch: j.Committed, at: p.lastCommit(last)}
			p.jobs[j.ID] = last
		}
		if last.epoch != j.Committed {
			last.epoch, last.at, last.commits = j.Committed, p.now, last.commits+1
		}
		switch {
		case last.commits >= steadyCommits && p.now-last.at < p.config.WorkerTimeout:
		case p.now-last.at < p.config.WorkerTimeout && j.State == catalog.Running && !p.isBad(j.ID) && last.commits > 0:
			unsteady = j // it is getting there
		case !p.isOwed(j):
			last.at = p.now
		case p.now-last.at > p.bound():
			p.audit.failf(progresses, "job %s has not committed for %v while %v: %s", j.Name, p.bound(), p.defect, j.LastError)
		default:
			unsteady = j
		}
	}
	return unsteady
}

func (p progress) lastCommit(last *pace) time.Duration {
	if last == nil {
		return p.now
	}
	return last.at
}

// isBad reports whether a job shares a dataflow with the one that fails everywhere.
func (p progress) isBad(id catalog.JobID) bool {
	c := p.store.catalog
	bad := c.JobNamed(p.defect.job)
	return bad != nil && slices.Contains(c.Dataflow(bad.ID), id)
}

// isOwed reports whether a job is good, should be running, and has room without one of the defective workers.
func (p progress) isOwed(j *catalog.Job) bool {
	if j.State != catalog.Running || p.isBad(j.ID) {
		return false
	}
	return slices.ContainsFunc([]string{p.defect.worker, p.defect.peer}, func(name string) bool {
		cluster := p.planOn(p.store.catalog)
		if w := cluster.Catalog.WorkerNamed(name); w != nil {
			lost := *w
			lost.Lost = true
			cluster.Catalog.PutWorker(&lost)
		} else if name == "" && p.defect.job == "" {
			return false
		}
		_, err := recovery.Plan(cluster, cluster.Catalog.Dataflow(j.ID))
		return err == nil
	})
}

// checkAvoidance holds a write that avoids one more worker to the limit of half.
func (a *audit) checkAvoidance(w *write) {
	live, avoided, added := 0, 0, false
	for is := range w.after.Workers() {
		was := w.before.Worker(is.ID)
		added = added || is.Avoided() && (was == nil || !was.Avoided())
		if !is.Lost || w.mentions(is.Name, "worker_lost", "worker_left") > 0 {
			live++
		}
		if is.Avoided() && !is.Lost && w.mentions(is.Name, "worker_returned", "worker_restarted") == 0 {
			avoided++
		}
	}
	for was := range w.before.Workers() {
		if w.after.Worker(was.ID) == nil {
			live++
		}
	}
	if added && 2*avoided > live {
		a.failf(blameless, "%d of %d workers are avoided", avoided, live)
	}
}

// offAvoided returns the cluster with those workers cordoned that a job is, or may still be, kept off.
func (r rest) offAvoided(c *catalog.Catalog, j *catalog.Job) scale.Cluster {
	var avoided []workerslot.WorkerID
	for w := range c.Workers() {
		if recovery.Covers(c, w.Avoidance, []catalog.JobID{j.ID}) {
			avoided = append(avoided, w.ID)
		}
	}
	return recovery.Cordoned(r.planOn(c), avoided)
}
