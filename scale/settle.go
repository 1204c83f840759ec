package scale

import (
	"slices"

	"github.com/metad/metad/catalog"
)

// Settle moves the groups that a job decides for off draining workers and, with autoScale, lets the
// adaptive ones follow the cluster. Without it they keep their size as far as free slots allow.
//
// It does what it can: the plan holds even if waiting, an ErrNoRoom error, says why some actors must
// stay. Once the plan is applied, the next is empty. If max_actors lets only some of the draining
// workers empty, those that must stay anyway take actors from the others.
func Settle(c Cluster, job catalog.JobID, autoScale bool) (plan Plan, waiting error) {
	d := NewDraft(c)
	groups := d.Groups(job)
	if !slices.ContainsFunc(groups, func(g *Group) bool { return g.mayChange(autoScale) }) {
		return Plan{Next: c.Next}, nil
	}
	drains := make([]drain, len(groups))
	for i, g := range groups {
		drains[i] = drain{g, g.Vacate((*catalog.Worker).Draining)}
		if g.Adaptive() {
			g.need = min(g.want, g.onLost()+1) // actors on lost workers are recovery's, and count for nothing here
			if autoScale {
				g.adapt()
			}
		}
	}
	fill(groups)
	stuck := slices.DeleteFunc(drains, func(dr drain) bool { return !dr.stuck() })
	for _, dr := range stuck {
		dr.putBack()
	}
	d.consolidate(stuck)
	plan, err := d.Plan()
	if err != nil {
		return Plan{Next: c.Next}, err
	}
	if len(stuck) > 0 {
		waiting = d.refuseToDrain(stuck)
	}
	return plan, waiting
}

// mayChange reports whether Settle may have work with the group. With most, it has none.
func (g *Group) mayChange(autoScale bool) bool {
	if !autoScale || !g.Adaptive() {
		return g.onAny((*catalog.Worker).Draining)
	}
	return g.onAny(func(w *catalog.Worker) bool { return w.Draining() || g.counts[w.ID] > weightOf(w) }) ||
		g.total < g.maxAdaptive() && g.hasFreeSlot()
}

func (g *Group) onLost() (count int) {
	for id, n := range g.counts {
		if g.draft.node(id).Lost {
			count += n
		}
	}
	return count
}
