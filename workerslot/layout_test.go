package workerslot

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/vnode"
)

func TestNewLayoutRefusesBadInput(t *testing.T) {
	for want, actors := range map[string][]Actor{
		"vnode 0 has no actor":            nil,
		"vnode 7 has no actor":            {actor(1, 1, 0, 6)},
		"vnode 4 has two actors: 1 and 2": {actor(2, 1, 4, 7), actor(1, 1, 0, 4)},
		"actor id 0 is not allowed":       {actor(0, 1, 0, 7)},
		"actor 1 is given twice":          {actor(1, 1, 0, 3), actor(1, 2, 4, 7)},
		"actor 2 has no vnodes":           {actor(1, 1, 0, 7), {ID: 2}},

		"actor 1 has vnode 8, which is out of range for 8 vnodes": {actor(1, 1, 0, 8)},
	} {
		_, err := NewLayout(8, actors)
		require.EqualError(t, err, want)
	}
	_, err := NewLayout(0, nil)
	require.EqualError(t, err, "vnode count 0 is not from 1 to 32768")
}

func TestSlotsRankAWorkersActorsByID(t *testing.T) {
	l := newLayout(t, 8, []Actor{actor(9, 1, 0, 1), actor(5, 2, 2, 4), actor(3, 1, 5, 7)})
	require.Equal(t, []vnode.Run[Owner]{
		{Range: vnode.Range{First: 0, Last: 1}, Owner: Owner{9, Slot{1, 1}}},
		{Range: vnode.Range{First: 2, Last: 4}, Owner: Owner{5, Slot{2, 0}}},
		{Range: vnode.Range{First: 5, Last: 7}, Owner: Owner{3, Slot{1, 0}}},
	}, l.Mapping().Runs())
	require.Equal(t, Counts{1: 2, 2: 1}, l.Counts())
}

func TestDiffAndMoves(t *testing.T) {
	before := newLayout(t, 8, []Actor{actor(1, 3, 0, 3), actor(2, 2, 4, 7)})
	after := newLayout(t, 8, []Actor{actor(2, 2, 0, 0), actor(3, 1, 1, 5), actor(4, 2, 6, 7)})
	require.Equal(t, []Move{{2, 1, 2}, {3, 1, 3}, {3, 2, 1}}, Moves(before, after))
	require.Empty(t, Moves(nil, after))

	added, removed := Diff(before, after)
	require.Equal(t, after.Actors()[1:], added)
	require.Equal(t, before.Actors()[:1], removed)
	added, removed = Diff(nil, after)
	require.Equal(t, after.Actors(), added)
	require.Empty(t, removed)
}

func TestLayoutsAreSmall(t *testing.T) {
	liveHeap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	// The worst case: each actor's vnodes are strewn over the whole range.
	layouts, start := make([]*Layout, 200), liveHeap()
	for i := range layouts {
		actors := make([]Actor, 100)
		for k := range actors {
			var ranges []vnode.Range
			for v := vnode.ID(k); v < 256; v += 100 {
				ranges = append(ranges, vnode.Range{First: v, Last: v})
			}
			bitmap, err := vnode.FromRanges(256, ranges...)
			require.NoError(t, err)
			actors[k] = Actor{ID: ActorID(k + 1), Worker: 1, VNodes: bitmap}
		}
		layouts[i] = newLayout(t, 256, actors)
	}
	perActor := (liveHeap() - start) / (len(layouts) * 100)
	runtime.KeepAlive(layouts)
	t.Logf("%d bytes an actor", perActor)
	require.LessOrEqual(t, perActor, 100)
}
