package vnode

import (
	"cmp"
	"slices"

	"github.com/cockroachdb/errors"
)

// Worker is one worker's part in a [Rebalance].
type Worker struct {
	// Before holds the vnodes of each of its present actors. If it is to have
	// fewer actors, those at the end go.
	Before []Bitmap
	// After is the number of actors that it is to have.
	After int
}

// Rebalance shares count vnodes, each now held by one actor, among the actors
// that the workers are to have. It returns their bitmaps worker by worker:
// first the actors that stay, in their order, then the new ones.
//
// The bitmaps differ in size by at most one, and no such result moves fewer
// vnodes between workers. No actor both gains and loses. As a best effort, few
// vnodes move between actors and runs stay long.
func Rebalance(count int, workers []Worker) ([]Bitmap, error) {
	b, err := newBalancer(count, workers)
	if err != nil {
		return nil, err
	}
	b.setQuotas()
	b.extendRuns()
	b.handOut()
	return b.bitmaps(), nil
}

// A balancer first settles what each actor, and so each worker, must gain or
// lose. Every move that brings both ends closer to that is then as good as any
// other for least movement, which leaves it free to choose those that keep
// runs long.
type balancer struct {
	actors  []actor // those that stay or are new, by worker; then those that go
	staying int     // how many of the actors stay or are new
	workers []tally
	owner   []int32 // by vnode, an index into actors
}

type actor struct {
	before  Bitmap
	worker  int
	surplus int // vnodes to lose, or if negative to gain
	extra   bool
	changed bool
}

type tally struct {
	surplus int // the sum of its actors' surpluses
	needy   int // none of its actors before this index lacks vnodes
}

const nobody = -1

func newBalancer(count int, workers []Worker) (*balancer, error) {
	if err := checkCount(count); err != nil {
		return nil, err
	}
	staying, going := 0, 0
	for _, w := range workers {
		if w.After < 0 || w.After > count {
			return nil, errors.Newf("a worker cannot have %d actors for %d vnodes", w.After, count)
		}
		staying += w.After
		going += max(0, len(w.Before)-w.After)
	}
	if staying < 1 || staying > count {
		return nil, errors.Newf("%d actors cannot share %d vnodes", staying, count)
	}

	b := &balancer{
		actors:  make([]actor, staying, staying+going),
		staying: staying,
		workers: make([]tally, len(workers)),
		owner:   slices.Repeat([]int32{nobody}, count),
	}
	start := 0
	for i, w := range workers {
		b.workers[i].needy = start
		for k := range w.After {
			b.actors[start+k].worker = i
		}
		for k, held := range w.Before {
			if k < w.After {
				b.actors[start+k].before = held
			} else {
				b.actors = append(b.actors, actor{before: held, worker: i})
			}
		}
		start += w.After
	}
	return b, b.claim()
}

// claim records who holds what. Until quotas are set, all of it is surplus.
func (b *balancer) claim() error {
	for i := range b.actors {
		for r := range b.actors[i].before.Ranges() {
			if err := r.check(len(b.owner)); err != nil {
				return err
			}
			for v := r.First; v <= r.Last; v++ {
				if b.owner[v] != nobody {
					return errors.Newf("vnode %d has two owners", v)
				}
				b.owner[v] = int32(i)
			}
			b.adjust(i, r.len())
		}
	}
	if v := slices.Index(b.owner, nobody); v >= 0 {
		return errors.Newf("vnode %d has no owner", v)
	}
	return nil
}

func (b *balancer) adjust(i, by int) {
	a := &b.actors[i]
	a.surplus += by
	b.workers[a.worker].surplus += by
}

