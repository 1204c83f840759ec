package scale

import (
	"cmp"
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// evenShares evens out the vnodes and splits of groups that have been laid out.
func (d *Draft) evenShares(groups []*Group) error {
	var sources []*catalog.Fragment
	for _, g := range groups {
		byCount := !g.byLoad() || d.evenCounts
		if byCount && !g.changed() && !g.onAny(g.unfit) {
			if err := g.evenVNodes(); err != nil {
				return err
			}
		}
		for _, f := range g.sources() {
			if byCount || readsOneEach(f) {
				sources = append(sources, f)
			}
		}
	}
	d.evenSplits(sources)
	return nil
}

// evenVNodes gives the actors of a group that keeps them equal counts of vnodes again, after a move or
// a rebalance by load.
func (g *Group) evenVNodes() error {
	fewest, most := g.decider.VNodes, 0
	for _, a := range g.leader.Layout.Actors() {
		fewest, most = min(fewest, a.VNodes.Len()), max(most, a.VNodes.Len())
	}
	if most <= fewest+1 {
		return nil
	}
	lead, err := g.leader.Layout.Rebalance(g.counts, g.draft.next.Actor)
	if err != nil {
		return err
	}
	return newLayouter(g).follow(lead)
}

// readsOneEach reports whether no actor of a source has two splits. Which actors have none then makes
// no difference to the source, only to the workers.
func readsOneEach(f *catalog.Fragment) bool {
	readers := map[workerslot.ActorID]bool{}
	for _, s := range f.Source.Splits {
		readers[s.Actor] = true
	}
	return len(readers) == len(f.Source.Splits)
}

// evenSplits moves splits until the actors of each source differ by one at most, and those that have
// one more are on the workers with the fewest splits of any job. It returns the sources that changed.
// One with splits of a known, finite size is left alone, since those were shared out by size.
func (d *Draft) evenSplits(sources []*catalog.Fragment) (changed []catalog.FragmentID) {
	sources = slices.DeleteFunc(slices.Clone(sources), func(f *catalog.Fragment) bool {
		return slices.ContainsFunc(f.Source.Splits, func(s catalog.Split) bool { return s.Size > 0 && !s.Endless })
	})
	// Each move lowers the sum of the squares of the actors' counts, or else that of the workers', so rounds end.
	for again := true; again; {
		again = false
		for _, f := range sources {
			if d.evenSource(d.fragment(f.ID)) {
				again, changed = true, append(changed, f.ID)
			}
		}
	}
	slices.Sort(changed)
	return slices.Compact(changed)
}

// evenSource is one round of evenSplits for one source, and reports whether any split moved.
func (d *Draft) evenSource(f *catalog.Fragment) (moved bool) {
	splits, g := slices.Clone(f.Source.Splits), d.group(f.ID)
	readers := make([]*reader, len(f.Layout.Actors()))
	for i, a := range f.Layout.Actors() {
		readers[i] = &reader{id: a.ID, node: d.node(a.Worker)}
	}
	for _, s := range scattered(splits) {
		r := readers[actorIndex(f.Layout, s.Actor)]
		if r.load++; s.Preferred == "" && !s.Withdrawn {
			r.offers = append(r.offers, s)
		}
	}
	// A worker's rank is what one split more or less does to the sum of squares, so unequal weights count too.
	gained := workerslot.Counts{}
	crowding := func(n *node, step float64) float64 {
		return (float64(n.splits+gained[n.ID]) + step/2) / float64(n.weight)
	}
	givers := newLazyHeap(readers, func(r *reader) (rank, bool) { return rank{-r.load, -crowding(r.node, -1)}, len(r.offers) > 0 })
	takers := newLazyHeap(readers, func(r *reader) (rank, bool) { return rank{r.load, crowding(r.node, +1)}, g.mayUse(r.node) })
	for {
		from, anyGiver := givers.best()
		to, anyTaker := takers.best()
		if !anyGiver || !anyTaker || from.load <= to.load || from.load == to.load+1 && crowding(from.node, -1) <= crowding(to.node, +1) {
			break
		}
		from.offers[0].Actor, from.offers = to.id, from.offers[1:]
		from.load, to.load, moved = from.load-1, to.load+1, true
		gained[from.node.ID]--
		gained[to.node.ID]++
	}
	if moved {
		d.setSplits(f, splits)
	}
	return moved
}

// scattered returns the splits in an order in which any first few are far apart in the order of ids.
// Neighbours, such as the partitions of one topic, tend to be busy together, so one actor should not get a run of them.
func scattered(splits []catalog.Split) []*catalog.Split {
	// Multiples of the golden ratio fall as evenly around a circle as any sequence can.
	const golden = 0x9E3779B9 // that ratio's fraction, where 1<<32 is a full turn
	indexes := make([]uint32, len(splits))
	for i := range indexes {
		indexes[i] = uint32(i)
	}
	slices.SortFunc(indexes, func(a, b uint32) int { return cmp.Compare(a*golden, b*golden) })
	order := make([]*catalog.Split, len(splits))
	for at, i := range indexes {
		order[at] = &splits[i]
	}
	return order
}
