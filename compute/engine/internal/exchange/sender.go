package exchange

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute/engine/internal/enginepb"
)

// sender is the sending end of a link.
type sender struct {
	id     linkID
	name   string // The sending fragment's.
	stop   context.CancelFunc
	filled chan struct{}
	limit  atomic.Int64 // The window's, for writers to size their frames by.

	mu      sync.Mutex
	frames  []*enginepb.Frame // Those not yet acknowledged.
	first   uint64            // The number of frames[0].
	window  window
	room    chan struct{} // If anyone waits for it: closed at the next acknowledgement.
	failing time.Time     // When the link broke, if nothing has been acknowledged since.
}

func (n *Node) startSender(ctx context.Context, at Endpoint, id linkID, name string) *sender {
	s := &sender{id: id, name: name, filled: make(chan struct{}, 1), window: newWindow()}
	s.limit.Store(int64(s.window.limit()))
	ctx, s.stop = context.WithCancel(ctx)
	go func() {
		if err := s.run(ctx, n, at); ctx.Err() == nil {
			at.Fail(errors.Wrapf(err, "send from fragment %d to fragment %d on worker %d", id.from, id.to, id.receiver))
		}
	}()
	return s
}

// push queues a frame. Records wait for room, and call blocked before they do; a barrier never waits.
func (s *sender) push(ctx context.Context, frame *enginepb.Frame, records int, blocked func()) error {
	s.mu.Lock()
	for records > 0 && s.window.full() {
		if s.room == nil {
			s.room = make(chan struct{})
		}
		room := s.room
		s.mu.Unlock()
		blocked()
		select {
		case <-room:
		case <-ctx.Done():
			return ctx.Err()
		}
		s.mu.Lock()
	}
	s.window.add(frame, records, time.Now())
	s.frames = append(s.frames, frame)
	s.mu.Unlock()
	select {
	case s.filled <- struct{}{}:
	default:
	}
	return nil
}

// from returns the unacknowledged frames, from number next on.
func (s *sender) from(next uint64) *enginepb.CarryRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	next = max(next, s.first)
	return &enginepb.CarryRequest{First: next, Frames: s.frames[next-s.first:]}
}

// await is from, once there is such a frame.
func (s *sender) await(ctx context.Context, next uint64) (*enginepb.CarryRequest, error) {
	for {
		if request := s.from(next); len(request.GetFrames()) > 0 {
			return request, nil
		}
		select {
		case <-s.filled:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *sender) acknowledge(response *enginepb.CarryResponse) error {
	next := response.GetNext()
	s.mu.Lock()
	defer s.mu.Unlock()
	if next < s.first || next-s.first > uint64(len(s.frames)) {
		return errors.Newf("the receiver is at frame %d, and the sender at %d", next, s.first)
	}
	s.window.released = !response.GetCurrent()
	s.window.acknowledge(int(next-s.first), time.Duration(response.GetHeldNanos()), time.Now())
	s.limit.Store(int64(s.window.limit()))
	s.frames, s.first, s.failing = s.frames[next-s.first:], next, time.Time{}
	if s.room != nil {
		close(s.room)
		s.room = nil
	}
	return nil
}
