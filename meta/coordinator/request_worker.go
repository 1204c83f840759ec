package coordinator

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
)

// findWorkers resolves names and ids, and returns each worker once.
func (c *Coordinator) findWorkers(refs []string) ([]*catalog.Worker, error) {
	if len(refs) == 0 {
		return nil, catalog.Refuse(catalog.ErrInvalid, "see the workers with: metad worker list", "the request names no worker")
	}
	var workers []*catalog.Worker
	seen := map[*catalog.Worker]bool{}
	for _, ref := range refs {
		w, err := c.head.FindWorker(ref)
		if err != nil {
			return nil, err
		}
		if !seen[w] {
			workers, seen[w] = append(workers, w), true
		}
	}
	return workers, nil
}

// markWorkers cordons, drains or uncordons workers. The settler does the rest.
func (c *Coordinator) markWorkers(t *task, refs []string, event string, mark func(*catalog.Worker)) error {
	workers, err := c.findWorkers(refs)
	if err != nil {
		return err
	}
	for _, w := range workers {
		next := *w
		if mark(&next); next.Cordoned != w.Cordoned || next.Drained != w.Drained {
			c.head.PutWorker(&next)
			c.logf(event, w.Name, "it hosts %d actors", c.actorsOn(w.ID))
		}
	}
	if slices.ContainsFunc(workers, func(w *catalog.Worker) bool { return c.isDraining(w.ID) }) {
		c.capacityChanged(drainQuiet)
	} else {
		c.capacityChanged(joinQuiet)
	}
	c.record(t)
	c.answer(t, nil)
	return nil
}

func (c *Coordinator) removeWorkers(t *task, refs []string) error {
	workers, err := c.findWorkers(refs)
	if err != nil {
		return err
	}
	for _, w := range workers {
		if n := c.actorsOn(w.ID); n > 0 {
			return catalog.Refuse(catalog.ErrForbidden, "empty it first: metad worker drain "+w.Name, "worker %s still hosts %d actors", w.Name, n)
		}
		// Its last actors have moved, but it has yet to confirm that.
		for _, j := range c.jobsOn(w.ID) {
			if !c.claim(t, j.id) {
				return errNotYet
			}
		}
	}
	for _, w := range workers {
		c.logf("worker_removed", w.Name, "by request")
		c.forget(w, &metadv1.Dismissal{Reason: metadv1.Dismissal_REASON_REMOVED, Message: "worker " + w.Name + " was removed from the cluster"})
	}
	c.record(t)
	c.answer(t, nil)
	return nil
}
