package exchange

import (
	"context"
	"sync"
	"time"

	"github.com/metad/metad/compute/engine/internal/enginepb"
)

// A backlog is the frames that a receiver has delivered and its actors have yet to process. A frame is
// acknowledged only when it and all before it have left the backlog, so the sender's window covers the queues too.
type backlog struct {
	mu      sync.Mutex
	first   uint64 // The number of pending[0].
	pending []pendingFrame
	owed    int // The cost of the frames that have left since the last acknowledgement.

	latest *enginepb.CarryResponse
	newer  chan struct{} // If anyone waits for it: closed when latest is replaced.
}

type pendingFrame struct {
	actors  int // Those that have yet to process it.
	cost    int
	awaited bool
	arrived time.Time
}

func newBacklog() *backlog { return &backlog{latest: &enginepb.CarryResponse{Current: true}} }

// add takes the link's next frame, which must then be done once for each of so many actors.
func (b *backlog) add(frame *enginepb.Frame, actors int, arrived time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pending = append(b.pending, pendingFrame{actors: actors, cost: cost(frame), awaited: frame.GetAwaited(), arrived: arrived})
}

func (b *backlog) done(frame uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pending[frame-b.first].actors--
	var last pendingFrame
	awaited := false
	for len(b.pending) > 0 && b.pending[0].actors == 0 {
		last, b.pending, b.first = b.pending[0], b.pending[1:], b.first+1
		b.owed, awaited = b.owed+last.cost, awaited || last.awaited
	}
	// A sender of the first release marks no frame, and counts on an answer for each quarter of its window.
	if !awaited && b.owed < releasedWindow/4 {
		return
	}
	b.owed, b.latest = 0, &enginepb.CarryResponse{Next: b.first, Current: true, HeldNanos: uint64(time.Since(last.arrived))}
	if b.newer != nil {
		close(b.newer)
		b.newer = nil
	}
}

// acknowledge passes on the latest acknowledgement at once, and then each newer one, until an error.
func (b *backlog) acknowledge(ctx context.Context, send func(*enginepb.CarryResponse) error) error {
	for {
		b.mu.Lock()
		if b.newer == nil {
			b.newer = make(chan struct{})
		}
		latest, newer := b.latest, b.newer
		b.mu.Unlock()
		if err := send(latest); err != nil {
			return err
		}
		select {
		case <-newer:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