// setQuotas allows each actor the same number of vnodes, and the remainder one
// each to the actors where it saves most: a move between workers above all,
// then a move between actors.
func (b *balancer) setQuotas() {
	each, spare := len(b.owner)/b.staying, len(b.owner)%b.staying
	for i := range b.staying {
		b.adjust(i, -each)
	}
	granted := make([]int, 0, b.staying)
	for _, saves := range []struct{ worker, actor bool }{{true, true}, {true, false}, {false, true}, {}} {
		granted = granted[:0]
		for i := range b.staying {
			a := &b.actors[i]
			if a.extra || saves.worker && b.workers[a.worker].surplus <= 0 || saves.actor && a.surplus <= 0 {
				continue
			}
			a.extra = true
			b.adjust(i, -1)
			granted = append(granted, i)
		}
		// Take back what is too many at even steps, so that no worker is favoured.
		for k, over := 0, len(granted)-spare; k < over; k++ {
			b.adjust(granted[k*len(granted)/over], +1)
		}
		if spare -= len(granted); spare <= 0 {
			return
		}
	}
}

// take gives v to an actor, and reports true, if that is a step to the quotas.
func (b *balancer) take(taker int, v ID) bool {
	giver := int(b.owner[v])
	from, to := &b.actors[giver], &b.actors[taker]
	if from.surplus <= 0 || to.surplus >= 0 {
		return false
	}
	if from.worker != to.worker && (b.workers[from.worker].surplus <= 0 || b.workers[to.worker].surplus >= 0) {
		return false
	}
	b.owner[v] = int32(taker)
	from.changed, to.changed = true, true
	b.adjust(giver, -1)
	b.adjust(taker, +1)
	return true
}

// grow extends one of an actor's runs in both directions as far as it may.
func (b *balancer) grow(taker int, r Range) {
	for r.First > 0 && b.take(taker, r.First-1) {
		r.First--
	}
	for int(r.Last)+1 < len(b.owner) && b.take(taker, r.Last+1) {
		r.Last++
	}
}

// extendRuns makes the moves that need no new run.
func (b *balancer) extendRuns() {
	for i := range b.staying {
		if b.actors[i].surplus < 0 {
			for r := range b.actors[i].before.Ranges() {
				b.grow(i, r)
			}
		}
	}
}

// handOut makes the remaining moves. An actor parts with its shortest runs
// first, so that scraps do not pile up over many changes.
func (b *balancer) handOut() {
	var runs []Range
	abroad := 0 // no actor before this index can take from another worker
	for i := range b.actors {
		giver := &b.actors[i]
		if giver.surplus <= 0 {
			continue
		}
		runs = runs[:0]
		for r := range giver.before.Ranges() {
			runs = append(runs, r)
		}
		slices.SortStableFunc(runs, func(x, y Range) int { return cmp.Compare(x.len(), y.len()) })

		home := &b.workers[giver.worker]
		for _, r := range runs {
			for end := r.Last + 1; end > r.First && giver.surplus > 0; end-- {
				v := end - 1
				if int(b.owner[v]) != i {
					continue
				}
				// The surpluses sum to zero, so there is always a taker.
				taker := &home.needy
				if home.surplus > 0 {
					taker = &abroad
				}
				for !b.take(*taker, v) {
					*taker++
				}
				b.grow(*taker, Range{v, v})
			}
		}
	}
}

// bitmaps reads the result off b.owner. An unchanged actor keeps its bitmap.
func (b *balancer) bitmaps() []Bitmap {
	// Each actor's runs are a linked list, so that all share one slice.
	type link struct {
		Range
		previous int
	}
	links := make([]link, 0, 2*b.staying)
	latest := slices.Repeat([]int{nobody}, b.staying)
	for v := 0; v < len(b.owner); {
		first, i := v, b.owner[v]
		for v < len(b.owner) && b.owner[v] == i {
			v++
		}
		links = append(links, link{Range{ID(first), ID(v - 1)}, latest[i]})
		latest[i] = len(links) - 1
	}

	after := make([]Bitmap, b.staying)
	var runs []Range
	for i := range after {
		if !b.actors[i].changed {
			after[i] = b.actors[i].before
			continue
		}
		runs = runs[:0]
		for k := latest[i]; k != nobody; k = links[k].previous {
			runs = append(runs, links[k].Range)
		}
		after[i] = union(runs)
	}
	return after
}
