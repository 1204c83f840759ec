package coordinator

import (
	"iter"
	"maps"
	"slices"

	"github.com/tidwall/btree"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// A View is what readers see: all that is stored, and what the leader knows besides. It never changes.
type View struct {
	Catalog *catalog.Catalog

	statuses *btree.Map[catalog.JobID, JobStatus]
	head     *catalog.Catalog
	prepared workerslot.Counts
	waiting  map[workerslot.WorkerID]string
	away     map[workerslot.WorkerID]bool
}

// JobStatus is what is not stored of a job. It is zero while all is well.
type JobStatus struct {
	// Creating is the job as planned, until it runs. The catalog may not have it yet.
	Creating   *catalog.Job
	Recovering bool
	// Error is what keeps the job from running or reading now.
	Error string
	// Holdups are the workers that an overdue barrier waits for.
	Holdups []Holdup
	// Stale lists the sources whose listing has failed or is overdue.
	Stale []catalog.FragmentID
}

// A Holdup is a worker that has not acknowledged an overdue barrier, and the actors that it blames.
type Holdup struct {
	Epoch  catalog.Epoch
	Worker workerslot.WorkerID
	Actors []workerslot.ActorID
}

// Status returns a job's status.
func (v *View) Status(id catalog.JobID) JobStatus {
	status, _ := v.statuses.Get(id)
	return status
}

// Creating yields, in id order, the jobs that are being created and are not in the catalog yet.
func (v *View) Creating() iter.Seq[*catalog.Job] {
	return func(yield func(*catalog.Job) bool) {
		v.statuses.Scan(func(id catalog.JobID, s JobStatus) bool {
			return s.Creating == nil || v.Catalog.Job(id) != nil || yield(s.Creating)
		})
	}
}

// Actors counts a worker's actors, those being prepared included.
func (v *View) Actors(id workerslot.WorkerID) int {
	return max(v.Catalog.Load(id).Actors, v.head.Load(id).Actors+v.prepared[id])
}

// Waiting says why a draining worker still has actors, if something stands in the way.
func (v *View) Waiting(id workerslot.WorkerID) string { return v.waiting[id] }

// Disconnected returns, in order, the workers of a job that have no stream, and are not lost yet.
// No checkpoint or restart of it begins without them.
func (v *View) Disconnected(j *catalog.Job) []workerslot.WorkerID {
	if len(v.away) == 0 || j.State != catalog.Running {
		return nil
	}
	return slices.DeleteFunc(j.Hosts(), func(w workerslot.WorkerID) bool { return !v.away[w] })
}

func (c *Coordinator) awayWorkers() map[workerslot.WorkerID]bool {
	if len(c.sessions) == len(c.members) {
		return nil
	}
	away := map[workerslot.WorkerID]bool{}
	for id, m := range c.members {
		if m.session == nil && !c.isLost(id) {
			away[id] = true
		}
	}
	return away
}

func (c *Coordinator) publish() {
	if c.viewStale {
		c.effects.View = &View{
			Catalog:  c.durable,
			statuses: c.statuses.Copy(),
			head:     c.head.Clone(),
			prepared: maps.Clone(c.prepared),
			waiting:  c.blockedDrains(),
			away:     c.awayWorkers(),
		}
		c.viewStale = false
	}
}

func (c *Coordinator) updateStatus(j *job) {
	f := j.flow
	s := JobStatus{Creating: j.creating, Recovering: f.state == down || f.state == rebuilding}
	if s.Recovering {
		s.Error = f.trouble()
	}
	if r := f.round; r != nil && r.stage == passing && c.dueIn(f, r.since.Add(c.heartbeat())) {
		for w := range j.awaitedWorkers() {
			s.Holdups = append(s.Holdups, Holdup{Epoch: r.epoch, Worker: w, Actors: j.holdups[w]})
		}
	}
	for _, feed := range j.feeds {
		if trouble := c.feedTrouble(f, feed); trouble != "" {
			s.Error, s.Stale = trouble, append(s.Stale, feed.fragment)
		}
	}
	c.setStatus(j.id, s)
}

func (c *Coordinator) setStatus(id catalog.JobID, s JobStatus) {
	if s.Creating != nil || s.Recovering || len(s.Holdups)+len(s.Stale) > 0 {
		c.statuses.Set(id, s)
		c.viewStale = true
	} else if _, had := c.statuses.Delete(id); had {
		c.viewStale = true
	}
}

// blockedDrains gives each draining worker the reason of the first job that cannot leave it.
func (c *Coordinator) blockedDrains() map[workerslot.WorkerID]string {
	waiting := map[workerslot.WorkerID]string{}
	for _, id := range slices.Sorted(maps.Keys(c.settler.blocked)) {
		for _, host := range c.job(id).hosts {
			if w := c.head.Worker(host); w != nil && w.Draining() && waiting[host] == "" {
				waiting[host] = c.settler.blocked[id]
			}
		}
	}
	return waiting
}
