package state

import (
	"context"
	"fmt"
	"sync"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/state/internal/cache"
	"github.com/metad/metad/compute/state/internal/checkpoint"
	"github.com/metad/metad/vnode"
)

// Warm brings the node's copy of some vnodes up to a committed epoch, ahead of a Commit that may bring
// them. Call it again for each later epoch: it fetches only what the node lacks. To give up, end ctx;
// what has arrived stays for ten minutes.
//
// It tells progress, one call at a time, how many of the bytes that it has to fetch have come. It
// passes over the vnodes that a run has here, and those for which the store has no state.
func (s *Store) Warm(ctx context.Context, cluster string, fragment compute.FragmentID, epoch compute.Epoch, vnodes vnode.Bitmap,
	progress func(done, total uint64),
) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // This ends the leases.
	l := loader{folder: checkpoint.FolderOf(s.storage, cluster, fragment), scratch: s.cache.Scratch()}
	chains, missing, err := l.folder.Chains(ctx, epoch, vnodes)
	if err != nil {
		return err
	}
	for v := range vnodes.Minus(missing).All() {
		lease, version, err := s.cache.Take(ctx, cache.Holder{Cluster: cluster, Fragment: fragment, Warming: true}, v)
		if err != nil {
			return err
		}
		if ahead := version != cache.Unknown && version > epoch; lease != nil && !ahead {
			if err := l.add(lease, version, chains[v]); err != nil {
				return err
			}
		}
	}
	var mu sync.Mutex
	done, total := uint64(0), uint64(checkpoint.Size(l.pieces))
	progress(0, total)
	err = l.run(ctx, func(bytes int64) {
		mu.Lock()
		defer mu.Unlock()
		done += uint64(bytes)
		progress(done, total)
	})
	if errors.Is(err, cache.ErrTaken) { // The move has come, and its Commit loads the rest.
		return nil
	}
	return err
}

// gain loads the vnodes that a committed change brings.
func (k *Keyed) gain(commit compute.Commit) error {
	fragment, gained := commit.Change.After.Fragment(k.config.Fragment), commit.Change.Gained(k.config.Fragment)
	if gained.Len() == 0 {
		return nil
	}
	var chains map[vnode.ID]checkpoint.Chain
	var missing vnode.Bitmap
	at, saved := fragment.StateAt(commit.Epoch)
	folder := checkpoint.FolderOf(k.store.storage, k.config.Cluster, at.Fragment)
	if saved {
		var err error
		if chains, missing, err = folder.Chains(k.ctx, at.Epoch, gained); err != nil {
			return err
		}
	}
	if missing.Len() > 0 && k.config.Import == nil {
		cause := ""
		if newest := folder.Newest(k.ctx); newest > at.Epoch {
			cause = fmt.Sprintf(". The job went on to epoch %d: metad may have been restored from a backup, or a copy of its store, that is too old", newest)
		}
		return errors.Newf("the state of vnodes %s is missing: no file %s/%d-WORKER.0 has them%s", missing, folder, at.Epoch, cause)
	}
	// A chain cannot lead into another fragment's folder, so those vnodes begin empty and are copied in.
	var foreign map[vnode.ID]checkpoint.Chain
	if at.Fragment != k.config.Fragment {
		chains, foreign = nil, chains
	}

	shards := make([]*shard, fragment.Layout.VNodeCount())
	copy(shards, *k.shards.Load())
	l := loader{folder: k.folder, scratch: k.store.cache.Scratch()}
	for v := range gained.All() {
		lease, version, err := k.store.cache.Take(k.ctx, cache.Holder{Cluster: k.config.Cluster, Fragment: k.config.Fragment}, v)
		if err != nil {
			return err
		}
		chain := chains[v]
		if err := l.add(lease, version, chain); err != nil {
			return err
		}
		if commit.Start {
			chain.Since = 0 // The run's first barrier sets it.
		}
		shards[v] = newShard(k, v, lease, chain)
	}
	if err := l.run(k.ctx, func(int64) {}); err != nil {
		return err
	}
	if err := k.copyIn(folder, foreign, gained, shards); err != nil {
		return err
	}
	if missing.Len() > 0 {
		err := k.config.Import(commit, missing, func(v vnode.ID, key, value []byte) error {
			if !missing.Has(v) {
				return ErrNotOwned
			}
			return shards[v].write(key, value, true)
		})
		if err != nil {
			return err
		}
	}
	k.shards.Store(&shards)
	k.owned = fragment.VNodes()
	return nil
}

// loader brings copies of vnodes in the cache up to date with their chains.
type loader struct {
	folder  checkpoint.Folder
	scratch string
	pieces  []*checkpoint.Piece
	steps   []step // One for each piece.
}

// step says where a piece goes, and which version the copy then has.
type step struct {
	lease   *cache.Lease
	version cache.Version
}

// add plans the loading of one vnode, whose copy has some version. It empties a copy that is of no use.
func (l *loader) add(lease *cache.Lease, version cache.Version, chain checkpoint.Chain) error {
	pieces, usable := chain.After(version)
	if !usable {
		if err := lease.Clear(); err != nil {
			return err
		}
		pieces = chain.Pieces
	}
	for i, piece := range pieces {
		// A base may have writes of later epochs, so a copy that is loaded afresh is exact only at the end.
		reached := cache.Unknown
		if i == len(pieces)-1 || usable && pieces[i+1].GetEpoch() > piece.GetEpoch() {
			reached = compute.Epoch(piece.GetEpoch())
		}
		l.pieces, l.steps = append(l.pieces, piece), append(l.steps, step{lease, reached})
	}
	return nil
}

func (l *loader) run(ctx context.Context, progress func(bytes int64)) error {
	return l.folder.Fetch(ctx, l.pieces, l.scratch, progress, func(batch []checkpoint.Content) error {
		// A table is the first piece of its chain, so all of them can go before any records.
		var tables []cache.Table
		for _, content := range batch {
			if content.Table != "" {
				tables = append(tables, cache.Table{Lease: l.steps[content.Index].lease, Path: content.Table})
			}
		}
		if err := cache.Ingest(ctx, tables...); err != nil {
			return err
		}
		return l.apply(batch)
	})
}

// apply writes each vnode's records in one go, so that a key that has changed often is written once.
func (l *loader) apply(batch []checkpoint.Content) error {
	var records checkpoint.Records
	for i, content := range batch {
		step := l.steps[content.Index]
		if records = append(records, content.Records...); i+1 < len(batch) && l.steps[content.Index+1].lease == step.lease {
			continue
		}
		if err := step.lease.Apply(records, step.version); err != nil {
			return err
		}
		records = records[:0]
	}
	return nil
}
