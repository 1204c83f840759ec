package server

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// Owners come from so few that neighbours, and a vnode's old and new one, are often the same.
var anyOwner = rapid.SampledFrom([]workerslot.Owner{
	{Actor: 1, Slot: workerslot.Slot{Worker: 1}},
	{Actor: 1, Slot: workerslot.Slot{Worker: 2}},
	{Actor: 1, Slot: workerslot.Slot{Worker: 2, Index: 1}},
	{Actor: 2, Slot: workerslot.Slot{Worker: 1}},
})

// runsOf joins the neighbours that have the same owner, and leaves out the vnodes that have none.
func runsOf(owners []workerslot.Owner) (runs []vnode.Run[workerslot.Owner]) {
	for v, owner := range owners {
		switch {
		case owner == workerslot.Owner{}:
		case v > 0 && owner == owners[v-1]:
			runs[len(runs)-1].Last++
		default:
			runs = append(runs, vnode.Run[workerslot.Owner]{Range: vnode.Range{First: vnode.ID(v), Last: vnode.ID(v)}, Owner: owner})
		}
	}
	return runs
}

func TestChangedRunsAreExactlyTheVnodesThatChanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		after := rapid.SliceOfN(anyOwner, 1, 40).Draw(t, "after")
		before, changed := make([]workerslot.Owner, len(after)), make([]workerslot.Owner, len(after))
		if !rapid.Bool().Draw(t, "snapshot") {
			before = rapid.SliceOfN(anyOwner, len(after), len(after)).Draw(t, "before")
		}
		for v := range after {
			if before[v] != after[v] {
				changed[v] = after[v]
			}
		}

		want, got := runsOf(changed), changedRuns(runsOf(before), runsOf(after))
		require.Len(t, got, len(want))
		for i, run := range want {
			require.Equal(t,
				[]int{int(run.First), int(run.Last), int(run.Owner.Actor), int(run.Owner.Slot.Worker), run.Owner.Slot.Index},
				[]int{int(got[i].GetFirst()), int(got[i].GetLast()), int(got[i].GetActorId()), int(got[i].GetWorkerId()), int(got[i].GetSlot())})
		}
	})
}
