package control

import (
	"fmt"
	"maps"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/quote"
	"github.com/metad/metad/workerslot"
)

// setBlocked records why a job cannot leave a draining worker, or with nil that nothing is in its way.
func (c *Controller) setBlocked(id catalog.JobID, why error) {
	was := c.blocked[id]
	c.capped.Delete(id)
	if delete(c.blocked, id); why != nil {
		c.blocked[id] = quote.Clip(why.Error())
		c.capped.Insert(id)
	}
	if was != c.blocked[id] {
		c.version++
	}
}

// Version grows whenever a job's reason for staying on a draining worker changes.
func (c *Controller) Version() uint64 { return c.version }

// BlockedDrains gives each draining worker the reason of the first job that cannot leave it.
func (c *Controller) BlockedDrains() map[workerslot.WorkerID]string {
	reasons := map[workerslot.WorkerID]string{}
	for _, id := range slices.Sorted(maps.Keys(c.blocked)) {
		for _, host := range c.flows.Job(id).Hosts() {
			if c.members.IsDraining(host) && reasons[host] == "" {
				reasons[host] = c.blocked[id]
			}
		}
	}
	return reasons
}

// WatchDrain has an event logged when a worker that was asked to drain has no actor left.
func (c *Controller) WatchDrain(id workerslot.WorkerID) {
	if !slices.Contains(c.draining, id) {
		c.draining = append(c.draining, id)
	}
}

// drainEnded logs the end of a worker's drain, and reports whether the worker needs no more watching.
func (c *Controller) drainEnded(id workerslot.WorkerID) bool {
	w := c.journal.Head().Worker(id)
	if w == nil || !w.Drained {
		return true
	}
	if c.journal.ActorsOn(id) > 0 {
		return false
	}
	c.journal.Logf("worker_drained", w.Name, "it hosts nothing, and stays cordoned")
	return true
}

// Leave drains a worker whose process wants to exit.
func (c *Controller) Leave(id workerslot.WorkerID) {
	w := *c.journal.Head().Worker(id)
	if !w.Leaving {
		w.Leaving = true
		c.journal.Head().PutWorker(&w)
		c.journal.Logf("worker_leaving", w.Name, "its process wants to exit")
		c.sweepAfter(drainQuiet)
	}
	c.watchLeaver(&w)
}

func (c *Controller) watchLeaver(w *catalog.Worker) {
	if w.Leaving && !w.Lost && !slices.Contains(c.leavers, w.ID) {
		c.leavers = append(c.leavers, w.ID)
	}
}

// dismiss lets a worker that asked to leave go, once nothing more can be moved off it. It reports
// whether the worker needs no more watching.
func (c *Controller) dismiss(id workerslot.WorkerID) bool {
	w := c.journal.Head().Worker(id)
	if w == nil || !w.Leaving || w.Lost {
		return true
	}
	actors := c.journal.ActorsOn(id)
	if actors > 0 && (!c.sweepAt.IsZero() || len(c.queued) > 0) {
		return false
	}
	jobs := slices.DeleteFunc(c.flows.JobsOn(id), func(j *flow.Job) bool { return !j.Needs(id) })
	left := &metadv1.Dismissal{Reason: metadv1.Dismissal_REASON_LEFT}
	switch {
	case len(jobs) == 0 && actors == 0:
		c.journal.Logf("worker_left", w.Name, "it hosts nothing")
		c.members.Lose(w, left)
	case !c.sweepAt.IsZero() || c.members.Session(id) == nil || slices.ContainsFunc(jobs, c.mayMove):
		return false
	default:
		// It is not marked as lost: if it is only being restarted, its actors need not move at all.
		left.Message = fmt.Sprintf("%d actors could not be moved: %s", actors, c.BlockedDrains()[id])
		c.journal.Logf("worker_left", w.Name, "%s", left.Message)
		c.members.HangUp(id, left)
	}
	return true
}

// mayMove reports whether a job's actors are being moved, or are yet to be reviewed.
func (c *Controller) mayMove(j *flow.Job) bool {
	f := j.Dataflow()
	return f.Changing() || slices.ContainsFunc(f.JobIDs(), func(id catalog.JobID) bool { return c.reviews[id].stage != none || c.changing[id] != nil })
}
