package workerslot

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/metad/metad/vnode"
)

// bruteForce tries every even assignment of vnodes to actors, and returns the
// fewest vnodes that change worker in any.
func bruteForce(before *Layout, counts Counts) int {
	var workers []WorkerID // by actor
	for _, w := range counts.Workers() {
		workers = append(workers, slices.Repeat([]WorkerID{w}, counts[w])...)
	}
	mapping, sizes, best := before.Mapping(), make([]int, len(workers)), math.MaxInt
	var assign func(v, cost int)
	assign = func(v, cost int) {
		if v == before.vnodes {
			if slices.Max(sizes)-slices.Min(sizes) <= 1 {
				best = min(best, cost)
			}
			return
		}
		for i, w := range workers {
			if sizes[i]*len(workers) >= before.vnodes {
				continue // already at the ceiling
			}
			sizes[i]++
			if w == mapping.Owner(vnode.ID(v)).Slot.Worker {
				assign(v+1, cost)
			} else {
				assign(v+1, cost+1)
			}
			sizes[i]--
		}
	}
	assign(0, 0)
	return best
}

func requireEven(t require.TestingT, l *Layout, counts Counts) {
	newLayout(t, l.VNodeCount(), l.Actors())
	require.Equal(t, counts, l.Counts())
	var sizes []int
	for _, a := range l.Actors() {
		sizes = append(sizes, a.VNodes.Len())
	}
	require.LessOrEqual(t, slices.Max(sizes)-slices.Min(sizes), 1)
}

// requireRebalanced checks all that Rebalance promises.
func requireRebalanced(t *rapid.T, before, after *Layout, counts Counts) {
	requireEven(t, after, counts)
	require.Equal(t, LeastMovement(before, counts), moved(before, after))
	require.Same(t, after, rebalance(t, after, counts))

	kept, next := Counts{}, nextID(before)
	for _, a := range after.Actors() {
		old, ok := before.Actor(a.ID)
		if !ok {
			require.Equal(t, next, a.ID)
			next++
			continue
		}
		kept[a.Worker]++
		require.Equal(t, old.Worker, a.Worker)
		require.Zero(t, min(a.VNodes.Minus(old.VNodes).Len(), old.VNodes.Minus(a.VNodes).Len()), "both gains and loses")
	}
	for w, n := range before.Counts() {
		require.Equal(t, min(n, counts[w]), kept[w])
	}
}

func TestRebalanceAgreesWithBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		vnodes := rapid.IntRange(1, 8).Draw(t, "vnodes")
		before, counts := drawLayout(t, vnodes, 3), drawCounts(t, vnodes, 4)
		after := rebalance(t, before, counts)
		requireRebalanced(t, before, after, counts)
		require.Equal(t, bruteForce(before, counts), moved(before, after))
	})
}

func TestRebalanceAgreesWithTheFormula(t *testing.T) {
	sizes := rapid.OneOf(rapid.IntRange(1, 300), rapid.IntRange(1, vnode.MaxCount), rapid.Just(vnode.MaxCount))
	rapid.Check(t, func(t *rapid.T) {
		vnodes, workers := sizes.Draw(t, "vnodes"), rapid.IntRange(1, 50).Draw(t, "workers")
		l := drawLayout(t, vnodes, workers)
		for range 2 {
			counts := drawCounts(t, vnodes, workers+1)
			after := rebalance(t, l, counts)
			requireRebalanced(t, l, after, counts)
			l = after
		}
	})
}

func TestRebalanceSeesOnlyTheOrderOfIDs(t *testing.T) {
	renumber := func(l *Layout) *Layout {
		actors := slices.Clone(l.Actors())
		for i := range actors {
			actors[i].ID = actors[i].ID*7 + 1000
		}
		return newLayout(t, l.VNodeCount(), actors)
	}
	rapid.Check(t, func(t *rapid.T) {
		l, counts := drawLayout(t, 64, 4), drawCounts(t, 64, 5)
		a, b := rebalance(t, l, counts), rebalance(t, renumber(l), counts)
		require.True(t, slices.EqualFunc(a.Actors(), b.Actors(), paired))
	})
}

func TestSpreadIsEvenAndContiguous(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		vnodes := rapid.IntRange(1, vnode.MaxCount).Draw(t, "vnodes")
		counts := drawCounts(t, vnodes, 5)
		l := spread(t, vnodes, counts)
		requireEven(t, l, counts)
		for i, run := range l.Mapping().Runs() {
			require.Equal(t, ActorID(i+1), run.Owner.Actor)
		}
	})
}

