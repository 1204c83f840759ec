package main

import (
	"context"
	"net"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

const buildMethod = "/bare.Worker/Build"

// A floor is a Bare child, and the workers' ends of it, which live here as the light workers do.
type floor struct {
	*child
	addr string
}

func (c *cluster) startFloor(writes []Transaction) floor {
	f := floor{child: c.spawn()}
	f.addr = call[string](f.child, "Bare.Start", c.config.Etcd)
	call[None](f.child, "Bare.SetWrites", writes)
	return f
}

// streams opens a connection and a stream for each worker, and returns a function that makes the legs once.
// Only the last may be one way.
func (f floor) streams(workers int, legs ...Leg) (exchange func()) {
	var told atomic.Int64
	allTold := make(chan struct{}, 1)
	for range workers {
		conn := must(dialBare(f.addr))
		f.b.atEnd(func() { _ = conn.Close() })
		stream := must(conn.NewStream(f.b.ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/bare.Daemon/Attach"))
		go func() {
			for i := 0; stream.RecvMsg(new(wrapperspb.BytesValue)) == nil; i++ {
				if leg := legs[i%len(legs)]; !leg.OneWay {
					_ = stream.SendMsg(wrapperspb.Bytes(make([]byte, leg.Up))) // RecvMsg fails too
				} else if told.Add(1)%int64(workers) == 0 {
					allTold <- struct{}{}
				}
			}
		}()
	}
	call[None](f.child, "Bare.Accept", workers)
	return func() {
		call[None](f.child, "Bare.Exchange", legs)
		if legs[len(legs)-1].OneWay {
			receive(f.b, allTold)
		}
	}
}

// servers starts a server for each worker, and returns a function that deploys the actors to them once.
func (f floor) servers(workers, actors int) (deploy func()) {
	service := &grpc.ServiceDesc{ServiceName: "bare.Worker", Methods: []grpc.MethodDesc{{
		MethodName: "Build",
		Handler: func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			return new(emptypb.Empty), decode(new(metadv1.Actor))
		},
	}}}
	var addrs []string
	for range workers {
		listener, server := must(net.Listen("tcp", freePort)), newBareServer()
		server.RegisterService(service, nil)
		go func() { _ = server.Serve(listener) }()
		f.b.atEnd(server.Stop)
		addrs = append(addrs, listener.Addr().String())
	}
	call[None](f.child, "Bare.Dial", addrs)
	return func() { call[None](f.child, "Bare.Deploy", actors) }
}
