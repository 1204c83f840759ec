package cache

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/vnode"
)

// vnodeCopy is what the cache has of one vnode.
type vnodeCopy struct {
	place

	mu      sync.Mutex // It is held during each write.
	version Version
	lease   *Lease
	damage  uint64 // Cache.damage when it was last taken.
	idle    int    // The calls of Expire in a row that found no lease.
	expired bool   // It is no longer in Cache.copies.
}

// Holder says who takes a lease.
type Holder struct {
	Cluster  string
	Fragment compute.FragmentID
	// Warming says that it only warms the cache, and so yields to a run.
	Warming bool
}

// Lease is the right to write one vnode. It lasts until its context ends, it is released,
// or another takes its place.
type Lease struct {
	cache   *Cache
	copy    *vnodeCopy
	ended   <-chan struct{}
	warming bool
}

func (l *Lease) live() bool {
	if l == nil {
		return false
	}
	select {
	case <-l.ended:
		return false
	default:
		return true
	}
}

// Take returns a lease on a vnode, and the version of its copy. The lease is nil if the holder is
// warming, and a run has the vnode.
func (c *Cache) Take(ctx context.Context, holder Holder, v vnode.ID) (*Lease, Version, error) {
	for {
		found, err := c.find(holder.Cluster, place{holder.Fragment, v})
		if err != nil {
			return nil, Unknown, err
		}
		lease := &Lease{cache: c, copy: found, ended: ctx.Done(), warming: holder.Warming}
		found.mu.Lock()
		version, expired, err := found.version, found.expired, ctx.Err()
		switch {
		case err != nil, holder.Warming && found.lease.live() && !found.lease.warming:
			lease = nil
		case !expired:
			damage := c.damage.Load()
			if found.damage != damage && version != Empty {
				found.version, version = Unknown, Unknown
			}
			found.lease, found.idle, found.damage = lease, 0, damage
		}
		found.mu.Unlock()
		if !expired {
			return lease, version, err
		}
	}
}

func (c *Cache) find(cluster string, p place) (*vnodeCopy, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.bind(cluster); err != nil {
		return nil, err
	}
	if c.copies[p] == nil {
		c.copies[p] = &vnodeCopy{place: p}
	}
	return c.copies[p], nil
}

// Release ends the lease. The copy stays for a while, in case the vnode returns.
func (l *Lease) Release() {
	l.copy.mu.Lock()
	defer l.copy.mu.Unlock()
	if l.copy.lease == l {
		l.copy.lease = nil
	}
}

// Expire deletes the copies that have had no lease at this many calls in a row.
func (c *Cache) Expire(calls int) error {
	var copies []*vnodeCopy
	c.mu.Lock()
	if c.bound { // Until then, bind may replace them all.
		copies = slices.Collect(maps.Values(c.copies))
	}
	c.mu.Unlock()
	for _, found := range copies {
		if err := c.expire(found, calls); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cache) expire(found *vnodeCopy, calls int) error {
	found.mu.Lock()
	defer found.mu.Unlock()
	if found.lease.live() {
		return nil
	}
	if found.idle++; found.idle < calls {
		return nil
	}
	if err := c.clear(found); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.copies, found.place)
	found.lease, found.expired = nil, true
	return nil
}
