package state

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/state/internal/checkpoint"
)

const (
	// partSize is where a compaction ends one file and begins the next. A file stays for as long as
	// any of its pieces is used, so small ones waste less.
	partSize = 8 << 20
	// maxCompacted is about how many bytes one compaction takes on.
	maxCompacted = 64 << 20
	// adoptAfter is how many barriers pass before a compaction is used. A worker that follows a
	// vnode an epoch or two behind is by then past its new base, and need not fetch it.
	adoptAfter = 3
)

// compactor keeps a Keyed's chains short. It has one compaction at a time, which begins at a commit,
// writes its parts in the background, and is adopted at a later barrier.
type compactor struct {
	task     *task
	epoch    compute.Epoch
	barriers int // Since it began.
	rewrites []*rewrite
	// failed says that the last one did. The cause may be a damaged piece, which a rebase replaces.
	failed bool
}

// rewrite replaces the pieces of a chain, from an index on, by one.
type rewrite struct {
	shard  *shard
	chain  checkpoint.Chain // As it was when the compaction began.
	from   int
	result *checkpoint.Piece
}

// begin starts a compaction, if one is due.
func (c *compactor) begin(k *Keyed, epoch compute.Epoch) {
	if c.task != nil {
		return
	}
	rewrites := c.plan(k)
	if len(rewrites) == 0 {
		return
	}
	storing := k.storing
	c.epoch, c.barriers, c.rewrites = epoch, 0, rewrites
	c.task = k.store.start(k.ctx, func(ctx context.Context) error {
		if err := storing.wait(ctx); err != nil {
			return err
		}
		select {
		case k.store.compactions <- struct{}{}:
			defer func() { <-k.store.compactions }()
		case <-ctx.Done():
			return ctx.Err()
		}
		parts := partWriter{
			folder: k.folder, scratch: k.store.cache.Scratch(), file: checkpoint.File{Epoch: epoch, Worker: k.config.Worker},
		}
		return parts.write(ctx, rewrites)
	})
}

// plan returns the rewrites that are due, in vnode order. If they are too many, the longest chains go first.
func (c *compactor) plan(k *Keyed) (rewrites []*rewrite) {
	for s := range k.allShards() {
		if from, due := s.chain.Compaction(); due {
			if c.failed {
				from = 0
			}
			rewrites = append(rewrites, &rewrite{shard: s, chain: s.chain, from: from})
		}
	}
	slices.SortStableFunc(rewrites, func(a, b *rewrite) int { return cmp.Compare(len(b.chain.Pieces), len(a.chain.Pieces)) })
	taken := 0
	for size := int64(0); taken < len(rewrites) && size < maxCompacted; taken++ {
		size += checkpoint.Size(rewrites[taken].pieces())
	}
	rewrites = rewrites[:taken]
	slices.SortFunc(rewrites, func(a, b *rewrite) int { return cmp.Compare(a.shard.vnode, b.shard.vnode) })
	return rewrites
}

func (r *rewrite) pieces() []*checkpoint.Piece { return r.chain.Pieces[r.from:] }

// adopt puts a finished compaction into the chains. It returns the epoch of one that is still to be adopted.
func (c *compactor) adopt(k *Keyed, b compute.Barrier) (pending compute.Epoch) {
	if c.task == nil {
		return 0
	}
	if c.barriers++; c.barriers < adoptAfter || b.Change != nil || c.task.running() {
		return c.epoch
	}
	err := c.task.err
	if err != nil && k.ctx.Err() == nil {
		k.store.log.Warn("state cannot be compacted", "fragment", k.config.Fragment, "error", err.Error())
	}
	for _, r := range c.rewrites {
		// The copy of a vnode that has left may have been emptied while it was being read.
		if s := r.shard; err == nil && k.shard(s.vnode) == s {
			s.chain.Pieces = slices.Concat(r.chain.Pieces[:r.from], []*checkpoint.Piece{r.result}, s.chain.Pieces[len(r.chain.Pieces):])
		}
	}
	*c = compactor{failed: err != nil}
	return 0
}

// partWriter writes a compaction's files.
type partWriter struct {
	folder  checkpoint.Folder
	scratch string
	file    checkpoint.File // The last one saved.
	draft   *checkpoint.Draft
}

func (w *partWriter) write(ctx context.Context, rewrites []*rewrite) error {
	w.draft = checkpoint.NewDraft(w.scratch)
	var merges []*rewrite
	for _, r := range rewrites {
		if r.from > 0 {
			merges = append(merges, r)
		} else if err := w.rebase(ctx, r); err != nil {
			return err
		}
	}
	// Bases outlive merged changes, so they do not share a file.
	if err := w.saveDraft(ctx); err != nil {
		return err
	}
	if err := w.merge(ctx, merges); err != nil {
		return err
	}
	return w.saveDraft(ctx)
}

// rebase writes out a vnode from Pebble. By now Pebble may have later writes too. That does no harm:
// they are all in the pieces that follow the base by the time that it is adopted.
func (w *partWriter) rebase(ctx context.Context, r *rewrite) (err error) {
	if !r.chain.WantsTable() {
		records, err := r.shard.lease.Records(ctx)
		if err != nil {
			return err
		}
		return w.addRecords(ctx, r, records)
	}
	if r.result, err = w.draft.Add(func(to io.Writer) error { return r.shard.lease.WriteTable(ctx, to) }); err != nil {
		return err
	}
	r.result.Table = r.result.GetLength() > 0
	return w.added(ctx, r)
}

// merge reads changes back from shared storage, and keeps the last of each key.
func (w *partWriter) merge(ctx context.Context, rewrites []*rewrite) error {
	var pieces []*checkpoint.Piece
	for _, r := range rewrites {
		pieces = append(pieces, r.pieces()...)
	}
	var changes checkpoint.Records
	fetched := 0
	return w.folder.Fetch(ctx, pieces, w.scratch, func(int64) {}, checkpoint.OneByOne(func(content checkpoint.Content) error {
		r := rewrites[0]
		if changes, fetched = append(changes, content.Records...), fetched+1; fetched < len(r.pieces()) {
			return nil
		}
		var merged checkpoint.Records
		err := changes.EachLast(func(record checkpoint.Record) error {
			merged = merged.Append(record)
			return nil
		})
		if err != nil {
			return err
		}
		rewrites, changes, fetched = rewrites[1:], changes[:0], 0
		return w.addRecords(ctx, r, merged)
	}))
}

func (w *partWriter) addRecords(ctx context.Context, r *rewrite, records checkpoint.Records) (err error) {
	if r.result, err = w.draft.AddRecords(records); err != nil {
		return err
	}
	return w.added(ctx, r)
}

func (w *partWriter) added(ctx context.Context, r *rewrite) error {
	if r.result.Epoch = uint64(r.chain.Version()); w.draft.Size() < partSize {
		return nil
	}
	return w.saveDraft(ctx)
}

func (w *partWriter) saveDraft(ctx context.Context) error {
	draft := w.draft
	if draft.Size() == 0 { // An empty piece is never read, and needs no file.
		return nil
	}
	w.file.Part++
	w.draft = checkpoint.NewDraft(w.scratch)
	return w.folder.SavePart(ctx, w.file, draft)
}
