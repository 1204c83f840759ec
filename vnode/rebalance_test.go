package vnode_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/vnode"
)

// Least movement is property-tested in workerslot, through Layout.Rebalance.

func ExampleRebalance() {
	low, _ := vnode.FromRanges(12, vnode.Range{First: 0, Last: 5})
	high := vnode.Full(12).Minus(low)
	fmt.Println(vnode.Rebalance(12, []vnode.Worker{
		{Before: []vnode.Bitmap{low}, After: 1},
		{Before: []vnode.Bitmap{high}, After: 1},
		{After: 1}, // a third worker joins
	}))
	// Output: [0-3 8-11 4-7] <nil>
}

func TestRebalanceRefusesBadInput(t *testing.T) {
	all := []vnode.Bitmap{vnode.Full(4)}
	for want, workers := range map[string][]vnode.Worker{
		"0 actors cannot share 4 vnodes":              {{Before: all}},
		"5 actors cannot share 4 vnodes":              {{Before: all, After: 2}, {After: 3}},
		"a worker cannot have -1 actors for 4 vnodes": {{Before: all, After: 2}, {After: -1}},
		"vnode 0 has two owners":                      {{Before: all, After: 1}, {Before: all}},
		"vnode 3 has no owner":                        {{Before: []vnode.Bitmap{vnode.Full(3)}, After: 1}},
		"vnode 4 is out of range for 4 vnodes":        {{Before: []vnode.Bitmap{vnode.Full(5)}, After: 1}},
	} {
		_, err := vnode.Rebalance(4, workers)
		require.EqualError(t, err, want)
	}
	_, err := vnode.Rebalance(-1, nil)
	require.EqualError(t, err, "vnode count -1 is not from 1 to 32768")
}
