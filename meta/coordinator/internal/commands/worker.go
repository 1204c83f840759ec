package commands

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/requests"
)

// findWorkers resolves names and ids, and returns each worker once.
func (c *Commands) findWorkers(refs []string) ([]*catalog.Worker, error) {
	if len(refs) == 0 {
		return nil, catalog.Refuse(catalog.ErrInvalid, "see the workers with: metad worker list", "the request names no worker")
	}
	var workers []*catalog.Worker
	seen := map[*catalog.Worker]bool{}
	for _, ref := range refs {
		w, err := c.head().FindWorker(ref)
		if err != nil {
			return nil, err
		}
		if !seen[w] {
			workers, seen[w] = append(workers, w), true
		}
	}
	return workers, nil
}

// markWorkers cordons, drains or uncordons workers. The controller then moves the actors.
func (c *Commands) markWorkers(t *requests.Task, refs []string, event string, mark func(*catalog.Worker)) error {
	workers, err := c.findWorkers(refs)
	if err != nil {
		return err
	}
	for _, w := range workers {
		next := *w
		if mark(&next); next.Cordoned != w.Cordoned || next.Drained != w.Drained {
			c.head().PutWorker(&next)
			c.Journal.Logf(event, w.Name, "it hosts %d actors", c.Journal.ActorsOn(w.ID))
			c.Control.WatchDrain(w.ID)
		}
	}
	if slices.ContainsFunc(workers, func(w *catalog.Worker) bool { return c.Members.IsDraining(w.ID) }) {
		c.Control.DrainAsked()
	} else {
		c.Control.CapacityChanged()
	}
	t.Record()
	t.End(nil)
	return nil
}

func (c *Commands) removeWorkers(t *requests.Task, refs []string) error {
	workers, err := c.findWorkers(refs)
	if err != nil {
		return err
	}
	for _, w := range workers {
		if n := c.Journal.ActorsOn(w.ID); n > 0 {
			return catalog.Refuse(catalog.ErrForbidden, "empty it first: metad worker drain "+w.Name, "worker %s still hosts %d actors", w.Name, n)
		}
		// Its last actors have moved, but it has yet to confirm that.
		for _, j := range c.Flows.JobsOn(w.ID) {
			if j.Needs(w.ID) && !t.Claim(j.ID()) {
				return requests.ErrNotYet
			}
		}
	}
	for _, w := range workers {
		c.Journal.Logf("worker_removed", w.Name, "by request")
		c.Members.Remove(w, &metadv1.Dismissal{Reason: metadv1.Dismissal_REASON_REMOVED, Message: "worker " + w.Name + " was removed from the cluster"})
	}
	t.Record()
	t.End(nil)
	return nil
}
