package weighted

import (
	"cmp"
	"slices"
)

const (
	// rounds bounds how often the workers' totals are settled again, because some could not be shared out.
	rounds = 12
	// effortPerItem bounds a search's steps. Ordinary problems use a small part of it.
	effortPerItem, leastEffort = 100, 200_000
	// stateCap is how many times the mean actor's state one actor may gather.
	stateCap = 3
	// exchangeCandidates is how many of an actor's hottest items are tried in an exchange.
	exchangeCandidates = 16
)

// A search tries to bring every actor down to one limit.
type search struct {
	board
	style
	limit, maxBytes float64
	effort          int
}

func newSearch(p Problem, items []item, limit float64, style style) *search {
	s := &search{board: newBoard(p, items), style: style, limit: limit, effort: leastEffort + effortPerItem*len(items)}
	if p.Bytes != nil {
		s.maxBytes = stateCap*sum(p.Bytes)/float64(len(p.Workers)) + slices.Max(p.Bytes)
	}
	for _, w := range s.workers {
		w.capacity = limit * float64(len(w.actors))
		w.reserve = w.capacity * style.margin
	}
	return s
}

// run returns the items' owners, or nil if it finds no layout within the limit.
func (s *search) run() []int {
	for range rounds {
		fullestFirst := slices.Clone(s.workers)
		slices.SortStableFunc(fullestFirst, func(a, b *worker) int { return cmp.Compare(b.load-b.capacity, a.load-a.capacity) })
		for _, w := range fullestFirst {
			s.shed(w)
		}
		left := 0.0
		for _, w := range s.workers {
			// Items do not divide, so a worker may hold less than its actors' limits add up to.
			if excess := s.share(w.actors); excess > 0 {
				w.capacity, left = min(w.capacity, w.load-excess), left+excess
			}
		}
		if left == 0 {
			break
		}
	}
	// As a last resort, single actors trade across workers.
	if s.share(s.actors) > 0 {
		return nil
	}
	s.takeBack()
	s.isolateHottest()
	s.fillEmpty()
	return s.result()
}

// spend counts some steps, and reports whether the search may go on.
func (s *search) spend(steps int) bool {
	s.effort -= steps
	return s.effort > 0
}

// share moves items among these actors, and returns how much load they still have above the limit.
func (s *search) share(actors []*actor) (excess float64) {
	for progress := true; progress; {
		progress, excess = false, 0
		for _, a := range actors {
			for a.load > s.limit && s.spend(len(actors)) && s.relieve(a, actors) {
				progress = true
			}
			excess += max(0, a.load-s.limit)
		}
	}
	return excess
}

// relieve passes some of an actor's load to another, which stays within the limit. It reports whether it could.
func (s *search) relieve(a *actor, others []*actor) bool {
	if s.give(a, slices.MinFunc(others, byLoad)) {
		return true
	}
	others = slices.DeleteFunc(slices.Clone(others), func(o *actor) bool { return o.load >= s.limit })
	slices.SortFunc(others, byLoad)
	return slices.ContainsFunc(others, func(o *actor) bool { return s.give(a, o) }) ||
		slices.ContainsFunc(others, func(o *actor) bool { return s.exchange(a, o) })
}

// mayTake reports whether an actor may have an item, whatever that does to its load.
func (s *search) mayTake(to *actor, rank int) bool {
	it := &s.items[rank]
	return (it.bytes == 0 || to.bytes+it.bytes <= s.maxBytes) && (!it.pinned || s.owners[rank].worker == to.worker)
}

// give moves the coolest item that ends an actor's excess, or else the hottest that the other has room for.
func (s *search) give(from, to *actor) bool {
	at := max(s.firstWithin(from.ranks, s.limit-to.load), s.firstWithin(from.ranks, from.load-s.limit)-1)
	for _, rank := range from.ranks[at:] {
		if s.items[rank].load == 0 || !s.spend(1) {
			break
		}
		if s.mayTake(to, rank) {
			s.move(rank, to)
			return true
		}
	}
	return false
}

// exchange trades one item for cooler ones that add up to less. Of the trades that it tries, it makes
// the one that takes the most off the excess.
func (s *search) exchange(from, to *actor) bool {
	room, excess := s.limit-to.load, from.load-s.limit
	best, bestGain, bestBack := 0, s.limit*1e-9, []int(nil)
	for _, rank := range from.ranks[:min(len(from.ranks), exchangeCandidates)] {
		load := s.items[rank].load
		if !s.mayTake(to, rank) {
			continue
		}
		cooler := to.ranks[s.firstWithin(to.ranks, load-bestGain):]
		for skip := range min(len(cooler), exchangeCandidates) {
			back, total := s.cover(cooler[skip:], load-room, from)
			gain := min(load-total, excess)
			if total >= load-room && (gain > bestGain || gain == bestGain && len(back) < len(bestBack)) {
				best, bestGain, bestBack = rank, gain, back
			}
			if len(back) > exchangeCandidates || s.effort <= 0 {
				break // with so many small items, any start gives about the same total
			}
		}
	}
	if bestBack == nil {
		return false
	}
	s.move(best, to)
	for _, rank := range bestBack {
		s.move(rank, from)
	}
	return true
}

// cover picks few of these items, for an actor to take, that add up to little more than the need.
// Their total is below the need if they are not enough.
func (s *search) cover(ranks []int, need float64, taker *actor) (picked []int, total float64) {
	bytes := 0.0
	for len(ranks) > 0 && total < need && s.spend(1) {
		at := s.firstWithin(ranks, need-total)
		if at == len(ranks) || len(picked) > 0 && at > 0 {
			at-- // the coolest that is enough
		}
		rank := ranks[at]
		if it := &s.items[rank]; s.mayTake(taker, rank) && (it.bytes == 0 || taker.bytes+bytes+it.bytes <= s.maxBytes) {
			picked, total, bytes = append(picked, rank), total+it.load, bytes+it.bytes
		}
		ranks = ranks[at+1:]
	}
	return picked, total
}

// takeBack undoes the moves that turned out to be needless, first those between workers.
func (s *search) takeBack() {
	for _, acrossOnly := range []bool{true, false} {
		for rank, it := range slices.Backward(s.items) {
			home, owner := s.actors[it.home], s.owners[rank]
			if owner == home || acrossOnly && owner.worker == home.worker {
				continue
			}
			if acrossOnly && home.load+it.load > s.limit && s.spend(len(home.worker.actors)) {
				home = slices.MinFunc(home.worker.actors, byLoad)
			}
			if home.load+it.load <= s.limit && s.mayTake(home, rank) {
				s.move(rank, home)
			}
		}
	}
}

// isolateHottest leaves an item that sets the bound alone on its actor, as far as that takes no move
// between workers. Its actor holds all the others up, so even a little less load there is a gain.
func (s *search) isolateHottest() {
	hot := s.owners[0]
	if s.items[0].load*(1+Tolerance) < s.limit {
		return
	}
	neighbours := slices.DeleteFunc(slices.Clone(hot.worker.actors), func(a *actor) bool { return a == hot })
	for len(hot.ranks) > 1 && len(neighbours) > 0 && s.spend(len(neighbours)) {
		rank, to := hot.ranks[len(hot.ranks)-1], slices.MinFunc(neighbours, byLoad)
		if to.load+s.items[rank].load > s.items[0].load || !s.mayTake(to, rank) {
			return
		}
		s.move(rank, to)
	}
}
