package state

import (
	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/enginepb"
	"github.com/metad/metad/vnode"
)

// Counts is keyed state: a number for each key of the vnodes that a worker owns.
//
// Different vnodes may be used concurrently, by Add and by a Load of others.
// Cut and Switch need all else at rest.
type Counts struct {
	chain  chain
	owned  vnode.Bitmap
	shards []*shard // By vnode.
}

type shard struct {
	counters map[string]*counter
	dirty    []*counter
	saved    bool // The chain has this stay of the vnode on the worker.
}

type counter struct {
	key   []byte
	n     uint64
	dirty bool
}

// NewCounts returns the state of a worker that owns nothing yet.
func NewCounts(store Store, vnodes int) *Counts {
	return &Counts{chain: chain{Store: store}, shards: make([]*shard, vnodes)}
}

// Add counts a key of a vnode that is owned and loaded, and returns its new count.
func (c *Counts) Add(v vnode.ID, key []byte) uint64 {
	s := c.shards[v]
	counter := s.counter(key)
	if counter.n++; !counter.dirty {
		counter.dirty, s.dirty = true, append(s.dirty, counter)
	}
	return counter.n
}

func (s *shard) counter(key []byte) *counter {
	c := s.counters[string(key)]
	if c == nil {
		c = &counter{key: append([]byte(nil), key...)}
		s.counters[string(key)] = c
	}
	return c
}

// Cut copies the state as of a barrier. The function it returns saves that copy, and
// may run beside Add.
func (c *Counts) Cut(b compute.Barrier) (save func() error) {
	base, owned, checkpoint := c.chain.needsBase(b), c.owned, &enginepb.Checkpoint{}
	for v := range owned.All() {
		s := c.shards[v]
		if whole := base || !s.saved; whole || len(s.dirty) > 0 {
			checkpoint.Shards = append(checkpoint.Shards, s.cut(v, whole))
		}
	}
	return func() error { return c.chain.append(b, base, owned, checkpoint) }
}

func (s *shard) cut(v vnode.ID, whole bool) *enginepb.Shard {
	out := &enginepb.Shard{Vnode: uint32(v), Whole: whole}
	if whole {
		s.dirty = s.dirty[:0]
		for _, c := range s.counters {
			s.dirty = append(s.dirty, c)
		}
	}
	for _, c := range s.dirty {
		out.Keys, out.Counts, c.dirty = append(out.Keys, c.key), append(out.Counts, c.n), false
	}
	s.dirty, s.saved = s.dirty[:0], true
	return out
}

// Switch drops the vnodes that a change takes away. Those that it brings come with Load.
func (c *Counts) Switch(change *compute.Change) {
	for v := range change.Lost(c.chain.Fragment).All() {
		c.shards[v] = nil
	}
	c.owned = change.After.Fragment(c.chain.Fragment).VNodes()
}

// Load reads the vnodes that a committed change has brought.
func (c *Counts) Load(commit compute.Commit) error {
	gained := commit.Change.Gained(c.chain.Fragment)
	for v := range gained.All() {
		c.shards[v] = &shard{counters: map[string]*counter{}}
	}
	if gained.Len() == 0 || commit.Epoch <= commit.Change.After.Fragment(c.chain.Fragment).FirstEpoch {
		return nil
	}
	_, err := c.chain.load(commit.Epoch, gained, nil, func(checkpoint *enginepb.Checkpoint, vnodes vnode.Bitmap) {
		for _, saved := range checkpoint.GetShards() {
			if v := vnode.ID(saved.GetVnode()); vnodes.Has(v) {
				c.shards[v].apply(saved)
			}
		}
	})
	return err
}

func (s *shard) apply(saved *enginepb.Shard) {
	if saved.GetWhole() {
		clear(s.counters)
	}
	for i, key := range saved.GetKeys() {
		s.counter(key).n = saved.GetCounts()[i]
	}
}

// Clean deletes files that a commit has made needless.
func (c *Counts) Clean(commit compute.Commit) error { return c.chain.clean(commit) }
