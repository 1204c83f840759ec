package workerslot

import (
	"math/rand/v2"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/metad/metad/vnode"
)

// drawLayout draws any layout: uneven, scattered, with ids in no order.
func drawLayout(t *rapid.T, vnodes, workers int) *Layout {
	n := rapid.IntRange(1, min(vnodes, 4000)).Draw(t, "actors")
	stride := rapid.IntRange(1, vnodes).Draw(t, "longest run")
	random := drawRandom(t)

	held := make([][]vnode.Range, n)
	for v, seeded := 0, 0; v < vnodes; {
		owner := random.IntN(n)
		if seeded < n {
			owner, seeded = seeded, seeded+1
		}
		length := 1 + random.IntN(min(stride, vnodes-v-(n-seeded)))
		held[owner] = append(held[owner], vnode.Range{First: vnode.ID(v), Last: vnode.ID(v + length - 1)})
		v += length
	}
	actors := make([]Actor, n)
	for i, id := range random.Perm(n) {
		bitmap, err := vnode.FromRanges(vnodes, held[i]...)
		require.NoError(t, err)
		actors[i] = Actor{ID: ActorID(id + 1), Worker: WorkerID(1 + random.IntN(workers)), VNodes: bitmap}
	}
	return newLayout(t, vnodes, actors)
}

func drawCounts(t *rapid.T, vnodes, workers int) Counts {
	counts, random := Counts{}, drawRandom(t)
	for range rapid.IntRange(1, min(vnodes, 4000)).Draw(t, "total") {
		counts[WorkerID(1+random.IntN(workers))]++
	}
	return counts
}

// drawRandom stands in for thousands of draws, which would be slow.
func drawRandom(t *rapid.T) *rand.Rand {
	return rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
}

func newLayout(t require.TestingT, vnodes int, actors []Actor) *Layout {
	l, err := NewLayout(vnodes, actors)
	require.NoError(t, err)
	return l
}

func spread(t require.TestingT, vnodes int, counts Counts) *Layout {
	l, err := Spread(vnodes, counts, 1)
	require.NoError(t, err)
	return l
}

func rebalance(t require.TestingT, l *Layout, counts Counts) *Layout {
	after, err := l.Rebalance(counts, nextID(l))
	require.NoError(t, err)
	return after
}

func nextID(l *Layout) ActorID { return l.actors[len(l.actors)-1].ID + 1 }

// uniform gives the workers 1, 2... the same number of actors.
func uniform(workers, each int) Counts {
	counts := Counts{}
	for w := range workers {
		counts[WorkerID(w+1)] = each
	}
	return counts
}

func actor(id ActorID, worker WorkerID, first, last vnode.ID) Actor {
	return Actor{ID: id, Worker: worker, VNodes: vnode.Full(int(last) + 1).Minus(vnode.Full(int(first)))}
}

func moved(before, after *Layout) int {
	total := 0
	for _, m := range Moves(before, after) {
		total += m.VNodes
	}
	return total
}
