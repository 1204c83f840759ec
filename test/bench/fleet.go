package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
)

// A fleet is light workers: the compute library, with an engine that has no actors to run.
type fleet struct {
	b      *bench
	daemon string
	kill   map[int]context.CancelFunc

	// routes makes Prepare derive each edge's routing, as a real engine must.
	routes atomic.Bool
	// measures makes each new job report load.
	measures atomic.Bool
	// onCommit and onMessage, while set, see each Commit that a job gets, and each message either way.
	onCommit  atomic.Pointer[func(compute.Commit)]
	onMessage atomic.Pointer[func(proto.Message)]
	// While gate is locked, workers cannot dial. gated counts those that have come to it and not passed.
	gate  sync.RWMutex
	gated atomic.Int64
}

func (b *bench) newFleet(daemon string) *fleet {
	return &fleet{b: b, daemon: daemon, kill: map[int]context.CancelFunc{}}
}

func workerName(i int) string { return fmt.Sprint("w", i) }

func (f *fleet) start(i, weight int) {
	ctx, cancel := context.WithCancel(f.b.ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		// A worker that is turned away shows as one that never comes.
		_ = compute.Run(ctx, compute.Config{
			Addrs: []string{f.daemon}, Name: workerName(i), Address: fmt.Sprintf("%s.invalid:5692", workerName(i)),
			Parallelism: weight, Logger: slog.New(slog.DiscardHandler),
			DialOptions: []grpc.DialOption{grpc.WithContextDialer(f.dial), grpc.WithStreamInterceptor(f.tap)},
		}, f)
	}()
	f.kill[i] = cancel
	f.b.atEnd(func() { <-done })
}

func (f *fleet) dial(ctx context.Context, addr string) (net.Conn, error) {
	f.gated.Add(1)
	f.gate.RLock()
	defer f.gate.RUnlock()
	f.gated.Add(-1)
	return new(net.Dialer).DialContext(ctx, "tcp", addr)
}

func (f *fleet) tap(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := open(ctx, desc, conn, method, options...)
	return tappedStream{stream, f}, err
}

type tappedStream struct {
	grpc.ClientStream
	fleet *fleet
}

func (s tappedStream) SendMsg(m any) error {
	s.see(m)
	return s.ClientStream.SendMsg(m)
}

func (s tappedStream) RecvMsg(m any) error {
	defer s.see(m)
	return s.ClientStream.RecvMsg(m)
}

func (s tappedStream) see(m any) {
	if see := s.fleet.onMessage.Load(); see != nil {
		(*see)(m.(proto.Message))
	}
}

// traffic returns the bytes of the messages that all workers receive and send during do.
func (f *fleet) traffic(do func()) (received, sent int) {
	var down, up atomic.Int64
	f.onMessage.Store(new(func(m proto.Message) {
		if _, isResponse := m.(*metadv1.AttachResponse); isResponse {
			down.Add(int64(proto.Size(m)))
		} else {
			up.Add(int64(proto.Size(m)))
		}
	}))
	defer f.onMessage.Store(nil)
	do()
	return int(down.Load()), int(up.Load())
}

func (f *fleet) Open(context.Context, *compute.Host) (compute.Job, error) {
	if f.measures.Load() {
		return measuredJob{lightJob{f}}, nil
	}
	return lightJob{f}, nil
}

func (*fleet) Forget(context.Context, string, compute.FragmentID) error { return nil }

type lightJob struct{ fleet *fleet }

func (j lightJob) Prepare(_ context.Context, change *compute.Change) error {
	if j.fleet.routes.Load() {
		hosted := slices.IndexFunc(change.After.Fragments, func(f compute.Fragment) bool { return len(f.Actors) > 0 })
		if hosted < 0 {
			return nil
		}
		self := change.After.Fragments[hosted].Actors[0].Worker
		for _, edge := range change.After.Edges {
			runtime.KeepAlive(edge.ToLayout.Mapping())
			runtime.KeepAlive(edge.Senders(self))
			runtime.KeepAlive(edge.Receivers(self))
		}
	}
	return nil
}

func (lightJob) Abort() {}

func (lightJob) Barrier(context.Context, compute.Barrier) error { return nil }

func (j lightJob) Commit(_ context.Context, commit compute.Commit) error {
	if see := j.fleet.onCommit.Load(); see != nil {
		(*see)(commit)
	}
	return nil
}
