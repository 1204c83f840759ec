package vnode_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/metad/metad/vnode"
)

type run = vnode.Run[string]

func owns(owner string, first, last vnode.ID) run { return run{Range: span(first, last), Owner: owner} }

func TestMappingAgreesWithASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		owners := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 1, 50).Draw(t, "owners")
		var runs []run
		for v, owner := range owners {
			runs = append(runs, owns(owner, vnode.ID(v), vnode.ID(v)))
		}
		runs = rapid.Permutation(runs).Draw(t, "order")
		given := slices.Clone(runs)

		mapping, err := vnode.NewMapping(given)
		require.NoError(t, err)
		require.Equal(t, runs, given)
		require.Equal(t, len(owners), mapping.Count())
		for v, owner := range owners {
			require.Equal(t, owner, mapping.Owner(vnode.ID(v)))
		}
		require.Empty(t, mapping.Owner(vnode.ID(len(owners))))
		require.Len(t, mapping.Runs(), len(slices.Compact(owners)))
	})
}

func TestZeroMappingIsEmpty(t *testing.T) {
	var mapping vnode.Mapping[string]
	require.Zero(t, mapping.Count())
	require.Empty(t, mapping.Owner(0))
}

func TestNewMappingRefusesBadInput(t *testing.T) {
	for want, runs := range map[string][]run{
		"a mapping needs at least one vnode":           nil,
		"vnode 0 has no owner":                         {owns("a", 1, 3)},
		"vnode 4 has no owner":                         {owns("a", 0, 3), owns("a", 5, 6)},
		"vnode 3 has two owners: a and b":              {owns("a", 0, 3), owns("b", 3, 6)},
		"vnode range 4-3 ends before it starts":        {owns("a", 0, 3), owns("b", 4, 3)},
		"vnode 32768 is out of range for 32768 vnodes": {owns("a", 0, 32768)},
	} {
		_, err := vnode.NewMapping(runs)
		require.EqualError(t, err, want)
	}
}
