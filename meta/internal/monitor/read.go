package monitor

import (
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/internal/load"
	"github.com/metad/metad/workerslot"
)

// A Reading is the load of the jobs in one catalog, at one time. It reads each fragment when that is
// first needed, and is not safe for concurrent use.
type Reading struct {
	monitor   *Monitor
	catalog   *catalog.Catalog
	staleAt   time.Time
	summaries map[catalog.FragmentID]load.Summary
}

// Read begins a reading.
func (m *Monitor) Read(c *catalog.Catalog, now time.Time) *Reading {
	return &Reading{monitor: m, catalog: c, staleAt: now.Add(-staleAfter * m.interval), summaries: map[catalog.FragmentID]load.Summary{}}
}

// Fragment returns a copy of the figures of one of a job's fragments.
func (r *Reading) Fragment(j *catalog.Job, f *catalog.Fragment) (figures *load.Fragment) {
	r.visit(j, f, func(kept *load.Fragment) { figures = kept.Clone() })
	return figures
}

// Summary returns the figures of one of a job's fragments as a whole.
func (r *Reading) Summary(j *catalog.Job, f *catalog.Fragment) load.Summary {
	if _, read := r.summaries[f.ID]; !read {
		r.visit(j, f, func(kept *load.Fragment) { r.summaries[f.ID] = kept.Summary() })
	}
	return r.summaries[f.ID]
}

// Job returns the figures of one of the catalog's jobs as a whole.
func (r *Reading) Job(j *catalog.Job) load.Job {
	summaries := make(map[catalog.FragmentID]load.Summary, len(j.Fragments))
	for _, f := range j.Fragments {
		summaries[f.ID] = r.Summary(j, f)
	}
	edges := r.catalog.LiveEdges(j)
	for _, e := range edges {
		for _, id := range [...]catalog.FragmentID{e.From, e.To} {
			if _, have := summaries[id]; !have {
				summaries[id] = r.Summary(r.catalog.JobOf(id), r.catalog.Fragment(id))
			}
		}
	}
	return load.SumUp(j, edges, summaries)
}

// Workers returns the figures of every worker of the catalog, over the actors of running jobs.
func (r *Reading) Workers() map[workerslot.WorkerID]*load.Worker {
	workers := map[workerslot.WorkerID]*load.Worker{}
	for w := range r.catalog.Workers() {
		workers[w.ID] = &load.Worker{}
	}
	for j := range r.catalog.Jobs() {
		if j.State != catalog.Running {
			continue
		}
		for _, f := range j.Fragments {
			r.visit(j, f, func(kept *load.Fragment) {
				for i, placed := range kept.Layout.Actors() {
					if w := workers[placed.Worker]; w != nil { // the figures may follow a newer catalog
						w.Add(kept.Actors[i])
					}
				}
			})
		}
	}
	return workers
}

// visit calls see with a fragment's current figures, under their lock. That is held for one fragment
// at a time, because a report that waits for it holds up its worker's acknowledgements.
func (r *Reading) visit(j *catalog.Job, f *catalog.Fragment, see func(*load.Fragment)) {
	record := r.monitor.record(j.ID)
	record.mu.Lock()
	defer record.mu.Unlock()
	current := record.follow(j, &r.monitor.vnodeRoom)
	figures := record.fragments[f.ID]
	if figures == nil {
		figures = load.NewFragment(f.Layout)
	} else if current {
		figures.Follow(f.Layout)
	}
	figures.Expire(r.staleAt)
	see(figures)
}