func TestKnownMovements(t *testing.T) {
	l := spread(t, 256, uniform(3, 4))
	require.Zero(t, moved(l, rebalance(t, l, uniform(3, 5))))
	require.Equal(t, 64, moved(l, rebalance(t, l, uniform(4, 4))))
}

func TestShrinkingWorkerKeepsItsLargestActors(t *testing.T) {
	l := newLayout(t, 8, []Actor{actor(1, 1, 0, 0), actor(2, 1, 1, 1), actor(3, 1, 2, 7)})
	require.Equal(t, []Actor{actor(1, 1, 0, 3), actor(3, 1, 4, 7)}, rebalance(t, l, Counts{1: 2}).Actors())
}

func TestSpareVNodesFavourNoWorker(t *testing.T) {
	l := spread(t, 256, uniform(10, 10))
	held := Counts{}
	for _, a := range rebalance(t, l, uniform(11, 10)).Actors() {
		held[a.Worker] += a.VNodes.Len()
	}
	for w := range uniform(10, 10) {
		require.InDelta(t, 23.5, held[w], 1.5)
	}
}

func TestRunsStayLongOverManyChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	counts := uniform(8, 4)
	l, runs, actors := spread(t, vnode.MaxCount, counts), 0, 0
	for range 500 {
		counts[WorkerID(1+random.IntN(8))] = 1 + random.IntN(7)
		l = rebalance(t, l, counts)
		runs += len(l.Mapping().Runs())
		actors += len(l.Actors())
	}
	t.Logf("%.1f runs an actor", float64(runs)/float64(actors))
	require.Less(t, runs, 10*actors)
}

func TestBadCountsAreRefused(t *testing.T) {
	l := spread(t, 8, Counts{1: 2})
	for want, counts := range map[string]Counts{
		"a fragment needs at least one actor":            {1: 0},
		"9 actors are more than the fragment's 8 vnodes": {1: 4, 2: 5},
		"worker 2 cannot have -1 actors":                 {1: 4, 2: -1},
		"worker 1 cannot have":                           {1: math.MaxInt, 2: math.MaxInt, 3: 4},
	} {
		_, err := l.Rebalance(counts, 3)
		require.ErrorContains(t, err, want)
		_, err = Spread(8, counts, 3)
		require.ErrorContains(t, err, want)
		require.Zero(t, LeastMovement(l, counts))
	}
}

func TestBadNextIDsAreRefused(t *testing.T) {
	l := spread(t, 8, Counts{1: 2})
	grown := rebalance(t, l, Counts{1: 4})
	for name, addTwo := range map[string]func(ActorID) (*Layout, error){
		"spread":     func(next ActorID) (*Layout, error) { return Spread(8, Counts{1: 2}, next) },
		"rebalance":  func(next ActorID) (*Layout, error) { return l.Rebalance(Counts{1: 4}, next) },
		"follow":     func(next ActorID) (*Layout, error) { return l.Follow(l, grown, next) },
		"follow new": func(next ActorID) (*Layout, error) { return (*Layout)(nil).Follow(nil, l, next) },
	} {
		_, err := addTwo(math.MaxUint32 - 2)
		require.NoError(t, err, name)
		_, err = addTwo(math.MaxUint32 - 1)
		require.ErrorContains(t, err, "actor ids are exhausted", name)
		_, err = addTwo(0)
		require.ErrorContains(t, err, "the next actor id is 0", name)
	}
	_, err := l.Rebalance(Counts{1: 3}, 2)
	require.EqualError(t, err, "the next actor id is 2, but must be above 2")
}

// BenchmarkRebalance has a worker with four actors join.
func BenchmarkRebalance(b *testing.B) {
	for _, size := range []struct{ vnodes, actors int }{{256, 12}, {4096, 400}, {4096, 4000}, {32768, 1024}} {
		b.Run(fmt.Sprintf("%dx%d", size.vnodes, size.actors), func(b *testing.B) {
			l, counts := spread(b, size.vnodes, uniform(size.actors/4, 4)), uniform(size.actors/4+1, 4)
			b.ReportAllocs()
			for b.Loop() {
				rebalance(b, l, counts)
			}
		})
	}
}
