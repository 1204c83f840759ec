package state

import (
	"sync"
	"sync/atomic"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/state/internal/cache"
	"github.com/metad/metad/compute/state/internal/checkpoint"
	"github.com/metad/metad/vnode"
)

// entryOverhead is about what an entry takes in memory, beside its key and a long value.
const entryOverhead = 112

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
	entries  map[string]*entry
	last     *entry // The last one read, which is usually the next one written.
	size     int64
	complete bool // Pebble has no key that entries lacks.
	dirty    []*entry
	batch    uint64              // The number of the batch that the dirty entries will be.
	spilled  []*checkpoint.Piece // Since the last barrier.

	storing  sync.Mutex
	unstored []batch       // Oldest first.
	stored   atomic.Uint64 // The number of the last batch that Pebble has.

	// chain belongs to Barrier and Commit.
	chain checkpoint.Chain
	bytes atomic.Int64 // The size of chain.
}

type entry struct {
	key     string
	value   []byte
	batch   uint64 // The one that has its last write, or 0.
	present bool
	short   [15]byte // It spares a short value an allocation of its own.
}

func (e *entry) size() int64 { return int64(entryOverhead + len(e.key) + cap(e.value) - len(e.short)) }

// batch is writes that have been sealed.
type batch struct {
	number  uint64
	records checkpoint.Records
}

func newShard(k *Keyed, v vnode.ID, lease *cache.Lease, chain checkpoint.Chain) *shard {
	s := &shard{keyed: k, vnode: v, lease: lease, entries: map[string]*entry{}, complete: len(chain.Pieces) == 0, batch: 1, chain: chain}
	s.bytes.Store(checkpoint.Size(chain.Pieces))
	k.memory.add(0, 1)
	return s
}

// find returns a key's entry. If it has to make one, it fills it from Pebble only if read is set.
func (s *shard) find(key []byte, read bool) (e *entry, err error) {
	if e := s.entries[string(key)]; e != nil {
		return e, nil
	}
	if err := s.makeRoom(); err != nil {
		return nil, err
	}
	e = &entry{key: string(key)}
	if e.value = e.short[:0]; read && !s.complete {
		if e.value, e.present, err = s.lease.Get(key, e.value); err != nil {
			return nil, err
		}
	}
	s.entries[e.key] = e
	s.resize(e.size())
	return e, nil
}

func (s *shard) write(key, value []byte, present bool) (err error) {
	e := s.last
	if e == nil || e.key != string(key) {
		if e, err = s.find(key, false); err != nil {
			return err
		}
	}
	before := cap(e.value)
	e.value, e.present = append(e.value[:0], value...), present
	if e.batch != s.batch {
		e.batch, s.dirty = s.batch, append(s.dirty, e)
		s.keyed.noteUnsaved(e.size())
	}
	if cap(e.value) == before {
		return nil
	}
	s.resize(int64(cap(e.value) - before))
	return s.makeRoom()
}

func (s *shard) resize(by int64) {
	s.size += by
	s.keyed.memory.add(by, 0)
}

// makeRoom shrinks the shard by a quarter if it is too large. It spills if little else can go.
func (s *shard) makeRoom() error {
	if !s.keyed.memory.exceeded(s.size) {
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

// evict forgets entries that Pebble has, chosen at random, to get down to a size.
func (s *shard) evict(target int64) {
	stored, freed := s.stored.Load(), int64(0)
	for key, e := range s.entries {
		if s.size-freed <= target {
			break
		}
		if e.batch <= stored {
			delete(s.entries, key)
			freed += e.size()
		}
	}
	s.last, s.complete = nil, false
	s.resize(-freed)
}

// seal ends the batch of the dirty entries.
func (s *shard) seal() batch {
	size := 0
	for _, e := range s.dirty {
		size += len(e.key) + len(e.value) + 2
	}
	b := batch{number: s.batch, records: make(checkpoint.Records, 0, size)}
	for _, e := range s.dirty {
		b.records = b.records.Append(checkpoint.Record{Key: []byte(e.key), Value: e.value, Deleted: !e.present})
	}
	s.dirty, s.batch = nil, s.batch+1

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
