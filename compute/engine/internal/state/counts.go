package state

import (
	"encoding/binary"
	"slices"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/enginepb"
	"github.com/metad/metad/compute/state"
	"github.com/metad/metad/vnode"
)

// sweepEvery is how many checkpoints there are between two looks at the chains of the first release.
const sweepEvery = 16

// Counts is keyed state: a value for each key of the vnodes that a worker owns.
type Counts struct {
	*state.Keyed
	store Store

	// The worker that has vnode 0 deletes chains and marks, until none is left.
	sweeps, swept bool
	checkpoints   int
	committed     compute.Epoch
}

// NewCounts returns the state of a worker that owns nothing yet. Hungry asks for an early barrier.
func NewCounts(store Store, hungry func()) *Counts {
	return &Counts{store: store, Keyed: store.Shared.Keyed(store.Run, state.KeyedConfig{
		Cluster: store.Cluster, Worker: store.Worker, Fragment: store.Fragment, Hungry: hungry, Import: store.importCounts,
	})}
}

// Commit loads the vnodes that a change has brought, and deletes files that have become needless.
func (c *Counts) Commit(commit compute.Commit) error {
	err := c.Keyed.Commit(commit)
	previous := c.committed
	if c.committed = commit.Epoch; commit.Change != nil {
		c.sweeps = commit.Change.After.Fragment(c.store.Fragment).VNodes().Has(0)
		return err
	}
	if c.checkpoints++; err != nil || !c.sweeps || c.swept || c.checkpoints%sweepEvery != 1 {
		return err
	}
	left, err := c.store.sweep(previous, commit.Keep)
	c.swept = !left
	return err
}

// importCounts supplies the vnodes that the store has nothing for. Either a node of the first
// release saved them, or the fragment's operator had no state until now.
func (s Store) importCounts(commit compute.Commit, vnodes vnode.Bitmap, put func(v vnode.ID, key, value []byte) error) error {
	from, epoch, _ := s.origin(commit.Change.After.Fragment(s.Fragment), commit.Epoch)
	l, err := from.listFor(epoch)
	if err != nil {
		return err
	}
	counts := map[vnode.ID]map[string]uint64{}
	_, err = from.load(l, epoch, vnodes, nil, func(checkpoint *enginepb.Checkpoint, share vnode.Bitmap) {
		for _, shard := range checkpoint.GetShards() {
			v := vnode.ID(shard.GetVnode())
			if !share.Has(v) {
				continue
			}
			if shard.GetWhole() || counts[v] == nil {
				counts[v] = map[string]uint64{}
			}
			for i, key := range shard.GetKeys() {
				counts[v][string(key)] = shard.GetCounts()[i]
			}
		}
	})
	if err != nil {
		return err
	}
	for v, shard := range counts {
		for key, n := range shard {
			if err := put(v, []byte(key), binary.AppendUvarint(nil, n)); err != nil {
				return err
			}
		}
	}
	if from.Fragment != s.Fragment {
		return nil // The marks are another fragment's.
	}
	// An old node cannot see the store's files. If a mark outlived this epoch, it would take their vnodes for empty.
	return s.narrowMarks(l, commit.Epoch, append(slices.Clone(commit.Keep), commit.Epoch))
}
