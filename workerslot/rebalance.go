package workerslot

import (
	"cmp"
	"slices"

	"github.com/metad/metad/vnode"
)

// Spread returns a fresh, even layout in which each actor has one run of
// vnodes. The ids are next, next+1... in order of worker and of vnode.
func Spread(vnodes int, counts Counts, next ActorID) (*Layout, error) {
	if err := checkVNodeCount(vnodes); err != nil {
		return nil, err
	}
	workers, total, err := counts.check(vnodes)
	if err != nil {
		return nil, err
	}
	if err := checkNewIDs(nil, next, total); err != nil {
		return nil, err
	}
	actors := make([]Actor, 0, total)
	for _, w := range workers {
		for range counts[w] {
			// Rounding each border spreads the larger actors over the workers.
			i := len(actors)
			run := vnode.Range{First: vnode.ID(i * vnodes / total), Last: vnode.ID((i+1)*vnodes/total - 1)}
			bitmap, err := vnode.FromRanges(vnodes, run)
			if err != nil {
				return nil, err
			}
			actors = append(actors, Actor{ID: next + ActorID(i), Worker: w, VNodes: bitmap})
		}
	}
	return &Layout{vnodes: vnodes, actors: actors}, nil
}

// Rebalance returns a layout with the given number of actors on each worker.
// Its actors differ by at most one vnode, and no such layout moves fewer vnodes
// between workers. As a best effort, few move between actors and runs stay long.
//
// A worker that shrinks keeps the actors with the most vnodes, the lowest ids
// among equals. One that grows keeps all, and the added actors get the ids
// next, next+1... in worker order; next must then be above every id in l.
// If l is even and already has these counts, the result is l itself.
func (l *Layout) Rebalance(counts Counts, next ActorID) (*Layout, error) {
	targets, total, err := counts.check(l.vnodes)
	if err != nil {
		return nil, err
	}
	workers, actors := l.resize(targets, counts, total)
	bitmaps, err := vnode.Rebalance(l.vnodes, workers)
	if err != nil {
		return nil, err
	}
	added := 0
	for i := range actors {
		actors[i].VNodes = bitmaps[i]
		if actors[i].ID == 0 {
			actors[i].ID = next + ActorID(added)
			added++
		}
	}
	if err := checkNewIDs(l, next, added); err != nil {
		return nil, err
	}
	return l.successor(actors), nil
}

// resize decides which actors stay. It returns the input of [vnode.Rebalance],
// and the actors in the order of its output, the added ones without an id.
func (l *Layout) resize(targets []WorkerID, counts Counts, total int) ([]vnode.Worker, []Actor) {
	// Workers without a target still give up their vnodes.
	ids := slices.Clone(targets)
	for _, a := range l.actors {
		ids = append(ids, a.Worker)
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)

	rest := slices.Clone(l.actors)
	slices.SortFunc(rest, func(a, b Actor) int { return cmp.Or(cmp.Compare(a.Worker, b.Worker), cmp.Compare(a.ID, b.ID)) })

	workers := make([]vnode.Worker, len(ids))
	bitmaps := make([]vnode.Bitmap, 0, len(l.actors))
	actors := make([]Actor, 0, total)
	for i, w := range ids {
		before, after := 0, counts[w]
		for before < len(rest) && rest[before].Worker == w {
			before++
		}
		present := rest[:before]
		rest = rest[before:]
		if after < before {
			slices.SortStableFunc(present, func(a, b Actor) int { return cmp.Compare(b.VNodes.Len(), a.VNodes.Len()) })
		}
		for _, a := range present {
			bitmaps = append(bitmaps, a.VNodes)
		}
		workers[i] = vnode.Worker{Before: bitmaps[len(bitmaps)-before:], After: after}
		actors = append(actors, present[:min(before, after)]...)
		for range after - before {
			actors = append(actors, Actor{Worker: w})
		}
	}
	return workers, actors
}

// successor returns the layout of actors, which is l itself if they are l's.
func (l *Layout) successor(actors []Actor) *Layout {
	after := sorted(l.vnodes, actors)
	if slices.EqualFunc(l.actors, after.actors, func(a, b Actor) bool { return a.ID == b.ID && paired(a, b) }) {
		return l
	}
	return after
}
