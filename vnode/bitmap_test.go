package vnode_test

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/metad/metad/vnode"
)

func span(first, last vnode.ID) vnode.Range { return vnode.Range{First: first, Last: last} }

func bitmap(t require.TestingT, ranges ...vnode.Range) vnode.Bitmap {
	b, err := vnode.FromRanges(vnode.MaxCount, ranges...)
	require.NoError(t, err)
	return b
}

const drawnCount = 200 // a little over three words

func drawSet(t *rapid.T) (vnode.Bitmap, map[vnode.ID]bool) {
	var ranges []vnode.Range
	set := map[vnode.ID]bool{}
	for range rapid.IntRange(0, 6).Draw(t, "ranges") {
		first := rapid.IntRange(0, drawnCount-1).Draw(t, "first")
		last := rapid.IntRange(first, drawnCount-1).Draw(t, "last")
		ranges = append(ranges, span(vnode.ID(first), vnode.ID(last)))
		for v := first; v <= last; v++ {
			set[vnode.ID(v)] = true
		}
	}
	return bitmap(t, ranges...), set
}

func requireSet(t *rapid.T, want map[vnode.ID]bool, got vnode.Bitmap) {
	members := slices.Sorted(maps.Keys(want))
	require.Equal(t, members, slices.Collect(got.All()))
	require.Equal(t, len(want), got.Len())
	for v := range vnode.ID(drawnCount + 1) {
		require.Equal(t, want[v], got.Has(v))
	}
	for r := range got.Ranges() {
		require.False(t, want[r.First-1] || want[r.Last+1], "run %v is not maximal", r)
	}
	var singles []vnode.Range
	for _, v := range members {
		singles = append(singles, span(v, v))
		require.Equal(t, members[0], got.First())
	}
	require.True(t, got.Equal(bitmap(t, singles...)))
}

func TestBitmapAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, inA := drawSet(t)
		b, inB := drawSet(t)
		rest := maps.Clone(inA)
		maps.DeleteFunc(rest, func(v vnode.ID, _ bool) bool { return inB[v] })
		requireSet(t, rest, a.Minus(b))
		requireSet(t, inA, a)
		require.Equal(t, maps.Equal(inA, inB), a.Equal(b))
		require.Equal(t, maps.Equal(inA, rest), a.Equal(a.Minus(b)))
	})
}

func TestEqualLooksInsideTheSpan(t *testing.T) {
	sameSpan := []vnode.Bitmap{vnode.Full(5), bitmap(t, span(0, 1), span(4, 4)), bitmap(t, span(0, 0), span(3, 4))}
	for i, a := range sameSpan {
		for j, b := range sameSpan {
			require.Equal(t, i == j, a.Equal(b), "%s and %s", a, b)
		}
	}
}

func TestBitmapString(t *testing.T) {
	require.Equal(t, "0-3,9", bitmap(t, span(9, 9), span(2, 3), span(0, 1)).String())
	require.Equal(t, "0-32767", vnode.Full(vnode.MaxCount).String())
	require.Empty(t, vnode.Full(-1).String())
	require.Empty(t, vnode.Bitmap{}.String())
}

func TestIterationStopsWhenAsked(t *testing.T) {
	var seen []vnode.ID
	for v := range bitmap(t, span(3, 4), span(9, 9)).All() {
		seen = append(seen, v)
		break
	}
	require.Equal(t, []vnode.ID{3}, seen)
}

func TestFromRangesRefusesBadInput(t *testing.T) {
	for want, c := range map[string]struct {
		count int
		r     vnode.Range
	}{
		"vnode count 0 is not from 1 to 32768":          {0, span(0, 0)},
		"vnode count 32769 is not from 1 to 32768":      {32769, span(0, 0)},
		"vnode range 3-2 ends before it starts":         {8, span(3, 2)},
		"vnode 8 is out of range for 8 vnodes":          {8, span(0, 8)},
		"vnode 4294967295 is out of range for 8 vnodes": {8, span(0, math.MaxUint32)},
	} {
		_, err := vnode.FromRanges(c.count, c.r)
		require.EqualError(t, err, want)
	}
}
