package server

import (
	"runtime/debug"
	"slices"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/internal/auth"
	"github.com/metad/metad/meta/internal/driver"
)

// A guard stands between gRPC and every handler.
type guard struct {
	seat *driver.Seat
	cfg  Config
}

func (g guard) intercept(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	need := auth.Needed(info.FullMethod)
	if err := g.cfg.Tokens.Require(need, metadata.ValueFromIncomingContext(stream.Context(), "authorization")); err != nil {
		return err
	}
	if need == auth.Anyone {
		stream = unread{stream}
	}
	// The handler has a goroutine of its own, since only ending the call frees a blocked Send.
	timed := timedStream{ServerStream: stream, timeout: g.cfg.SendTimeout, stuck: time.NewTimer(g.cfg.SendTimeout)}
	timed.stuck.Stop()
	done := make(chan error, 1)
	go func() { done <- g.call(info.FullMethod, func() error { return handle(service, timed) }) }()
	select {
	case err := <-done:
		return err
	case <-timed.stuck.C:
		return g.status(catalog.Refuse(catalog.ErrRetry, "call again, and keep reading", "the stream was not read for %v", timed.timeout))
	}
}

func (g guard) call(method string, handle func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			g.cfg.Logger.Error("a handler panicked", "method", method, "panic", p, "stack", string(debug.Stack()))
			err = errors.New("the daemon met a bug; its log has the details")
		}
		err = g.status(err)
	}()
	return handle()
}

// unread takes a request for empty, whatever its size. A health check needs no more.
type unread struct{ grpc.ServerStream }

func (unread) RecvMsg(any) error { return nil }

type timedStream struct {
	grpc.ServerStream
	timeout time.Duration
	stuck   *time.Timer
}

func (s timedStream) SendMsg(m any) error {
	s.stuck.Reset(s.timeout)
	defer s.stuck.Stop()
	return s.ServerStream.SendMsg(m)
}

// allStreams registers unary methods as streams, which on the wire they are. A unary interceptor
// runs only after the request has been read, and the guard must come before that.
type allStreams struct{ *grpc.Server }

func (s allStreams) RegisterService(desc *grpc.ServiceDesc, service any) {
	streams := *desc
	streams.Methods, streams.Streams = nil, slices.Clone(desc.Streams)
	for _, method := range desc.Methods {
		streams.Streams = append(streams.Streams, grpc.StreamDesc{
			StreamName:    method.MethodName,
			ServerStreams: true, // or gRPC takes it for unary, and calls no stream interceptor
			Handler: func(service any, stream grpc.ServerStream) error {
				reply, err := method.Handler(service, stream.Context(), stream.RecvMsg, nil)
				if err != nil {
					return err
				}
				return stream.SendMsg(reply)
			},
		})
	}
	s.Server.RegisterService(&streams, service)
}
