package state

import (
	"io"
	"os"

	"github.com/metad/metad/compute/internal/origins"
	"github.com/metad/metad/compute/state/internal/cache"
	"github.com/metad/metad/compute/state/internal/checkpoint"
	"github.com/metad/metad/vnode"
)

func init() { origins.Linked.Store(true) }

// copyIn fills empty shards with the chains of another fragment. Each piece also goes into the next
// barrier's file, as if the shard had spilled it, so that from then on the other fragment may be deleted.
func (k *Keyed) copyIn(from checkpoint.Folder, chains map[vnode.ID]checkpoint.Chain, gained vnode.Bitmap, shards []*shard) error {
	var pieces []*checkpoint.Piece
	var owners []*shard // One for each piece.
	for v := range gained.All() {
		for _, piece := range chains[v].Pieces {
			if piece.GetLength() > 0 {
				pieces, owners = append(pieces, piece), append(owners, shards[v])
			}
		}
	}
	return from.Fetch(k.ctx, pieces, k.store.cache.Scratch(), func(int64) {}, checkpoint.OneByOne(func(content checkpoint.Content) error {
		s := owners[content.Index]
		if content.Table != "" {
			if err := s.lease.Rekey(content.Table); err != nil {
				return err
			}
		}
		copied, err := k.draft.Add(func(to io.Writer) error { return writeContent(to, content) })
		if err != nil {
			return err
		}
		s.spilled, s.complete = append(s.spilled, copied), false
		s.bytes.Add(copied.GetLength())
		if copied.Table = content.Table != ""; copied.Table {
			if err := cache.Ingest(k.ctx, cache.Table{Lease: s.lease, Path: content.Table}); err != nil {
				return err
			}
		}
		return s.lease.Apply(content.Records, cache.Unknown)
	}))
}

func writeContent(to io.Writer, content checkpoint.Content) error {
	if content.Table == "" {
		_, err := to.Write(content.Records)
		return err
	}
	table, err := os.Open(content.Table)
	if err != nil {
		return err
	}
	defer func() { _ = table.Close() }()
	_, err = io.Copy(to, table)
	return err
}
