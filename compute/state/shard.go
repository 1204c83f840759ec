package state

import (
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/state/internal/cache"
	"github.com/metad/metad/compute/state/internal/checkpoint"
	"github.com/metad/metad/compute/state/internal/recent"
	"github.com/metad/metad/vnode"
)

var errTooLong = errors.Newf("a key and its value may have at most %d bytes", recent.MaxBytes)

// shard is one stay of a vnode on the worker, with a write-back cache in front of Pebble.
//
// Writes gather in memory. A barrier seals them into a batch, which goes to Pebble only once the epoch
// has committed, so that Pebble stays of use after a restart. If memory runs out before that, the shard
// spills: it seals a batch early and stores it at once.
type shard struct {
	keyed *Keyed
	vnode vnode.ID
	lease *cache.Lease

	// These belong to the vnode's actor, and to Barrier while that rests.
	recent   recent.Table
	size     int64               // What the memory budget is charged for recent.
	complete bool                // Pebble has no key that recent lacks.
	spilled  []*checkpoint.Piece // Since the last barrier.

	storing  sync.Mutex
	unstored []batch       // Oldest first.
	stored   atomic.Uint64 // The number of the last batch that Pebble has.

	// chain belongs to Barrier and Commit.
	chain checkpoint.Chain
	bytes atomic.Int64 // The size of chain.
}

// batch is writes that have been sealed.
type batch struct {
	number  uint64
	records checkpoint.Records
}

func newShard(k *Keyed, v vnode.ID, lease *cache.Lease, chain checkpoint.Chain) *shard {
	s := &shard{keyed: k, vnode: v, lease: lease, complete: len(chain.Pieces) == 0, chain: chain}
	s.bytes.Store(checkpoint.Size(chain.Pieces))
	k.memory.add(0, 1)
	return s
}

func (s *shard) read(key []byte) (value []byte, present bool, err error) {
	value, present, known := s.recent.Get(key)
	if known || s.complete || len(key) > recent.MaxBytes {
		return value, present, nil
	}
	if value, present, err = s.lease.Get(key); err != nil {
		return nil, false, err
	}
	s.recent.Remember(key, value, present)
	return value, present, s.makeRoom()
}

func (s *shard) write(key, value []byte, present bool) error {
	if len(key)+len(value) > recent.MaxBytes {
		return errTooLong
	}
	added := s.recent.Write(key, value, present)
	if added == 0 { // It was written in place.
		return nil
	}
	s.keyed.noteUnsaved(added)
	return s.makeRoom()
}

// charge brings the memory budget up to date, and reports whether the shard's size has changed.
func (s *shard) charge() bool {
	by := s.recent.Size() - s.size
	if by != 0 {
		s.size += by
		s.keyed.memory.add(by, 0)
	}
	return by != 0
}

// makeRoom shrinks the shard by a quarter if it is too large. It spills if little else can go.
func (s *shard) makeRoom() error {
	if !s.charge() || !s.keyed.memory.exceeded(s.size) {
		return nil
	}
	before := s.size
	if s.evict(before * 3 / 4); s.size <= before*7/8 {
		return nil
	}
	if err := s.spill(); err != nil {
		return err
	}
	s.evict(before * 3 / 4)
	return nil
}

// evict forgets keys that Pebble has, to get down to a size.
func (s *shard) evict(target int64) {
	s.recent.Evict(target, s.stored.Load())
	s.complete = false
	s.charge()
}

// seal ends the batch of the keys that have been written.
func (s *shard) seal() (b batch) {
	b.number, b.records = s.recent.Seal()
	s.storing.Lock()
	defer s.storing.Unlock()
	s.unstored = append(s.unstored, b)
	return b
}

// spill moves all the shard's writes out of memory: into the next barrier's file, and into Pebble.
func (s *shard) spill() error {
	b := s.seal()
	piece, err := s.keyed.draft.AddRecords(b.records)
	if err != nil {
		return err
	}
	s.spilled = append(s.spilled, piece)
	return s.store(b.number, cache.Unknown)
}

// store writes to Pebble the batches up to a number, unless a spill has done so.
// That number is the last batch of a committed epoch, or else the version is cache.Unknown.
func (s *shard) store(number uint64, version compute.Epoch) error {
	s.storing.Lock()
	defer s.storing.Unlock()
	for len(s.unstored) > 0 && s.unstored[0].number <= number {
		b, reached := s.unstored[0], cache.Unknown
		if b.number == number {
			reached = version
		}
		if err := s.lease.Apply(b.records, reached); err != nil {
			return err
		}
		s.unstored[0], s.unstored = batch{}, s.unstored[1:]
		s.stored.Store(b.number)
	}
	return nil
}
