package state

import (
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/enginepb"
	"github.com/metad/metad/vnode"
)

const (
	// A file weighs at least a disk block, so that an idle chain ends too.
	minWeight = 4 << 10
	minChain  = 8
	maxChain  = 1024
)

// chain is the one that this worker is writing.
type chain struct {
	Store
	base, previous, last    compute.Epoch
	length                  int
	baseWeight, deltaWeight int
	saved                   int             // The size of the last file.
	kept                    []compute.Epoch // As of the last sweep.
}

// needsBase reports whether the barrier's file should begin a new chain.
func (c *chain) needsBase(b compute.Barrier) bool {
	return c.last == 0 || c.last != b.Previous || c.length >= maxChain || c.length >= minChain && c.deltaWeight >= c.baseWeight
}

func (c *chain) append(b compute.Barrier, base bool, vnodes vnode.Bitmap, checkpoint *enginepb.Checkpoint) error {
	for r := range vnodes.Ranges() {
		checkpoint.Vnodes = append(checkpoint.Vnodes, &enginepb.Span{First: uint32(r.First), Last: uint32(r.Last)})
	}
	if base {
		c.base, c.length, c.deltaWeight = b.Epoch, 0, 0
	} else {
		checkpoint.PreviousEpoch = uint64(c.last)
	}
	size, err := c.write(c.path(chainID{worker: c.Worker, base: c.base}, b.Epoch), checkpoint)
	if c.saved = size; base {
		c.baseWeight = size
	} else {
		c.deltaWeight += max(size, minWeight)
	}
	c.previous, c.last, c.length = b.Previous, b.Epoch, c.length+1
	return errors.Wrapf(err, "save epoch %d", b.Epoch)
}

// clean sweeps when there may be something new to delete. It spares the epoch before the
// committed one, which a worker that has yet to hear of the commit may be reading.
func (c *chain) clean(commit compute.Commit) error {
	if c.last != commit.Epoch || c.length > 2 && slices.Equal(c.kept, commit.Keep) {
		return nil
	}
	c.kept = commit.Keep
	_, err := c.sweep(c.previous, commit.Keep)
	return err
}
