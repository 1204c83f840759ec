package scaletest

import (
	"cmp"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// Apply takes a planner's results, checks the plan, and commits it.
func (c *Cluster) Apply(plan scale.Plan, err error) scale.Plan {
	c.t.Helper()
	return c.apply(plan, err, len(plan.Balances) > 0)
}

// ApplyRebalance is Apply for a rebalance, which may also move splits among the actors that stay.
func (c *Cluster) ApplyRebalance(plan scale.Plan, err error) scale.Plan {
	c.t.Helper()
	return c.apply(plan, err, true)
}

func (c *Cluster) apply(plan scale.Plan, err error, movesSplits bool) scale.Plan {
	c.t.Helper()
	require.NoError(c.t, err)
	before := c.Catalog.Clone()
	require.True(c.t, slices.IsSortedFunc(plan.Jobs, func(a, b *catalog.Job) int { return cmp.Compare(a.ID, b.ID) }))
	var changes []scale.Change
	for _, job := range plan.Jobs {
		c.Catalog.PutJob(job)
		for _, f := range job.Fragments {
			if old := before.Fragment(f.ID); old == nil || old.Layout != f.Layout || old.Source != f.Source {
				changes = append(changes, scale.Change{Name: job.Name + "/" + f.Name, Before: old, After: f})
			}
		}
	}
	slices.SortFunc(changes, func(a, b scale.Change) int { return cmp.Compare(a.After.ID, b.After.ID) })
	require.True(c.t, slices.Equal(changes, plan.Changes), "the plan's changes are not those of its jobs")

	used := map[workerslot.ActorID]bool{}
	for _, change := range changes {
		old := cmp.Or(change.Before, &catalog.Fragment{})
		added, _ := workerslot.Diff(old.Layout, change.After.Layout)
		for _, a := range added {
			require.True(c.t, c.Next.Actor <= a.ID && a.ID < plan.Next.Actor && !used[a.ID], "actor id %d is not fresh", a.ID)
			used[a.ID] = true
		}
		c.checkGains(before, old.Layout, change)
		c.checkSplits(change.After)
		if len(plan.Balances) == 0 && c.Catalog.JobOf(change.After.ID).Balance == catalog.BalanceCount {
			c.checkMovement(before, old, change)
		}
		if !movesSplits {
			c.checkSticky(old, change.After, added)
		}
	}
	for _, job := range plan.Jobs {
		c.checkPairing(job)
	}
	c.Next = plan.Next
	return plan
}

func (c *Cluster) checkGains(before *catalog.Catalog, old *workerslot.Layout, change scale.Change) {
	had := workerslot.Counts{}
	if old != nil {
		had = old.Counts()
	}
	for id, count := range change.After.Layout.Counts() {
		if count <= had[id] {
			continue
		}
		w := c.Catalog.Worker(id)
		refuge := w.Drained && !w.Lost && !w.Leaving && before.Load(id).Actors+c.Prepared[id] > 0 && c.leavesDraining(had, change.After)
		require.True(c.t, w.Schedulable() || refuge, "%s gains on %+v", change.Name, w)
		require.True(c.t, w.Labels.Match(c.Catalog.JobOf(change.After.ID).Placement), "%s is misplaced on %s", change.Name, w.Name)
		if w.MaxActors > 0 {
			require.LessOrEqual(c.t, c.Catalog.Load(id).Actors+c.Prepared[id], w.MaxActors, "%s passes the cap of %s", change.Name, w.Name)
		}
	}
}

// leavesDraining reports whether a fragment has fewer actors than it had on some draining worker.
func (c *Cluster) leavesDraining(had workerslot.Counts, f *catalog.Fragment) bool {
	has := f.Layout.Counts()
	return slices.ContainsFunc(had.Workers(), func(id workerslot.WorkerID) bool {
		w := c.Catalog.Worker(id)
		return w != nil && w.Draining() && has[id] < had[id]
	})
}

func (c *Cluster) checkMovement(before *catalog.Catalog, old *catalog.Fragment, change scale.Change) {
	layout := change.After.Layout
	size := func(a, b workerslot.Actor) int { return cmp.Compare(a.VNodes.Len(), b.VNodes.Len()) }
	require.LessOrEqual(c.t, slices.MaxFunc(layout.Actors(), size).VNodes.Len()-slices.MinFunc(layout.Actors(), size).VNodes.Len(), 1)
	if change.After.Single {
		require.Len(c.t, layout.Actors(), 1)
	}
	if old.Layout == nil {
		return
	}
	// Neither actors that move whole nor a fragment that takes a new partner's layout choose their vnodes.
	whole := slices.EqualFunc(old.Layout.Actors(), layout.Actors(), func(a, b workerslot.Actor) bool {
		return a.ID == b.ID && a.VNodes.Equal(b.VNodes)
	})
	if whole || !slices.Equal(before.Group(old.ID).Members, c.Catalog.Group(old.ID).Members) {
		return
	}
	require.Equal(c.t, workerslot.LeastMovement(old.Layout, layout.Counts()), MovedVNodes(change), change.Name)
}

// MovedVNodes returns how many vnodes change worker.
func MovedVNodes(change scale.Change) (moved int) {
	for _, move := range workerslot.Moves(change.Before.Layout, change.After.Layout) {
		moved += move.VNodes
	}
	return moved
}

func (c *Cluster) checkPairing(job *catalog.Job) {
	for _, group := range c.Catalog.Groups(job) {
		want := c.Catalog.Fragment(group.Members[0]).Layout.Mapping().Runs()
		for _, id := range group.Members[1:] {
			got := c.Catalog.Fragment(id).Layout.Mapping().Runs()
			require.Len(c.t, got, len(want), c.Catalog.FragmentName(id))
			for i, run := range got {
				if run.Range != want[i].Range || run.Owner.Slot.Worker != want[i].Owner.Slot.Worker {
					require.FailNow(c.t, "partners differ", "%s at vnode %d", c.Catalog.FragmentName(id), run.First)
				}
			}
		}
	}
}

func (c *Cluster) checkSplits(f *catalog.Fragment) {
	if f.Source == nil {
		return
	}
	for i, s := range f.Source.Splits {
		_, ok := f.Layout.Actor(s.Actor)
		require.True(c.t, ok, "split %s has no reader", s.ID)
		require.True(c.t, i == 0 || f.Source.Splits[i-1].ID < s.ID, "split %s is out of order, or there twice", s.ID)
	}
}

// checkSticky holds that no split is lost, and none moves but from an actor that goes, or to the
// worker of one that is added.
func (c *Cluster) checkSticky(old, f *catalog.Fragment, added []workerslot.Actor) {
	if old.Source == nil || f.Source == nil {
		return
	}
	require.Len(c.t, f.Source.Splits, len(old.Source.Splits))
	for i, s := range f.Source.Splits {
		was := old.Source.Splits[i]
		require.Equal(c.t, was.ID, s.ID)
		if _, stays := f.Layout.Actor(was.Actor); stays && s.Actor != was.Actor {
			reader, _ := f.Layout.Actor(s.Actor)
			arrived := func(a workerslot.Actor) bool {
				return a.ID == s.Actor || s.Preferred != "" && a.Worker == reader.Worker
			}
			require.True(c.t, slices.ContainsFunc(added, arrived), "split %s moves for no reason", s.ID)
		}
	}
}
