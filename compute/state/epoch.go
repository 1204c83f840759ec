package state

import (
	"cmp"
	"context"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/state/internal/checkpoint"
	"github.com/metad/metad/compute/state/internal/recent"
	"github.com/metad/metad/vnode"
)

// cut is the state as of a barrier.
type cut struct {
	manifest checkpoint.Manifest
	draft    *checkpoint.Draft
	shards   []*shard
	changes  []change
	lost     []*shard
}

// change is what an epoch wrote to one vnode: what it spilled, and then a last batch.
type change struct {
	shard   *shard
	spilled []*checkpoint.Piece
	batch   batch
}

// Barrier copies what has changed since the last one, and gives up the vnodes that leave. The function
// that it returns makes the copy durable, while reads and writes go on. Call that before
// Job.Barrier returns. After an error from any method, the run must fail.
func (k *Keyed) Barrier(b compute.Barrier) (save func() error) {
	if k.owned.Len() == 0 {
		return func() error { return nil }
	}
	c := &cut{draft: k.draft, shards: slices.Collect(k.allShards()), manifest: checkpoint.Manifest{
		File: checkpoint.File{Epoch: b.Epoch, Worker: k.config.Worker}, VNodes: k.owned, Compacting: k.compactor.adopt(k, b),
	}}
	for _, s := range c.shards {
		if s.recent.HasWrites() || len(s.spilled) > 0 {
			c.changes, s.spilled = append(c.changes, change{shard: s, spilled: s.spilled, batch: s.seal()}), nil
		} else if k.memory.exceeded(s.size) {
			s.evict(s.size / 2) // A vnode that gets no records would otherwise never give memory back.
		}
	}
	k.cut, k.draft = c, checkpoint.NewDraft(k.store.cache.Scratch())
	k.unsaved.Store(0)
	if b.Change != nil {
		c.lost = k.giveUp(b.Change.Lost(k.config.Fragment))
	}
	return func() error { return errors.Wrapf(k.save(c), "save epoch %d", b.Epoch) }
}

func (k *Keyed) giveUp(vnodes vnode.Bitmap) (lost []*shard) {
	shards := slices.Clone(*k.shards.Load())
	for v := range vnodes.All() {
		s := shards[v]
		k.memory.add(-s.size, -1)
		lost, shards[v], s.recent = append(lost, s), nil, recent.Table{}
	}
	k.shards.Store(&shards)
	k.owned = k.owned.Minus(vnodes)
	return lost
}

func (k *Keyed) save(c *cut) error {
	epoch := c.manifest.File.Epoch
	for _, change := range c.changes {
		last, err := c.draft.AddRecords(change.batch.records)
		if err != nil {
			return err
		}
		for _, piece := range append(change.spilled, last) {
			piece.Epoch = uint64(epoch)
			change.shard.chain.Pieces = append(change.shard.chain.Pieces, piece)
		}
	}
	c.manifest.Chains = map[vnode.ID]checkpoint.Chain{}
	for _, s := range c.shards {
		if s.chain.Since = cmp.Or(s.chain.Since, epoch); len(s.chain.Pieces) > 0 {
			c.manifest.Chains[s.vnode] = s.chain
			s.bytes.Store(checkpoint.Size(s.chain.Pieces))
		}
	}
	size, err := k.folder.Save(k.ctx, c.manifest, c.draft)
	if err != nil {
		return err
	}
	k.saved.Store(size)
	return k.storing.wait(k.ctx) // So that epochs cannot outrun Pebble.
}

// Commit takes note that an epoch is durable, and loads the vnodes that its change brings, which can
// be used once it returns. It leaves compaction and the deletion of old files to the background.
func (k *Keyed) Commit(commit compute.Commit) error {
	// After a start, an earlier run may have used the epoch's names, so only the run's own barriers are compacted.
	if c := k.cut; c != nil {
		k.cut = nil
		k.storing = k.store.start(k.ctx, func(context.Context) error { return c.store() })
		k.compactor.begin(k, commit.Epoch)
	} else if err := k.storing.wait(k.ctx); err != nil { // No save has waited for it, and its vnodes may be returning.
		return err
	}
	if commit.Change != nil {
		if err := k.gain(commit); err != nil {
			return errors.Wrapf(err, "load epoch %d", commit.Epoch)
		}
	}
	k.sweeper.commit(k, commit)
	return nil
}

// store writes a committed cut to Pebble.
func (c *cut) store() error {
	for _, change := range c.changes {
		if err := change.shard.store(change.batch.number, c.manifest.File.Epoch); err != nil {
			return err
		}
	}
	for _, s := range c.lost {
		s.lease.Release()
	}
	return nil
}

// sweepEvery is how many commits there are from one sweep to the next.
const sweepEvery = 8

// sweeper deletes old files now and then, if this is the worker that has vnode 0. Each sweep spares
// all that the epoch of the one before needs, so a reader that is a little behind loses nothing.
type sweeper struct {
	checkpoint.Sweeper
	task    *task
	spared  compute.Epoch
	commits int
}

func (s *sweeper) commit(k *Keyed, commit compute.Commit) {
	s.commits++
	if s.commits == 1 {
		s.spared = commit.Epoch
	}
	// The first sweep comes at the second commit, so that a job whose runs are short has some too.
	if s.commits%sweepEvery != 2 || s.task.running() {
		return
	}
	spared, vnodeCount := s.spared, len(*k.shards.Load())
	if s.spared = commit.Epoch; !k.owned.Has(0) {
		return
	}
	s.task = k.store.start(k.ctx, func(ctx context.Context) error {
		err := s.Sweep(ctx, spared, commit.Keep, vnodeCount)
		if err != nil && ctx.Err() == nil {
			k.store.log.Warn("old state cannot be deleted", "fragment", k.config.Fragment, "error", err.Error())
		}
		return err
	})
}
