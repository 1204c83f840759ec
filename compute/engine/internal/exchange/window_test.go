package exchange

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/metad/metad/compute/engine/internal/enginepb"
	"github.com/metad/metad/workerslot"
)

// simulated is a sender that always has records, and a receiver with a speed, some way off.
type simulated struct {
	window
	oneWay    time.Duration
	now, free time.Time   // The receiver is busy until free.
	done      []time.Time // For each frame in flight.
}

// run returns the share of the receiver's speed that was used, and the longest wait of a frame there.
func (s *simulated) run(each, length time.Duration) (used float64, longest time.Duration) {
	records := 0
	for end := s.now.Add(length); s.now.Before(end); {
		for !s.full() {
			n := max(s.limit()/4, 1)
			s.add(&enginepb.Frame{}, n, s.now)
			if arrival := s.now.Add(s.oneWay); arrival.After(s.free) {
				s.free = arrival
			}
			s.free = s.free.Add(time.Duration(n) * each)
			s.done = append(s.done, s.free)
		}
		last := 0
		for records += s.flight[0].records; !s.flight[last].awaited; records += s.flight[last].records {
			last++
		}
		held := s.done[last].Sub(s.flight[last].at) - s.oneWay
		s.now, s.done, longest = s.done[last].Add(s.oneWay), s.done[last+1:], max(longest, held)
		s.acknowledge(last+1, held, s.now)
	}
	return float64(records) * float64(each) / float64(length), longest
}

func TestAWindowKeepsItsReceiverBusyAndItsQueueShort(t *testing.T) {
	for _, oneWay := range []time.Duration{0, time.Millisecond, 100 * time.Millisecond} {
		s := &simulated{window: newWindow(), oneWay: oneWay, now: time.Unix(0, 0)}
		for _, each := range []time.Duration{2 * time.Millisecond, 10 * time.Microsecond, 200 * time.Microsecond, 50 * time.Millisecond} {
			s.run(each, 10*time.Second+10_000*each) // What was in flight at the last speed drains.
			used, longest := s.run(each, time.Minute)
			require.Greater(t, used, 0.95, "%s each, %s away", each, oneWay)
			require.Less(t, longest, 3*drainTime+4*oneWay, "%s each, %s away", each, oneWay)
		}
	}
}

// releasedReceiver acknowledges as the first release does: the first message, and then each quarter of its window.
type releasedReceiver struct {
	enginepb.UnimplementedExchangeServiceServer
	frames chan *enginepb.Frame
}

func (r releasedReceiver) Carry(stream enginepb.ExchangeService_CarryServer) error {
	for owed := releasedWindow; ; {
		request, err := stream.Recv()
		if err != nil {
			return err
		}
		for _, frame := range request.GetFrames() {
			owed += cost(frame)
			r.frames <- frame
		}
		if owed >= releasedWindow/4 {
			owed = 0
			if err := stream.Send(&enginepb.CarryResponse{Next: request.GetFirst() + uint64(len(request.GetFrames()))}); err != nil {
				return err
			}
		}
	}
}

func TestANodeOfTheFirstReleaseGetsPlainRecordsAndNoKeys(t *testing.T) {
	const total = 5000
	p, old, server := newPair(t), releasedReceiver{frames: make(chan *enginepb.Frame, total+1)}, grpc.NewServer()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	enginepb.RegisterExchangeServiceServer(server, old)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	p.listeners[2] = &cutter{Listener: listener}

	outlet := p.outlet(1, p.edge(hash, workerslot.Counts{1: 1}, workerslot.Counts{2: 1}))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	writer := outlet.NewWriter(1)
	for range total {
		writer.Write([]byte("a"), []byte("a"))
		require.NoError(t, writer.Flush(ctx))
	}
	for range total {
		require.Equal(t, "\x01a", string((<-old.frames).GetRecords()))
	}
	p.send(outlet, 1, "key=value")
	require.ErrorIs(t, <-p.failures, errNoKeys)
	require.Empty(t, old.frames)
}
