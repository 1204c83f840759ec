package exchange

import (
	"context"
	"sync"

	"github.com/cockroachdb/errors"
)

// registry has the receivers of a process.
type registry struct {
	mu      sync.Mutex
	edges   map[edgeID]map[linkID]*receiver
	changed chan struct{} // Closed, and replaced, when one is added.
}

func (g *registry) add(r *receiver) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.edges[r.id.edgeID] == nil {
		g.edges[r.id.edgeID] = map[linkID]*receiver{}
	}
	g.edges[r.id.edgeID][r.id] = r
	close(g.changed)
	g.changed = make(chan struct{})
}

func (g *registry) remove(r *receiver) {
	g.mu.Lock()
	defer g.mu.Unlock()
	links := g.edges[r.id.edgeID]
	if links[r.id] == r {
		delete(links, r.id)
	}
	if len(links) == 0 {
		delete(g.edges, r.id.edgeID)
	}
}

// find waits for a link's receiver, since a sender may hear from metad first.
func (g *registry) find(ctx context.Context, id linkID) (*receiver, error) {
	for {
		g.mu.Lock()
		r, changed, run := g.edges[id.edgeID][id], g.changed, id.run
		for other := range g.edges[id.edgeID] {
			run = max(run, other.run)
		}
		g.mu.Unlock()
		switch {
		case r != nil:
			return r, nil
		case run > id.run:
			return nil, errors.Newf("run %d is over: this worker has run %d", id.run, run)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
