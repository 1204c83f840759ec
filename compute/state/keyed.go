package state

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/state/internal/checkpoint"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// ErrNotOwned is the error for a vnode that is another worker's, or is on its way here.
var ErrNotOwned = errors.New("the vnode is not on this worker")

// KeyedConfig says whose state a Keyed is.
type KeyedConfig struct {
	// Cluster and Worker are those of the run's compute.Host.
	Cluster  string
	Worker   workerslot.WorkerID
	Fragment compute.FragmentID
	// Hungry, if set, is called when an epoch's changes begin to fill the memory. Give it Host.Hungry.
	Hungry func()
	// Import, if set, supplies the vnodes that a Commit brings and the store has no state for: state
	// that the engine once kept in another way, or none if it knows them to be empty. It passes each
	// key to put, which copies it. Fragment.StateAt says where to look. Without Import such vnodes are an error.
	Import func(commit compute.Commit, vnodes vnode.Bitmap, put func(v vnode.ID, key, value []byte) error) error
}

// Keyed is one fragment's keyed state, in one run of its job on this worker.
//
// Get, Put and Delete may be called for different vnodes concurrently, but for one vnode by one
// goroutine at a time. They must all be at rest during Barrier, and only then. Which vnode a key
// is in is the caller's choice: compute.Fragment.VNodeOf gives the one that hash edges send it to.
type Keyed struct {
	store  *Store
	config KeyedConfig
	ctx    context.Context
	folder checkpoint.Folder
	memory *account

	shards  atomic.Pointer[[]*shard] // By vnode. A change replaces the slice.
	draft   *checkpoint.Draft        // The next barrier's file.
	unsaved atomic.Int64             // The memory of the entries written since the last barrier.
	saved   atomic.Int64             // The size of the last barrier's file.

	// These belong to Barrier and Commit.
	owned     vnode.Bitmap
	cut       *cut  // The last barrier, until it commits.
	storing   *task // It writes the last committed epoch to Pebble.
	compactor compactor
	sweeper   sweeper
}

// Keyed returns a fragment's state for a run, whose end is that of ctx. It touches nothing, and
// owns no vnode, until the run's first Commit.
func (s *Store) Keyed(ctx context.Context, config KeyedConfig) *Keyed {
	k := &Keyed{
		store: s, config: config, ctx: ctx, folder: checkpoint.FolderOf(s.storage, config.Cluster, config.Fragment),
		memory: &account{budget: s.memory}, draft: checkpoint.NewDraft(s.cache.Scratch()),
	}
	k.sweeper.Folder = k.folder
	k.shards.Store(new([]*shard))
	context.AfterFunc(ctx, k.memory.close)
	return k
}

// Get returns a key's value, which the caller must not change. It is good until the next call for that vnode.
func (k *Keyed) Get(v vnode.ID, key []byte) (value []byte, found bool, err error) {
	if s := k.shard(v); s != nil {
		return s.read(key)
	}
	return nil, false, ErrNotOwned
}

// Put sets a key's value. It copies both, which may have 1 GiB together.
func (k *Keyed) Put(v vnode.ID, key, value []byte) error {
	if s := k.shard(v); s != nil {
		return s.write(key, value, true)
	}
	return ErrNotOwned
}

// Delete removes a key, if it is there.
func (k *Keyed) Delete(v vnode.ID, key []byte) error {
	if s := k.shard(v); s != nil {
		return s.write(key, nil, false)
	}
	return ErrNotOwned
}

// Stats is the size of a Keyed as of its last barrier.
type Stats struct {
	// VNodeBytes is what each of the worker's vnodes takes in shared storage, which is what moving it costs.
	VNodeBytes map[vnode.ID]uint64
	// CheckpointBytes is what that barrier wrote.
	CheckpointBytes uint64
}

// Stats may be called at any time, from any goroutine.
func (k *Keyed) Stats() Stats {
	stats := Stats{VNodeBytes: map[vnode.ID]uint64{}, CheckpointBytes: uint64(k.saved.Load())}
	for s := range k.allShards() {
		stats.VNodeBytes[s.vnode] = uint64(s.bytes.Load())
	}
	return stats
}

func (k *Keyed) shard(v vnode.ID) *shard {
	if shards := *k.shards.Load(); uint(v) < uint(len(shards)) {
		return shards[v]
	}
	return nil
}

func (k *Keyed) allShards() iter.Seq[*shard] {
	return func(yield func(*shard) bool) {
		for _, s := range *k.shards.Load() {
			if s != nil && !yield(s) {
				return
			}
		}
	}
}

// noteUnsaved asks for a barrier when the epoch's writes reach a third of the memory. As much again
// may be waiting for its commit, so this usually comes in time to spare a spill.
func (k *Keyed) noteUnsaved(size int64) {
	limit := k.memory.limit / 3
	if now := k.unsaved.Add(size); now > limit && now-size <= limit && k.config.Hungry != nil {
		k.config.Hungry()
	}
}
