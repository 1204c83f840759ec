package snapshot

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/compute"
)

func TestAFragmentStartsFromItsOriginAndThenNeedsItNoMore(t *testing.T) {
	const saved, begun, next = firstEpoch + 1, firstEpoch + 5, firstEpoch + 6
	for name, id := range map[string]compute.FragmentID{"a rollback": 7, "a clone": 8} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			old := open[int](dir, 1)
			require.NoError(t, start(t, old, firstEpoch))
			for epoch := compute.Epoch(saved); epoch < begun; epoch++ {
				*old.Of("key")++
				require.NoError(t, old.Barrier(compute.Barrier{Epoch: epoch}))
				require.NoError(t, old.Commit(compute.Commit{Epoch: epoch, Keep: []compute.Epoch{saved}}))
			}

			after := plan(t, true)
			f := &after.Fragments[0]
			f.ID, f.FirstEpoch, f.Origin, f.OriginAt = id, 1, compute.Origin{Fragment: 7, Epoch: saved}, begun
			startAt := func(epoch compute.Epoch, keep ...compute.Epoch) *State[int] {
				s := open[int](dir, 1)
				require.NoError(t, s.Commit(compute.Commit{Epoch: epoch, Change: &compute.Change{After: after}, Start: true, Keep: keep}))
				require.Equal(t, 1, *s.Of("key"))
				return s
			}
			s := startAt(begun, saved)
			require.NoError(t, s.Barrier(compute.Barrier{Epoch: next}))
			require.NoError(t, s.Commit(compute.Commit{Epoch: next}))
			if id != 7 {
				require.NoError(t, Forget(dir, "c", 7))
			}
			require.Len(t, names(t, dir), 1)
			startAt(next)
		})
	}
}
