package scale

import (
	"maps"
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// Reschedule adds and removes actors as the deltas say, and makes the groups that change custom.
// A group is named by one of its roots or, with resolveNoShuffle, by any member.
func Reschedule(c Cluster, deltas Deltas, resolveNoShuffle bool) (Plan, error) {
	d := NewDraft(c)
	namedBy := map[*Group]catalog.FragmentID{}
	for _, id := range slices.Sorted(maps.Keys(deltas)) {
		if err := checkNames(c.Catalog, id, deltas[id]); err != nil {
			return Plan{}, err
		}
		g, delta := d.group(id), nonZero(deltas[id])
		if len(delta) > 0 && !resolveNoShuffle && !slices.Contains(g.roots, id) {
			return Plan{}, catalog.Refuse(catalog.ErrInvalid, "no_shuffle partners always change together",
				"%s follows %s by no_shuffle: name that instead, or pass --resolve-no-shuffle", c.Catalog.FragmentName(id), g.name())
		}
		if first, named := namedBy[g]; named {
			if !maps.Equal(delta, nonZero(deltas[first])) {
				return Plan{}, catalog.Refuse(catalog.ErrInvalid, "give one plan for the group: its members all follow it",
					"%s and %s are in one no_shuffle group, but have different plans",
					c.Catalog.FragmentName(first), c.Catalog.FragmentName(id))
			}
			continue
		}
		namedBy[g] = id
		if err := g.shift(id, delta); err != nil {
			return Plan{}, err
		}
	}
	return d.Plan()
}

func checkNames(c *catalog.Catalog, id catalog.FragmentID, delta workerslot.Counts) error {
	switch job := c.JobOf(id); {
	case job == nil:
		return catalog.Refuse(catalog.ErrNotFound, "see a job's fragments with: metad job show JOB", "there is no fragment %d", id)
	case job.State == catalog.Finished:
		return refuseFinished(job)
	}
	for _, worker := range delta.Workers() {
		if c.Worker(worker) == nil {
			return catalog.Refuse(catalog.ErrNotFound, "see the workers with: metad worker list", "there is no worker %d", worker)
		}
	}
	return nil
}

func nonZero(delta workerslot.Counts) workerslot.Counts {
	delta = maps.Clone(delta)
	maps.DeleteFunc(delta, func(_ workerslot.WorkerID, n int) bool { return n == 0 })
	return delta
}

// shift applies the deltas that were given for one of the group's members.
func (g *Group) shift(member catalog.FragmentID, delta workerslot.Counts) error {
	name := g.draft.catalog.FragmentName(member)
	hint := "see where its actors are with: metad mapping " + name
	for _, id := range delta.Workers() {
		switch n, change, has := g.draft.node(id), delta[id], g.counts[id]; {
		case change > vnode.MaxCount:
			return catalog.Refuse(catalog.ErrInvalid, "each actor needs a vnode",
				"%+d on worker %s is out of range: no fragment can gain more than %d actors", change, n.Name, vnode.MaxCount)
		case change < -vnode.MaxCount:
			return catalog.Refuse(catalog.ErrInvalid, hint,
				"%+d on worker %s is out of range: no fragment can lose more than %d actors", change, n.Name, vnode.MaxCount)
		case change < 0 && has == 0:
			return catalog.Refuse(catalog.ErrInvalid, hint, "%s has no actor on worker %s to remove", name, n.Name)
		case change < -has:
			return catalog.Refuse(catalog.ErrInvalid, hint, "%s has only %s on worker %s, so it cannot lose %d there",
				name, actors(has), n.Name, -change)
		default:
			g.add(n, change)
		}
	}
	if len(delta) > 0 && g.policy != catalog.Custom {
		g.override(catalog.Custom)
		g.draft.notef("this plan gives %s the custom policy, which keeps its layout until: metad job scale %s --parallelism N|adaptive",
			name, g.decider.Name)
	}
	return nil
}
