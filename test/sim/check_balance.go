package sim

import (
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

const balancedAsked rule = "only jobs that ask for it are balanced by load, among the actors that they have"

func balancedByLoad(c *catalog.Catalog, id catalog.FragmentID) bool {
	return c.Fragment(id) != nil && c.JobOf(c.Group(id).Roots[0]).Balance == catalog.BalanceLoad
}

// checkUneven reports whether a fragment's new layout may have uneven counts of vnodes, and checks it if it may.
func (a *audit) checkUneven(w *write, j *catalog.Job, before *workerslot.Layout, f *catalog.Fragment) bool {
	if a.meter == nil {
		return false
	}
	// These can take on a layout that a move has left uneven.
	if before == nil || w.mentions(j.Name) > 1 || w.mentions(j.Name, "job_rolled_back") > 0 || slices.ContainsFunc(w.applied, mayJoinGroups) {
		return true
	}
	byLoad := balancedByLoad(w.before, f.ID) || balancedByLoad(w.after, f.ID)
	same := func(alike func(x, y workerslot.Actor) bool) bool {
		return slices.EqualFunc(before.Actors(), f.Layout.Actors(), func(x, y workerslot.Actor) bool { return x.ID == y.ID && alike(x, y) })
	}
	inPlace := same(func(x, y workerslot.Actor) bool { return x.Worker == y.Worker })
	if w.mentions(j.Name, "scale_by_load") > 0 && !a.config.AutoScale {
		a.failf(balancedAsked, "job %s is sized by load, though auto-scale is off", j.Name)
	}
	if w.mentions(j.Name, "auto_balance") > 0 && (!byLoad || !inPlace || !a.config.AutoScale) {
		a.failf(balancedAsked, "%s/%s is balanced by itself", j.Name, f.Name)
	}
	if w.mentions(j.Name, "move") > 0 && !inPlace {
		a.failf(balancedAsked, "a move changes the actors of %s/%s", j.Name, f.Name)
	}
	if byLoad && !inPlace {
		a.note("actors changed in a group balanced by load", j.Name)
	}
	return byLoad || inPlace && w.mentions(j.Name, "move", "rebalance") > 0 ||
		w.mentions(j.Name, "recovery") > 0 && same(func(x, y workerslot.Actor) bool { return x.VNodes.Equal(y.VNodes) })
}
