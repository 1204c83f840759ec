package scale

import "slices"

// Ranks order choices. The lower is the better, and each criterion only breaks the ties of those before it.
type (
	score    [1]float64
	rank     [3]float64
	fullRank [criteria]float64
	anyRank  interface{ score | rank | fullRank }
)

func less[R anyRank](a, b *R) bool {
	for i := range len(*a) {
		if (*a)[i] != (*b)[i] {
			return (*a)[i] < (*b)[i]
		}
	}
	return false
}

// A lazyHeap finds the best of some items whose ranks change. It need not be told when one worsens:
// it ranks an item again when that comes to the top. Among equals, the first is best.
type lazyHeap[T any, R anyRank] struct {
	items   []T
	entries []entry[R]
	// rank returns false once an item is out of the running.
	rank func(T) (R, bool)
}

type entry[R anyRank] struct {
	index int
	rank  R
}

func (e *entry[R]) before(other *entry[R]) bool {
	return less(&e.rank, &other.rank) || e.index < other.index && e.rank == other.rank
}

func newLazyHeap[T any](items []T, rankOf func(T) (rank, bool)) *lazyHeap[T, rank] {
	h := new(lazyHeap[T, rank])
	h.reset(items, rankOf)
	return h
}

// reset starts again with other items, which it keeps and does not change.
func (h *lazyHeap[T, R]) reset(items []T, rank func(T) (R, bool)) {
	h.items, h.entries, h.rank = items, slices.Grow(h.entries[:0], len(items)), rank
	for i, item := range items {
		if r, ok := rank(item); ok {
			h.entries = append(h.entries, entry[R]{i, r})
		}
	}
	for i := len(h.entries)/2 - 1; i >= 0; i-- {
		h.sink(i)
	}
}

// best returns the best item, and leaves it in the heap.
func (h *lazyHeap[T, R]) best() (item T, ok bool) {
	for len(h.entries) > 0 {
		top := &h.entries[0]
		switch now, ok := h.rank(h.items[top.index]); {
		case !ok:
			last := len(h.entries) - 1
			*top, h.entries = h.entries[last], h.entries[:last]
		case now == top.rank:
			return h.items[top.index], true
		default:
			top.rank = now
		}
		h.sink(0)
	}
	return item, false
}

// raise says that the rank of the ith item has improved. Its old entry stays behind, and does no harm.
func (h *lazyHeap[T, R]) raise(i int) {
	r, ok := h.rank(h.items[i])
	if !ok {
		return
	}
	h.entries = append(h.entries, entry[R]{i, r})
	for e, child := h.entries, len(h.entries)-1; child > 0 && e[child].before(&e[(child-1)/2]); child = (child - 1) / 2 {
		e[child], e[(child-1)/2] = e[(child-1)/2], e[child]
	}
}

func (h *lazyHeap[T, R]) sink(i int) {
	for e := h.entries; 2*i+1 < len(e); {
		child := 2*i + 1
		if child+1 < len(e) && e[child+1].before(&e[child]) {
			child++
		}
		if !e[child].before(&e[i]) {
			return
		}
		e[i], e[child] = e[child], e[i]
		i = child
	}
}

func ratio(a, b int) float64 { return float64(a) / float64(b) }
