package exchange

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"

	"github.com/metad/metad/compute/engine/internal/enginepb"
	"github.com/metad/metad/internal/retry"
)

var errNoKeys = errors.New("its records have keys apart from their values, and that worker is of the first release, which has none: upgrade it")

// run carries frames until ctx ends, or the link has been broken for too long.
func (s *sender) run(ctx context.Context, n *Node, at Endpoint) error {
	for failures := 1; ; failures++ {
		var err error
		if s.id.receiver == s.id.sender {
			err = s.carryLocally(ctx, n)
		} else {
			err = s.carry(ctx, n, at)
		}
		if errors.Is(err, errNoKeys) {
			return err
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
	if err := r.accept(s.greeting()); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.write(ctx, r.accept) })
	group.Go(func() error { return r.backlog.acknowledge(ctx, s.acknowledge) })
	return group.Wait()
}

// carry runs one stream. It sends no frame before the first answer, which tells what the receiver can take.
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
	if err := stream.Send(s.greeting()); err != nil && !errors.Is(err, io.EOF) { // After io.EOF, Recv has the reason.
		return err
	}
	response, err := stream.Recv()
	if err != nil {
		return err
	}
	takesKeys := response.GetCurrent()
	group.Go(func() error {
		err := s.write(ctx, func(request *enginepb.CarryRequest) error {
			if !takesKeys && slices.ContainsFunc(request.GetFrames(), (*enginepb.Frame).GetKeyed) {
				return errNoKeys
			}
			return stream.Send(request)
		})
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	group.Go(func() (err error) {
		for ; err == nil; response, err = stream.Recv() {
			if err := s.acknowledge(response); err != nil {
				return err
			}
		}
		return err
	})
	return group.Wait()
}

// greeting is a stream's first message.
func (s *sender) greeting() *enginepb.CarryRequest {
	return &enginepb.CarryRequest{Link: s.id.encode(), SenderName: s.name, First: s.from(0).GetFirst()}
}

// write sends all that is unacknowledged, and then each frame as it comes.
func (s *sender) write(ctx context.Context, send func(*enginepb.CarryRequest) error) error {
	for next := uint64(0); ; {
		request, err := s.await(ctx, next)
		if err != nil {
			return err
		}
		if err := send(request); err != nil {
			return err
		}
		next = request.GetFirst() + uint64(len(request.GetFrames()))
	}
}
