package snapshot

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

const firstEpoch = 10

func open[T any](dir string, worker workerslot.WorkerID) *State[T] {
	return New[T](dir, &compute.Host{Run: &protocol.Run{Cluster: "c", Worker: worker}}, "data")
}

// plan has one vnode, which is on this worker or on another.
func plan(t *testing.T, here bool) *compute.Plan {
	layout, err := workerslot.NewLayout(1, []workerslot.Actor{{ID: 1, Worker: 1, VNodes: vnode.Full(1)}})
	require.NoError(t, err)
	f := compute.Fragment{ID: 7, Name: "data", FirstEpoch: firstEpoch, Layout: layout}
	if here {
		f.Actors = layout.Actors()
	}
	return &compute.Plan{Fragments: []compute.Fragment{f}}
}

func start[T any](t *testing.T, s *State[T], epoch compute.Epoch) error {
	return s.Commit(compute.Commit{Epoch: epoch, Change: &compute.Change{After: plan(t, true)}, Start: true})
}

func names(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestAMovingVNodeHasNoOwnerFromTheBarrierToTheCommit(t *testing.T) {
	dir := t.TempDir()
	from, to := open[int](dir, 1), open[int](dir, 2)
	require.NoError(t, start(t, from, firstEpoch))
	*from.Of("key") += 5

	leaves, comes := &compute.Change{Before: plan(t, true), After: plan(t, false)}, &compute.Change{After: plan(t, true)}
	require.NoError(t, from.Barrier(compute.Barrier{Epoch: 11, Change: leaves}))
	require.NoError(t, to.Barrier(compute.Barrier{Epoch: 11, Change: comes}))
	require.Nil(t, from.Of("key"))
	require.Nil(t, to.Of("key"))

	require.NoError(t, from.Commit(compute.Commit{Epoch: 11, Change: leaves}))
	require.NoError(t, to.Commit(compute.Commit{Epoch: 11, Change: comes}))
	require.Nil(t, from.Of("key"))
	require.Equal(t, new(5), to.Of("key"))
}

func TestARecoveryLoadsExactlyItsEpoch(t *testing.T) {
	dir := t.TempDir()
	zombie := open[map[string]int](dir, 1)
	require.NoError(t, start(t, zombie, firstEpoch))
	require.NoError(t, zombie.Barrier(compute.Barrier{Epoch: 11})) // A zero value is state too.
	*zombie.Of("key") = map[string]int{"key": 1}
	require.NoError(t, zombie.Barrier(compute.Barrier{Epoch: 12}))

	next := open[map[string]int](dir, 2)
	require.NoError(t, start(t, next, 11))
	require.NotNil(t, next.Of("key"))
	require.Empty(t, *next.Of("key"))

	require.ErrorContains(t, start(t, open[map[string]int](dir, 2), 13), "as of epoch 13: vnode 0 is missing")
	require.NoError(t, os.Remove(filepath.Join(dir, "c.7.11.1")))
	require.ErrorContains(t, start(t, open[map[string]int](dir, 2), 11), "went on to epoch 12: metad may have been restored from a backup")
	require.NoError(t, os.Truncate(filepath.Join(dir, "c.7.12.1"), 5))
	require.ErrorContains(t, start(t, open[map[string]int](dir, 2), 12), "c.7.12.1")
	require.ErrorContains(t, start(t, New[int](dir, next.host, "other"), 11), "no such fragment")
}

func TestOnlyWhatNoOneNeedsIsDeleted(t *testing.T) {
	dir := t.TempDir()
	others := []string{"c.70.11.1", "d.7.11.1"}
	for _, name := range others {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	s := open[int](dir, 1)
	require.NoError(t, start(t, s, firstEpoch))
	for _, epoch := range []compute.Epoch{11, 12, 13, 14} {
		require.NoError(t, s.Barrier(compute.Barrier{Epoch: epoch}))
	}
	require.NoError(t, s.Commit(compute.Commit{Epoch: 13, Keep: []compute.Epoch{11}}))
	require.Equal(t, append([]string{"c.7.11.1", "c.7.13.1", "c.7.14.1"}, others...), names(t, dir))

	require.NoError(t, Forget(dir, "c", 7))
	require.Equal(t, others, names(t, dir))
}

func TestKeysFollowTheJobsHash(t *testing.T) {
	const count = 64
	layout, err := workerslot.NewLayout(count, []workerslot.Actor{{ID: 1, Worker: 1, VNodes: vnode.Full(count)}})
	require.NoError(t, err)
	f := compute.Fragment{ID: 7, Name: "data", FirstEpoch: firstEpoch, Layout: layout, Actors: layout.Actors(), Hash: vnode.Murmur2}
	s := open[int](t.TempDir(), 1)
	require.Nil(t, s.At(0))
	require.NoError(t, s.Commit(compute.Commit{Epoch: firstEpoch, Change: &compute.Change{After: &compute.Plan{Fragments: []compute.Fragment{f}}}, Start: true}))

	v := vnode.Murmur2.OfString("marsh", count)
	require.NotEqual(t, vnode.OfString("marsh", count), v)
	require.Equal(t, v, f.VNodeOf([]byte("marsh")))
	require.Same(t, s.At(v), s.Of("marsh"))
	require.Nil(t, s.At(count))
}
