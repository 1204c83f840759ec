package avoid

import (
	"maps"
	"slices"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/recovery"
	"github.com/metad/metad/workerslot"
)

// watchEvery is how often a canary is looked at.
const watchEvery = time.Second

// A canary is the one job that has gone back to a worker whose avoidance has expired. The others wait for it.
type canary struct {
	job catalog.JobID
	// run is the job's run that has been on the worker from since on. It is 0 until the job is there.
	run   catalog.Run
	since time.Time
}

// Admit is told that a change is about to give a worker actors of a job.
func (l *List) Admit(id workerslot.WorkerID, job catalog.JobID) {
	head := l.journal.Head()
	if w := head.Worker(id); w != nil && !w.Avoided() && l.canaries[id].job == 0 && recovery.Covers(head, w.Avoidance, []catalog.JobID{job}) {
		l.canaries[id] = canary{job: job}
		l.clock.WakeNow()
	}
}

// Vouch ends the avoidance of a worker early, because a dataflow has run on it after failing elsewhere.
func (l *List) Vouch(id workerslot.WorkerID) {
	if w := l.journal.Head().Worker(id); w != nil && w.Avoided() && !w.Avoidance.Unsteady {
		l.expire(w, "a job has run on it that failed on another worker")
		l.clock.WakeNow()
	}
}

// Run ends what is due to end, and books a step for what is not. It reports whether, since the last call, some
// worker has been opened to more dataflows.
func (l *List) Run() (opened bool) {
	head, now := l.journal.Head(), l.clock.Now()
	l.listed = l.where(func(*catalog.Worker) bool { return true })
	maps.DeleteFunc(l.canaries, func(id workerslot.WorkerID, _ canary) bool {
		over := !slices.Contains(l.listed, id)
		l.opened = l.opened || over
		return over
	})
	maps.DeleteFunc(l.losses, func(_ workerslot.WorkerID, losses recovery.Losses) bool { return losses.Stale(now) })
	for _, id := range l.listed {
		w := head.Worker(id)
		switch left := w.Avoidance.Until.Sub(now); {
		case w.Avoided() && (l.clock.Due(w.Avoidance.Until) || left > 2*recovery.LongestAvoidance): // the latter if an earlier leader's clock was ahead
			l.expire(w, "its time is up, and jobs return to it one at a time")
		case l.canaries[id].job != 0:
			l.watch(w)
			l.clock.Due(now.Add(watchEvery))
		case left <= -recovery.LongestAvoidance:
			l.put(w, nil)
		}
	}
	opened, l.opened = l.opened, false
	return opened
}

func (l *List) expire(w *catalog.Worker, why string) {
	a := *w.Avoidance
	a.Expired, a.Until = true, l.clock.Now().UTC()
	l.put(w, &a)
	l.journal.Logf("worker_cleared", w.Name, "%s", why)
	l.opened = true
}

// watch lets other dataflows onto a worker once its canary has run well there, or has not stayed.
func (l *List) watch(w *catalog.Worker) {
	head, first := l.journal.Head(), l.canaries[w.ID]
	j := head.Job(first.job)
	there := j != nil && j.State == catalog.Running && slices.Contains(j.Hosts(), w.ID)
	switch {
	case !there && l.journal.ActorsOn(w.ID) > head.Load(w.ID).Actors: // it is still on its way
		return
	case there && j.Run != first.run:
		l.canaries[w.ID] = canary{job: j.ID, run: j.Run, since: l.clock.Now()}
		return
	case there && j.CommittedAt.Sub(first.since) < l.proof:
		if l.clock.Since(w.Avoidance.Until) < recovery.LongestAvoidance { // a job that never commits cannot keep the others waiting
			return
		}
	case there:
		a, passed := *w.Avoidance, head.Dataflow(j.ID)
		a.All, a.Jobs = false, slices.DeleteFunc(slices.Clone(a.Jobs), func(id catalog.JobID) bool { return slices.Contains(passed, id) })
		l.put(w, &a)
	}
	delete(l.canaries, w.ID)
	l.opened = true
}
