package scale

import "github.com/metad/metad/catalog"

// maxAdaptive returns the most actors that an adaptive group takes, however many slots there are.
func (g *Group) maxAdaptive() int {
	return min(g.decider.VNodes, max(1, catalog.MaxJobActors/max(len(g.decider.Fragments), g.cost())))
}

// checkSize refuses a draft that aims to take a job past the limit on its actors. It costs little, so
// it can come before any actor is placed. Fragments of other jobs that follow the job's by no_shuffle
// count too, since they change with it. A job that is already larger may stay so, or shrink.
func (d *Draft) checkSize() error {
	growth := map[*catalog.Job]int{}
	var growing []*catalog.Job
	for _, g := range d.groups {
		if _, seen := growth[g.decider]; !seen {
			growing = append(growing, g.decider)
		}
		for _, f := range g.members {
			growth[g.decider] += max(g.need, g.total) - actorsOf(f)
		}
	}
	for _, job := range growing {
		size := growth[job]
		if size <= 0 {
			continue
		}
		for _, group := range d.catalog.Groups(job) {
			for _, id := range group.Members {
				size += actorsOf(d.catalog.Fragment(id))
			}
		}
		if size > catalog.MaxJobActors {
			return catalog.Refuse(catalog.ErrInvalid, "lower its parallelism, or split it into several jobs",
				"job %s would have %d actors, and a job may have at most %d", job.Name, size, catalog.MaxJobActors)
		}
	}
	return nil
}

func actorsOf(f *catalog.Fragment) int {
	if f.Layout == nil {
		return 0
	}
	return len(f.Layout.Actors())
}
