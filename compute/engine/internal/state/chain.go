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
	size, err := c.write(chainID{worker: c.Worker, base: c.base}, b.Epoch, checkpoint)
	if base {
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
	return c.sweep(c.previous, commit.Keep)
}

// progress is how far each chain has been read.
type progress map[chainID]compute.Epoch

// load passes to apply, oldest first, the files of each chain that has some of the wanted
// vnodes as of a committed epoch, together with those vnodes. It skips the files that an
// earlier load has read, and returns how far this one got.
func (s Store) load(epoch compute.Epoch, wanted vnode.Bitmap, read progress, apply func(*enginepb.Checkpoint, vnode.Bitmap)) (progress, error) {
	chains, err := s.list()
	if err != nil {
		return nil, err
	}
	now := progress{}
	if chains.lacks(epoch) && s.savedNothing(epoch) {
		return now, nil
	}
	for id, epochs := range chains {
		end, found := slices.BinarySearch(epochs, epoch)
		if !found || wanted.Len() == 0 {
			continue
		}
		head, err := s.read(id, epoch)
		if err != nil {
			return nil, err
		}
		owned, err := vnodesOf(head)
		if err != nil {
			return nil, errors.Wrap(err, s.path(id, epoch))
		}
		rest := wanted.Minus(owned)
		if share := wanted.Minus(rest); share.Len() > 0 {
			begin, _ := slices.BinarySearch(epochs, read[id]+1)
			if err := s.replay(id, read[id], epochs[begin:end+1], head, func(c *enginepb.Checkpoint) { apply(c, share) }); err != nil {
				return nil, err
			}
			wanted, now[id] = rest, epoch
		}
	}
	if wanted.Len() > 0 {
		return nil, errors.Newf("the state of vnodes %s as of epoch %d is missing from %s/%s; do all workers share that folder?",
			wanted, epoch, s.Root.Name(), s.dir())
	}
	return now, nil
}

// replay applies the files of a chain that follow previous. The last is head.
func (s Store) replay(id chainID, previous compute.Epoch, epochs []compute.Epoch, head *enginepb.Checkpoint, apply func(*enginepb.Checkpoint)) error {
	for i, epoch := range epochs {
		checkpoint := head
		if i < len(epochs)-1 {
			var err error
			if checkpoint, err = s.read(id, epoch); err != nil {
				return err
			}
		}
		if follows := compute.Epoch(checkpoint.GetPreviousEpoch()); follows != previous {
			return errors.Newf("the state file %s is missing", s.path(id, follows))
		}
		apply(checkpoint)
		previous = epoch
	}
	return nil
}

func vnodesOf(checkpoint *enginepb.Checkpoint) (vnode.Bitmap, error) {
	var ranges []vnode.Range
	for _, span := range checkpoint.GetVnodes() {
		ranges = append(ranges, vnode.Range{First: vnode.ID(span.GetFirst()), Last: vnode.ID(span.GetLast())})
	}
	return vnode.FromRanges(vnode.MaxCount, ranges...)
}
