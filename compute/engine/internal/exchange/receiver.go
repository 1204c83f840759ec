package exchange

import (
	"context"
	"sync"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute/engine/internal/enginepb"
)

// receiver is the receiving end of a link. It outlives the link's streams.
type receiver struct {
	id    linkID
	inlet *Inlet

	mu   sync.Mutex // A broken stream may still be delivering when the next one comes.
	next uint64
}

// accept delivers the frames that are new, and returns the number of the next.
func (r *receiver) accept(request *enginepb.CarryRequest) (uint64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if request.GetFirst() > r.next {
		return 0, errors.Newf("frame %d came where %d was due", request.GetFirst(), r.next)
	}
	frames := request.GetFrames()
	for _, frame := range frames[min(r.next-request.GetFirst(), uint64(len(frames))):] {
		if err := r.inlet.deliver(frame); err != nil {
			return 0, err
		}
		r.next++
	}
	return r.next, nil
}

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

type service struct {
	enginepb.UnimplementedExchangeServiceServer
	node *Node
}

// Carry serves one stream of a link.
func (s service) Carry(stream enginepb.ExchangeService_CarryServer) error {
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	r, err := s.node.registry.find(stream.Context(), decodeLink(request.GetLink()))
	if err != nil {
		return err
	}
	// The first message is always acknowledged, to show that the link works.
	for owed := window; ; {
		next, err := r.accept(request)
		if err != nil {
			return err
		}
		if owed += cost(request.GetFrames()...); owed >= window/4 {
			if err := stream.Send(&enginepb.CarryResponse{Next: next}); err != nil {
				return err
			}
			owed = 0
		}
		if request, err = stream.Recv(); err != nil {
			return err
		}
	}
}
