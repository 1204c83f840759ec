package workerslot

import (
	"cmp"
	"slices"
)

// Move is a number of vnodes that go from one worker to another.
type Move struct {
	From, To WorkerID
	VNodes   int
}

// Moves returns the vnodes that change worker between two layouts of a
// fragment, sorted by From and then To. If either is nil, there are none.
func Moves(before, after *Layout) []Move {
	if before == nil || after == nil || before == after {
		return nil
	}
	was := make([]WorkerID, max(before.vnodes, after.vnodes))
	for _, a := range before.actors {
		for v := range a.VNodes.All() {
			was[v] = a.Worker
		}
	}
	type route struct{ from, to WorkerID }
	moved := map[route]int{}
	for _, a := range after.actors {
		for v := range a.VNodes.All() {
			if int(v) < before.vnodes && was[v] != a.Worker {
				moved[route{was[v], a.Worker}]++
			}
		}
	}
	var moves []Move
	for r, n := range moved {
		moves = append(moves, Move{From: r.from, To: r.to, VNodes: n})
	}
	slices.SortFunc(moves, func(a, b Move) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	return moves
}

// Diff returns, in id order, the actors whose id only after has and those whose
// id only before has. A nil layout has no actors.
func Diff(before, after *Layout) (added, removed []Actor) {
	return after.without(before), before.without(after)
}

func (l *Layout) without(other *Layout) []Actor {
	if l == nil || l == other {
		return nil
	}
	var rest []Actor
	for _, a := range l.actors {
		if _, ok := other.Actor(a.ID); !ok {
			rest = append(rest, a)
		}
	}
	return rest
}

// LeastMovement returns the fewest vnodes that must change worker for before to
// become an even layout with the given counts, or 0 if there is no such layout.
// It is the larger of what workers hold above their ceilings and what they lack
// of their floors. It is a closed formula, so it can check [Layout.Rebalance].
func LeastMovement(before *Layout, counts Counts) int {
	_, total, err := counts.check(before.vnodes)
	if err != nil {
		return 0
	}
	floor, ceiling := before.vnodes/total, (before.vnodes+total-1)/total
	held := map[WorkerID]int{}
	for _, a := range before.actors {
		held[a.Worker] += a.VNodes.Len()
	}
	mustLose, mustGain := 0, 0
	for w, h := range held {
		mustLose += max(0, h-counts[w]*ceiling)
	}
	for w, k := range counts {
		mustGain += max(0, k*floor-held[w])
	}
	return max(mustLose, mustGain)
}
