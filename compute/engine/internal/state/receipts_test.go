package state

import (
	"fmt"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/state"
	"github.com/metad/metad/workerslot"
)

func TestEachReceiptFallsToOneWorker(t *testing.T) {
	shared, err := state.Open(t.Context(), state.Config{Dir: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, shared.Close()) })
	workers := map[workerslot.WorkerID]*Receipts{}
	restart := func() {
		for w := range workerslot.WorkerID(4) {
			workers[w] = NewReceipts(Store{Shared: shared, Run: t.Context(), Cluster: "c", Fragment: 1, Worker: w})
		}
	}
	save := func(epoch compute.Epoch, ids ...workerslot.WorkerID) {
		for _, w := range ids {
			require.NoError(t, workers[w].Save(epoch, [][]byte{fmt.Appendf(nil, "%d-%d", epoch, w)}))
		}
	}
	published := func(w workerslot.WorkerID, commit compute.Commit) (got []string) {
		require.NoError(t, workers[w].Publish(commit, func(receipts [][]byte) error {
			for _, receipt := range receipts {
				got = append(got, string(receipt))
			}
			return nil
		}))
		return got
	}
	planOn := func(w workerslot.WorkerID, counts workerslot.Counts) *compute.Plan {
		layout, err := workerslot.Spread(4, counts, 1)
		require.NoError(t, err)
		f := compute.Fragment{ID: 1, Layout: layout}
		for _, a := range layout.Actors() {
			if a.Worker == w {
				f.Actors = append(f.Actors, a)
			}
		}
		return &compute.Plan{Fragments: []compute.Fragment{f}}
	}
	three, two := workerslot.Counts{1: 1, 2: 1, 3: 1}, workerslot.Counts{1: 1, 2: 1}

	// Worker 3 leaves the fragment, and no one would notice its death.
	restart()
	save(2, 1, 2, 3)
	for w, want := range map[workerslot.WorkerID][]string{1: {"2-1", "2-3"}, 2: {"2-2"}, 3: nil} {
		require.Equal(t, want, published(w, compute.Commit{Epoch: 2, Change: &compute.Change{Before: planOn(w, three), After: planOn(w, two)}}))
	}

	// Worker 2 fails to publish epoch 3. Epoch 4 is aborted.
	save(3, 1, 2)
	require.Equal(t, []string{"3-1"}, published(1, compute.Commit{Epoch: 3}))
	require.Error(t, workers[2].Publish(compute.Commit{Epoch: 3}, func([][]byte) error { return errors.New("down") }))
	save(4, 1)
	restart()
	for w, want := range map[workerslot.WorkerID][]string{1: {"3-2"}, 2: nil} {
		require.Equal(t, want, published(w, compute.Commit{Epoch: 3, Start: true, Change: &compute.Change{After: planOn(w, two)}}))
	}

	save(5, 1, 2)
	for _, w := range []workerslot.WorkerID{1, 2} {
		stop := &compute.Change{Before: planOn(w, two), After: planOn(0, two), Stop: true}
		require.Equal(t, []string{fmt.Sprint("5-", w)}, published(w, compute.Commit{Epoch: 5, Change: stop}))
	}
	left, err := shared.List(t.Context(), "c/1/")
	require.NoError(t, err)
	require.Empty(t, left)
}
