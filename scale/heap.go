package scale

import "slices"

// A rank orders choices. The lower is the better, and each criterion only breaks the ties of those before it.
type rank [criteria]float64

func (r *rank) less(other *rank) bool {
	for i := range r {
		if r[i] != other[i] {
			return r[i] < other[i]
		}
	}
	return false
}

// A lazyHeap finds the best of some items whose ranks may worsen at any time, but never improve.
// It need not be told: it ranks an item again when that comes to the top.
type lazyHeap[T any] struct {
	entries []ranked[T]
	// rank returns false once an item is out of the running.
	rank func(T) (rank, bool)
}

type ranked[T any] struct {
	item T
	rank rank
}

func newLazyHeap[T any](items []T, rank func(T) (rank, bool)) *lazyHeap[T] {
	h := new(lazyHeap[T])
	h.reset(items, rank)
	return h
}

// reset starts again with other items, in the same memory.
func (h *lazyHeap[T]) reset(items []T, rank func(T) (rank, bool)) {
	h.entries, h.rank = slices.Grow(h.entries[:0], len(items)), rank
	for _, item := range items {
		if r, ok := rank(item); ok {
			h.entries = append(h.entries, ranked[T]{item, r})
		}
	}
	for i := len(h.entries)/2 - 1; i >= 0; i-- {
		h.sink(i)
	}
}

// best returns the best item and its rank, and leaves it in the heap.
func (h *lazyHeap[T]) best() (ranked[T], bool) {
	for len(h.entries) > 0 {
		top := &h.entries[0]
		switch now, ok := h.rank(top.item); {
		case !ok:
			last := len(h.entries) - 1
			*top, h.entries = h.entries[last], h.entries[:last]
		case now == top.rank:
			return *top, true
		default:
			top.rank = now
		}
		h.sink(0)
	}
	return ranked[T]{}, false
}

func (h *lazyHeap[T]) sink(i int) {
	for e := h.entries; 2*i+1 < len(e); {
		child := 2*i + 1
		if child+1 < len(e) && e[child+1].rank.less(&e[child].rank) {
			child++
		}
		if !e[child].rank.less(&e[i].rank) {
			return
		}
		e[i], e[child] = e[child], e[i]
		i = child
	}
}

func ratio(a, b int) float64 { return float64(a) / float64(b) }
