package sim

import (
	"slices"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// A restartAudit checks that no run ends without a cause. No timeout is a cause in itself, so a message
// that the coordinator forgets to repeat shows as a restart without one.
type restartAudit struct {
	*world
	doomed      map[jobRun]bool
	established map[jobRun]bool
	starters    map[jobRun][]workerslot.WorkerID
	changes     map[uint64]*change
	// latest is each job's change, until a later barrier.
	latest map[catalog.JobID]*change
}

type jobRun struct {
	job catalog.JobID
	run catalog.Run
}

// A change is what the wire has shown of one.
type change struct {
	runs    []jobRun
	workers []string
	// unbuilt has the workers and jobs that have yet to answer their Prepare.
	unbuilt map[workerJob]bool
	epoch   catalog.Epoch
	// stops has the runs that it ends, and spares says that it prepares others to go on.
	stops  []jobRun
	spares bool
}

type workerJob struct {
	worker string
	job    catalog.JobID
}

// switching reports whether the change's barrier may have begun.
func (c *change) switching() bool {
	for _, unbuilt := range c.unbuilt {
		if unbuilt && c.epoch == 0 {
			return false
		}
	}
	return true
}

func newRestartAudit(w *world) *restartAudit {
	return &restartAudit{
		world: w, doomed: map[jobRun]bool{}, established: map[jobRun]bool{}, starters: map[jobRun][]workerslot.WorkerID{},
		changes: map[uint64]*change{}, latest: map[catalog.JobID]*change{},
	}
}

func (a *restartAudit) doom(job catalog.JobID, run catalog.Run) { a.doomed[jobRun{job, run}] = true }

func (a *restartAudit) doomAll(runs []jobRun) {
	for _, run := range runs {
		a.doomed[run] = true
	}
}

// establish says that a run has begun on all its workers. Until then, it has nothing to lose.
func (a *restartAudit) establish(job catalog.JobID, run catalog.Run) {
	a.established[jobRun{job, run}] = true
}

func (a *restartAudit) started(r *run) {
	key := jobRun{r.job, catalog.Run(r.id.Number)}
	a.starters[key] = append(a.starters[key], r.id.Worker)
	if j := a.store.catalog.Job(r.job); j != nil && j.Run == key.run && len(a.starters[key]) == len(j.Hosts()) {
		a.establish(key.job, key.run)
	}
}

func (a *restartAudit) notePrepare(s *stream, p *metadv1.Prepare) {
	c, run := a.changes[p.GetChangeId()], jobRun{catalog.JobID(p.GetJobId()), catalog.Run(p.GetRun())}
	if c == nil {
		c = &change{unbuilt: map[workerJob]bool{}}
		a.changes[p.GetChangeId()] = c
	}
	claim(c.unbuilt, workerJob{s.process.name, run.job}, true)
	c.runs, c.workers = include(c.runs, run), include(c.workers, s.process.name)
	if p.GetStop() {
		c.stops = include(c.stops, run)
	} else {
		c.spares = true
	}
	if s.to == a.leader {
		a.latest[run.job] = c
	}
}

func (a *restartAudit) notePrepared(from *process, p *metadv1.Prepared) {
	if c := a.changes[p.GetChangeId()]; c != nil && p.GetError() == "" {
		c.unbuilt[workerJob{from.name, catalog.JobID(p.GetJobId())}] = false
	}
}

func (a *restartAudit) noteBarrier(l *leader, b *metadv1.Barrier) {
	c := a.changes[b.GetChangeId()]
	for _, id := range b.GetJobIds() {
		if j := l.durable.Job(catalog.JobID(id)); c != nil && j != nil {
			c.runs = include(c.runs, jobRun{j.ID, j.Run})
		}
		if l == a.leader {
			a.latest[catalog.JobID(id)] = c
		}
	}
	if c == nil {
		return
	}
	// A change that stops all its jobs is meant to end their runs. A deposed leader's cannot commit.
	if c.epoch = catalog.Epoch(b.GetEpoch()); !c.spares || l != a.leader {
		a.doomAll(c.runs)
	}
}

// elected dooms the changes that a new leader finds in mid-barrier.
func (a *restartAudit) elected() {
	running := func(r jobRun) bool {
		j := a.store.catalog.Job(r.job)
		return j != nil && j.State == catalog.Running && j.Run == r.run
	}
	for j := range a.store.catalog.Jobs() {
		if c := a.latest[j.ID]; c != nil && (c.epoch > j.Committed || c.epoch != 0 && slices.ContainsFunc(c.stops, running)) {
			a.note("election in mid-change", j.Name)
			a.doomAll(c.runs)
		}
	}
	clear(a.latest)
}

// checkLosses dooms what ran on the workers that a write loses, which must have been silent.
func (a *restartAudit) checkLosses(w *write) {
	for _, e := range w.events {
		if e.Kind == "worker_lost" && !w.by.hearing.wasSilent(e.Subject, e.Time.Sub(dawn), a.config.WorkerTimeout) {
			a.audit.failf(localFailure, "worker %s is lost, but was not silent for its timeout", e.Subject)
		}
		worker := w.before.WorkerNamed(e.Subject)
		if worker == nil || e.Kind != "worker_lost" && e.Kind != "worker_restarted" {
			continue
		}
		for j := range w.before.Jobs() {
			if c := a.latest[j.ID]; slices.Contains(j.Hosts(), worker.ID) || c != nil && c.switching() && slices.Contains(c.workers, worker.Name) {
				a.doom(j.ID, j.Run)
			}
		}
	}
	for _, r := range w.applied {
		forced, _ := r.request.(interface{ GetForce() bool })
		if _, restart := r.request.(*metadv1.RestartJobRequest); restart || forced != nil && forced.GetForce() {
			for _, named := range r.outcome.GetJobs() {
				if j := w.before.Job(catalog.JobID(named.GetId())); j != nil {
					a.doom(j.ID, j.Run)
				}
			}
		}
	}
}

func (a *restartAudit) checkRestart(w *write, was, is *catalog.Job) {
	switch {
	case is.Run < was.Run:
		a.audit.failf(neverReused, "job %s goes back from run %d to %d", is.Name, was.Run, is.Run)
	case is.Run > was.Run && !a.hasCause(w, was):
		a.audit.failf(localFailure, "run %d of job %s is ended, and nothing has hit its dataflow (%s)", was.Run, is.Name, is.LastError)
	}
}

// hasCause looks for a doomed run in a job's dataflow, and in those that switch at one barrier with it.
func (a *restartAudit) hasCause(w *write, j *catalog.Job) bool {
	bound := []jobRun{{j.ID, j.Run}}
	for i := 0; i < len(bound); i++ {
		run, stored := bound[i], w.before.Job(bound[i].job)
		if a.doomed[run] || a.rollingBack(w, run.job) || stored != nil && stored.Run == run.run && !a.established[run] {
			return true
		}
		if stored != nil {
			for _, id := range w.before.Dataflow(run.job) {
				bound = include(bound, jobRun{id, w.before.Job(id).Run})
			}
		} else if slices.ContainsFunc(w.applied, func(r applied) bool { return r.actsOn(run.job) && r.kind() != "CreateJobRequest" }) {
			return true // created and stopped in one write
		}
		if c := a.latest[run.job]; c != nil && c.switching() {
			bound = include(bound, c.runs...)
		}
	}
	return false
}

// rollingBack reports whether a rollback that is under way, or is in this write, may have stopped a job.
func (a *restartAudit) rollingBack(w *write, id catalog.JobID) bool {
	return slices.ContainsFunc(a.calls, func(c *call) bool {
		request, is := c.request.(*metadv1.RollbackJobRequest)
		if !is || request.GetDryRun() || c.done && c.refused || w.before.Receipt(c.id) != nil {
			return false
		}
		has := func(s *catalog.Savepoint) bool { return s != nil && s.Job(id) != nil }
		return has(w.before.Savepoint(request.GetSavepoint())) || has(w.after.Savepoint(request.GetSavepoint()))
	})
}

func include[T comparable](set []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(set, item) {
			set = append(set, item)
		}
	}
	return set
}

// hearing is when a leader has heard from each worker.
type hearing struct {
	since time.Duration
	last  map[string]time.Duration
	// broke is when each worker last broke a silence of a whole timeout.
	broke map[string]time.Duration
}

func newHearing(now time.Duration) hearing {
	return hearing{since: now, last: map[string]time.Duration{}, broke: map[string]time.Duration{}}
}

func (h hearing) hear(worker string, now, timeout time.Duration) {
	if now-max(h.since, h.last[worker]) >= timeout {
		h.broke[worker] = now
	}
	h.last[worker] = now
}

func (h hearing) wasSilent(worker string, at, timeout time.Duration) bool {
	return h.broke[worker] >= at || at-max(h.since, h.last[worker]) >= timeout
}
