package state

import "sync"

// minShare keeps a node with very many vnodes from spilling at every write.
const minShare = 2 << 10

// budget is the memory that all the node's shards share.
type budget struct {
	limit int64

	mu           sync.Mutex
	used, shards int64
}

// account is one Keyed's part of the budget.
type account struct {
	*budget
	ownBytes, ownShards int64
	closed              bool
}

// add charges for bytes and shards, or gives them back.
func (a *account) add(bytes, shards int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.closed {
		a.ownBytes, a.ownShards = a.ownBytes+bytes, a.ownShards+shards
		a.used, a.shards = a.used+bytes, a.shards+shards
	}
}

// close gives everything back, at the end of a run.
func (a *account) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.used, a.shards, a.closed = a.used-a.ownBytes, a.shards-a.ownShards, true
}

// exceeded reports whether a shard of some size must shrink: the budget is spent, and the shard has more
// than its share. A busy fragment can so use what idle ones leave, and no shard is starved by others.
func (b *budget) exceeded(size int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used > b.limit && size > max(b.limit/max(b.shards, 1), minShare)
}
