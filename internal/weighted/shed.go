package weighted

import (
	"cmp"
	"slices"
)

// swapPartners is how many of the emptiest workers are tried for a swap.
const swapPartners = 4

func (w *worker) room() float64 { return w.capacity - w.reserve - w.load }

func byRoom(a, b *worker) int { return cmp.Compare(a.room(), b.room()) }

// movable returns the ranks of the items that may leave a worker, hottest first.
func (s *search) movable(w *worker) (ranks []int) {
	for _, a := range w.actors {
		ranks = append(ranks, a.ranks...)
	}
	s.spend(len(ranks))
	slices.Sort(ranks)
	return slices.DeleteFunc(ranks, func(rank int) bool { return s.items[rank].pinned })
}

// price is what it costs to take an item off its worker. For one that has left its own already, that is paid.
func (s *search) price(rank int) float64 {
	if it := &s.items[rank]; s.owners[rank].worker == s.actors[it.home].worker {
		return it.price
	}
	return leastPrice / 10
}

// shed brings a worker down to its capacity, if the others have room, by the items that give the most
// relief for their price.
func (s *search) shed(w *worker) {
	if w.load <= w.capacity || s.effort <= 0 {
		return
	}
	offers := s.movable(w)
	slices.SortStableFunc(offers, func(a, b int) int { return cmp.Compare(s.items[b].load*s.price(a), s.items[a].load*s.price(b)) })
	for w.load > w.capacity && s.spend(len(s.workers)) {
		to := slices.MinFunc(slices.MaxFunc(s.workers, byRoom).actors, byLoad)
		unfit := func(rank int) bool {
			load := s.items[rank].load
			return load == 0 || load > to.worker.room() || s.owners[rank].worker != w || !s.mayTake(to, rank)
		}
		for len(offers) > 0 && unfit(offers[0]) {
			offers = offers[1:]
		}
		if len(offers) == 0 {
			break
		}
		// Load beyond what the worker must lose is no relief, so the last item is the cheapest that is enough.
		best, need := offers[0], -w.room()
		relief := func(rank int) float64 { return min(s.items[rank].load, need) / s.price(rank) }
		if s.items[best].load > need && s.spend(len(offers)) {
			for _, rank := range offers {
				if !unfit(rank) && relief(rank) >= relief(best) {
					best = rank
				}
			}
		}
		if s.tight {
			to = s.tightestFit(best, to)
		}
		s.move(best, to)
	}
	for w.load > w.capacity && s.effort > 0 {
		if !s.swap(w) {
			return
		}
	}
}

// tightestFit returns an actor for an item, on the worker that has the least room that is enough.
func (s *search) tightestFit(rank int, roomiest *actor) *actor {
	best := roomiest
	for _, w := range s.workers {
		if w.room() >= s.items[rank].load && w.room() < best.worker.room() {
			if a := slices.MinFunc(w.actors, byLoad); s.mayTake(a, rank) {
				best = a
			}
		}
	}
	return best
}

// swap trades one of a worker's items for a cooler one of another worker, and reports whether it could.
// It is for when no item fits anywhere else as a whole.
func (s *search) swap(w *worker) bool {
	partners := slices.Clone(s.workers)
	s.spend(len(partners))
	slices.SortStableFunc(partners, func(a, b *worker) int { return byRoom(b, a) })
	ours := s.movable(w)
	out, in, bestRelief := 0, 0, 0.0
	for _, partner := range partners[:min(len(partners), swapPartners)] {
		if partner.room() <= 0 {
			break
		}
		theirs := s.movable(partner)
		for _, rank := range ours {
			load := s.items[rank].load
			ideal := s.firstWithin(theirs, load-min(-w.room(), partner.room()))
			for _, other := range theirs[max(0, ideal-1):min(len(theirs), ideal+1)] {
				gain := load - s.items[other].load
				relief := min(gain, -w.room()) / (s.price(rank) + s.price(other))
				if gain > s.limit*1e-9 && gain <= partner.room() && relief > bestRelief && s.mayTake(s.owners[other], rank) && s.mayTake(s.owners[rank], other) {
					out, in, bestRelief = rank, other, relief
				}
			}
		}
	}
	if bestRelief == 0 {
		return false
	}
	from, to := s.owners[out], s.owners[in]
	s.move(out, to)
	s.move(in, from)
	return true
}
