package checkpoint

import (
	"slices"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/state/internal/statepb"
)

const (
	// minTable is the least state of a vnode that is worth a Pebble table.
	minTable = 64 << 10
	// maxMerge is the most that a merge of one vnode reads into memory.
	maxMerge = 8 << 20

	// A chain of rebaseAt pieces is rebased if that is cheap, one of mergeAt is merged, and one
	// of maxPieces is rebased at any cost.
	rebaseAt, mergeAt, maxPieces = 8, 16, 64
)

// Piece is a range of bytes in a file. It does not change once it is in a chain.
type Piece = statepb.Piece

// Chain is the state of one vnode: its pieces, applied in order to an empty vnode.
type Chain struct {
	Pieces []*Piece
	// Since is an epoch since which the job has not restarted.
	Since compute.Epoch
}

// Size returns the bytes of some pieces.
func Size(pieces []*Piece) (size int64) {
	for _, p := range pieces {
		size += p.GetLength()
	}
	return size
}

// Version returns the last epoch that changed the vnode, or 0 if none has.
func (c Chain) Version() compute.Epoch {
	if len(c.Pieces) == 0 {
		return 0
	}
	return compute.Epoch(c.Pieces[len(c.Pieces)-1].GetEpoch())
}

// After returns the pieces that bring a copy of the vnode from a committed version up to date.
// It reports false if the copy is older than the chain's first piece, or may be from a history
// that a restored backup has left behind.
func (c Chain) After(version compute.Epoch) ([]*Piece, bool) {
	next := slices.IndexFunc(c.Pieces, func(p *Piece) bool { return compute.Epoch(p.GetEpoch()) > version })
	switch {
	case next < 0:
		return nil, version == c.Version()
	case next == 0:
		return nil, false
	default:
		return c.Pieces[next:], compute.Epoch(c.Pieces[next-1].GetEpoch()) == version || version >= c.Since
	}
}

// Compaction says which of the chain's pieces, if any, are due to become one: all from an index on.
// From 0 it is a rebase, which writes out the whole vnode. Otherwise it is a merge of changes.
//
// Changes stay under a third of the base, so that a reader fetches little more than the state itself.
// Small changes to a large base are merged in tiers, so that they never cost a rewrite of that base.
func (c Chain) Compaction() (from int, due bool) {
	if len(c.Pieces) == 0 {
		return 0, false
	}
	base := c.Pieces[0].GetLength()
	if !c.Pieces[0].GetTable() && base >= minTable {
		return 0, true
	}
	changes := Size(c.Pieces[1:])
	if 3*changes > base && (len(c.Pieces) >= rebaseAt || changes >= minTable) {
		return 0, true
	}
	if len(c.Pieces) >= mergeAt {
		for from = 1; from < len(c.Pieces); from++ {
			oldest := c.Pieces[from].GetLength()
			if changes <= maxMerge && 2*oldest <= changes {
				return from, true
			}
			changes -= oldest
		}
	}
	return 0, len(c.Pieces) >= maxPieces
}

// WantsTable reports whether the chain's next base should be a Pebble table.
func (c Chain) WantsTable() bool { return c.Pieces[0].GetTable() || Size(c.Pieces) >= minTable }
