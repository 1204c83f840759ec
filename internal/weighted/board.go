package weighted

import (
	"cmp"
	"slices"
	"sort"
)

// leastPrice is what it costs to move an item with no state to another worker, where an item of
// average size costs 1 more.
const leastPrice = 0.1

// An item is one of a Problem's, with all that a search asks about it.
type item struct {
	load, bytes, price float64
	id, home           int
	pinned             bool
}

// ranked returns the items, hottest first. From here on an item is known by its rank in that order.
func (p Problem) ranked() []item {
	type entry struct {
		load float64
		id   int
	}
	order := make([]entry, len(p.Loads))
	for id, load := range p.Loads {
		order[id] = entry{load, id}
	}
	slices.SortFunc(order, func(a, b entry) int {
		switch {
		case a.load > b.load:
			return -1
		case a.load < b.load:
			return 1
		}
		return a.id - b.id
	})
	meanBytes := sum(p.Bytes) / float64(len(p.Loads))
	items := make([]item, len(order))
	for rank, e := range order {
		it := item{load: e.load, price: 1, id: e.id, home: p.Owners[e.id], pinned: p.Pinned != nil && p.Pinned[e.id]}
		if meanBytes > 0 {
			it.bytes = p.Bytes[e.id]
			it.price = leastPrice + it.bytes/meanBytes
		}
		items[rank] = it
	}
	return items
}

// A board is a layout that is being changed.
type board struct {
	items   []item
	owners  []*actor
	actors  []*actor
	workers []*worker
}

type actor struct {
	id          int
	worker      *worker
	load, bytes float64
	// ranks are those of its items, in ascending order, which puts the hottest first.
	ranks []int
	// keepsOne says that it must not end with no item.
	keepsOne bool
}

type worker struct {
	actors []*actor
	load   float64
	// capacity is how much load a search believes that the actors can share without passing its limit.
	// It leaves the reserve free when it takes items, which makes them easier to share.
	capacity, reserve float64
}

func newBoard(p Problem, items []item) board {
	b := board{items: items, owners: make([]*actor, len(items))}
	workers := make([]worker, slices.Max(p.Workers)+1)
	actors := make([]actor, len(p.Workers))
	for id, w := range p.Workers {
		a := &actors[id]
		a.id, a.worker = id, &workers[w]
		if a.worker.actors = append(a.worker.actors, a); len(a.worker.actors) == 1 {
			b.workers = append(b.workers, a.worker)
		}
		b.actors = append(b.actors, a)
	}
	for rank, it := range items {
		if it.home != NoActor {
			a := b.actors[it.home]
			a.ranks, a.keepsOne, b.owners[rank] = append(a.ranks, rank), true, a
			a.carry(it, +1)
		}
	}
	return b
}

func (a *actor) carry(it item, sign float64) {
	a.load += sign * it.load
	a.bytes += sign * it.bytes
	a.worker.load += sign * it.load
}

func (b *board) move(rank int, to *actor) {
	if from := b.owners[rank]; from != nil {
		at, _ := slices.BinarySearch(from.ranks, rank)
		from.ranks = slices.Delete(from.ranks, at, at+1)
		from.carry(b.items[rank], -1)
	}
	at, _ := slices.BinarySearch(to.ranks, rank)
	to.ranks, b.owners[rank] = slices.Insert(to.ranks, at, rank), to
	to.carry(b.items[rank], +1)
}

// firstWithin returns the index in ranks of the hottest item that has at most this load, or len(ranks).
func (b *board) firstWithin(ranks []int, load float64) int {
	return sort.Search(len(ranks), func(i int) bool { return b.items[ranks[i]].load <= load })
}

// fillEmpty gives the coolest item of another actor, on the same worker if it can, to each that must have one.
func (b *board) fillEmpty() {
	canSpare := func(a *actor) bool { return len(a.ranks) > 1 }
	others := b.actors
	for _, a := range b.actors {
		if len(a.ranks) > 0 || !a.keepsOne {
			continue
		}
		for len(others) > 0 && !canSpare(others[0]) {
			others = others[1:]
		}
		givers := others
		if i := slices.IndexFunc(a.worker.actors, canSpare); i >= 0 {
			givers = a.worker.actors[i:]
		}
		if len(givers) == 0 {
			return
		}
		if rank := givers[0].ranks[len(givers[0].ranks)-1]; givers[0].worker == a.worker || !b.items[rank].pinned {
			b.move(rank, a)
		}
	}
}

// result returns each item's owner, as a Problem numbers them.
func (b *board) result() []int {
	owners := make([]int, len(b.items))
	for rank, it := range b.items {
		owners[it.id] = b.owners[rank].id
	}
	return owners
}

func byLoad(a, b *actor) int { return cmp.Or(cmp.Compare(a.load, b.load), a.id-b.id) }
