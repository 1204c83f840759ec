package commands

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/planning"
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
		t.Outcome.Workers = append(t.Outcome.Workers, w.Name)
		next := *w
		if mark(&next); next.Cordoned != w.Cordoned || next.Drained != w.Drained {
			c.head().PutWorker(&next)
			t.Logf(event, w.Name, "it hosts %d actors", c.Journal.ActorsOn(w.ID))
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

// uncordonWorkers opens workers to new actors, whoever has closed them.
func (c *Commands) uncordonWorkers(t *requests.Task, refs []string) error {
	return c.markWorkers(t, refs, "worker_uncordoned", func(w *catalog.Worker) {
		c.Avoid.Clear(w.ID, t.By)
		w.Cordoned, w.Drained, w.Avoidance = false, false, nil
	})
}

func (c *Commands) drainWorkers(t *requests.Task, r *metadv1.DrainWorkersRequest) error {
	refs, err := c.selectWorkers(r.GetWorkers(), r.GetLabels())
	if err != nil {
		return err
	}
	if !t.DryRun {
		return c.markWorkers(t, refs, "worker_draining", func(w *catalog.Worker) { w.Cordoned, w.Drained = true, true })
	}
	workers, err := c.findWorkers(refs)
	if err != nil {
		return err
	}
	proposal, err := c.Planner.Plan(t, planning.Drain{Workers: workers, Follow: c.Control.AutoScale()})
	if err == nil {
		c.Planner.Apply(t, proposal)
	}
	return err
}

// selectWorkers returns the given names, or else those of the live workers that have the labels.
func (c *Commands) selectWorkers(refs []string, labels catalog.Labels) ([]string, error) {
	if len(labels) == 0 {
		return refs, nil
	}
	if len(refs) > 0 {
		return nil, catalog.Refuse(catalog.ErrInvalid, "give one or the other", "the request has both workers and labels")
	}
	for w := range c.head().Workers() {
		if !w.Lost && w.Labels.Match(labels) {
			refs = append(refs, w.Name)
		}
	}
	if len(refs) == 0 {
		return nil, catalog.Refuse(catalog.ErrNotFound, "see their labels with: metad worker list", "no live worker has those labels")
	}
	return refs, nil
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
		t.Outcome.Workers = append(t.Outcome.Workers, w.Name)
		t.Logf("worker_removed", w.Name, "by request")
		c.Members.Remove(w, &metadv1.Dismissal{Reason: metadv1.Dismissal_REASON_REMOVED, Message: "worker " + w.Name + " was removed from the cluster"})
	}
	t.Record()
	t.End(nil)
	return nil
}
