package exchange

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"

	"github.com/metad/metad/compute/engine/internal/enginepb"
	"github.com/metad/metad/internal/retry"
)

// sender is the sending end of a link.
type sender struct {
	id     linkID
	stop   context.CancelFunc
	filled chan struct{}

	mu      sync.Mutex
	frames  []*enginepb.Frame // Those not yet acknowledged.
	first   uint64            // The number of frames[0].
	bytes   int
	room    chan struct{} // If anyone waits for it: closed at the next acknowledgement.
	failing time.Time     // When the link broke, if nothing has been acknowledged since.
}

func (n *Node) startSender(ctx context.Context, at Endpoint, id linkID) *sender {
	s := &sender{id: id, filled: make(chan struct{}, 1)}
	ctx, s.stop = context.WithCancel(ctx)
	go func() {
		if err := s.run(ctx, n, at); ctx.Err() == nil {
			at.Fail(errors.Wrapf(err, "send from fragment %d to fragment %d on worker %d", id.from, id.to, id.receiver))
		}
	}()
	return s
}

// push queues a frame. Records wait for room, and call blocked before they do; a barrier never waits.
func (s *sender) push(ctx context.Context, frame *enginepb.Frame, blocked func()) error {
	s.mu.Lock()
	for s.bytes >= window && frame.GetBarrier() == 0 {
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
	s.frames, s.bytes = append(s.frames, frame), s.bytes+cost(frame)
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

func (s *sender) acknowledge(next uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if next < s.first || next-s.first > uint64(len(s.frames)) {
		return errors.Newf("the receiver is at frame %d, and the sender at %d", next, s.first)
	}
	s.bytes -= cost(s.frames[:next-s.first]...)
	s.frames, s.first, s.failing = s.frames[next-s.first:], next, time.Time{}
	if s.room != nil {
		close(s.room)
		s.room = nil
	}
	return nil
}

// run carries frames until ctx ends, or the link has been broken for too long.
func (s *sender) run(ctx context.Context, n *Node, at Endpoint) error {
	for failures := 1; ; failures++ {
		var err error
		if s.id.receiver == s.id.sender {
			err = s.carryLocally(ctx, n)
		} else {
			err = s.carry(ctx, n, at)
		}
		if s.failing.IsZero() { // Nothing acknowledges between streams, so this needs no lock.
			s.failing, failures = time.Now(), 1
		}
		if time.Since(s.failing) > at.Patience {
			return errors.Wrapf(err, "no way to %s for %s", at.Address(s.id.receiver), at.Patience)
		}
		select {
		case <-time.After(retry.Pause(failures, time.Millisecond, maxBackOff)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *sender) carryLocally(ctx context.Context, n *Node) error {
	r, err := n.registry.find(ctx, s.id)
	if err != nil {
		return err
	}
	for {
		request, err := s.await(ctx, 0)
		if err != nil {
			return err
		}
		next, err := r.accept(request)
		if err != nil {
			return err
		}
		if err := s.acknowledge(next); err != nil {
			return err
		}
	}
}

// carry runs one stream.
func (s *sender) carry(ctx context.Context, n *Node, at Endpoint) error {
	conn, err := n.peers.connect(s.id.receiver, at.Address(s.id.receiver))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	stream, err := enginepb.NewExchangeServiceClient(conn).Carry(ctx)
	if err != nil {
		return err
	}
	group.Go(func() error { return s.write(ctx, stream) })
	group.Go(func() error {
		for {
			response, err := stream.Recv()
			if err != nil {
				return err
			}
			if err := s.acknowledge(response.GetNext()); err != nil {
				return err
			}
		}
	})
	return group.Wait()
}

func (s *sender) write(ctx context.Context, stream enginepb.ExchangeService_CarryClient) error {
	request := s.from(0)
	request.Link = s.id.encode()
	for {
		err := stream.Send(request)
		if errors.Is(err, io.EOF) {
			return nil // Recv has the reason.
		} else if err != nil {
			return err
		}
		if request, err = s.await(ctx, request.GetFirst()+uint64(len(request.GetFrames()))); err != nil {
			return err
		}
	}
}
