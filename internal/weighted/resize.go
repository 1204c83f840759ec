package weighted

import (
	"slices"

	"github.com/tidwall/btree"
)

// Resize returns the items' owners after actors have come and gone. An item with [NoActor] gets one,
// on its worker in homes if that has room; a home of -1 is none. An actor with no item gets its share
// from the busiest. No other item moves, except to clear an actor for one that is too hot to share any.
// There must be at least as many items as actors, and none pinned.
func (p Problem) Resize(homes []int) []int {
	items := p.ranked()
	r := resize{board: newBoard(p, items), level: level(items, len(p.Workers))}
	r.byLoad = btree.NewBTreeGOptions(func(a, b *actor) bool { return byLoad(a, b) < 0 }, btree.Options{NoLocks: true})
	var added []*actor
	for _, a := range r.actors {
		if r.byLoad.Set(a); !a.keepsOne {
			added, a.keepsOne = append(added, a), true
		}
	}
	workers := map[int]*worker{}
	for id, w := range p.Workers {
		workers[w] = r.actors[id].worker
	}
	for rank, it := range items {
		if r.owners[rank] == nil {
			r.adopt(rank, workers[homes[it.id]])
		}
	}
	// Those on the same worker give first, since that costs nothing.
	for _, a := range added {
		for r.take(a, slices.MaxFunc(a.worker.actors, byLoad)) {
		}
	}
	for _, a := range added {
		for r.take(a, r.busiestGiver()) {
		}
	}
	r.fillEmpty()
	return r.result()
}

// A resize is a board that keeps its actors in order of load.
type resize struct {
	board
	byLoad *btree.BTreeG[*actor]
	// level is the load that each actor should have, but for those with one item that is hotter.
	level float64
}

// level gives an actor to each item that outweighs an even share, and returns the others' share.
func level(items []item, actors int) float64 {
	total := 0.0
	for _, it := range slices.Backward(items) {
		total += it.load
	}
	for ; actors > 1 && items[0].load > total/float64(actors); actors, items = actors-1, items[1:] {
		total -= items[0].load
	}
	return total / float64(actors)
}

func (r *resize) hand(rank int, to *actor) {
	from := r.owners[rank]
	if r.byLoad.Delete(to); from != nil {
		r.byLoad.Delete(from)
	}
	r.move(rank, to)
	if r.byLoad.Set(to); from != nil {
		r.byLoad.Set(from)
	}
}

// adopt gives an item to the idlest actor of its worker, which may be nil, or else to the idlest of all.
func (r *resize) adopt(rank int, home *worker) {
	to, _ := r.byLoad.Min()
	if home != nil {
		if near := slices.MinFunc(home.actors, byLoad); near.load+r.items[rank].load <= r.level*(1+Tolerance) {
			to = near
		}
	}
	// Items are adopted hottest first, so those that make way for this one are still to come.
	if r.items[rank].load > r.level && len(to.ranks) > 0 && to.ranks[0] > rank {
		r.byLoad.Delete(to)
		for _, cooler := range to.ranks {
			to.carry(r.items[cooler], -1)
			r.owners[cooler] = nil
		}
		to.ranks = nil
	}
	r.hand(rank, to)
}

// busiestGiver returns the busiest actor that has more than one item, or nil. It forgets those that it passes.
func (r *resize) busiestGiver() *actor {
	for {
		a, found := r.byLoad.Max()
		if !found || len(a.ranks) > 1 {
			return a
		}
		r.byLoad.Delete(a)
	}
}

// take moves an item to a new actor from one that is above the level, and reports whether it could.
// It prefers the hottest that takes neither past the level.
func (r *resize) take(to, from *actor) bool {
	if from == nil || len(from.ranks) < 2 || from.load <= r.level || to.load >= r.level {
		return false
	}
	at := min(r.firstWithin(from.ranks, min(r.level-to.load, from.load-r.level)), len(from.ranks)-1)
	rank := from.ranks[at]
	if load := r.items[rank].load; load == 0 || to.load+load/2 > r.level || to.load+load >= from.load {
		return false
	}
	r.hand(rank, to)
	return true
}
