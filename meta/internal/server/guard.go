package server

import (
	"context"
	"runtime/debug"
	"slices"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/internal/auth"
	"github.com/metad/metad/meta/internal/driver"
)

// A guard stands between gRPC and every handler that is registered through it. It is no interceptor,
// because gRPC reads a unary request before it calls one.
type guard struct {
	*grpc.Server
	seat *driver.Seat
	cfg  Config
}

func (g guard) RegisterService(desc *grpc.ServiceDesc, service any) {
	guarded := *desc
	guarded.Methods, guarded.Streams = nil, slices.Clone(desc.Streams)
	for _, method := range desc.Methods {
		guarded.Streams = append(guarded.Streams, asStream(method))
	}
	for i, method := range guarded.Streams {
		name := "/" + desc.ServiceName + "/" + method.StreamName
		guarded.Streams[i].Handler = func(service any, stream grpc.ServerStream) error {
			return g.serve(name, service, stream, method.Handler)
		}
	}
	g.Server.RegisterService(&guarded, service)
}

// asStream describes a unary method as what it is on the wire.
func asStream(method grpc.MethodDesc) grpc.StreamDesc {
	return grpc.StreamDesc{StreamName: method.MethodName, Handler: func(service any, stream grpc.ServerStream) error {
		reply, err := method.Handler(service, stream.Context(), stream.RecvMsg, nil)
		if err != nil {
			return err
		}
		return stream.SendMsg(reply)
	}}
}

func (g guard) serve(method string, service any, stream grpc.ServerStream, handle grpc.StreamHandler) error {
	need := auth.Needed(method)
	caller, err := g.cfg.Access.Require(need, callOf(stream.Context(), method))
	if err != nil {
		return err
	}
	stream = identified{stream, context.WithValue(stream.Context(), callerKey{}, caller)}
	done := make(chan error, 1)
	finish := func(err error) {
		select {
		case done <- err:
		default: // the call has ended already
		}
	}
	in := &intake{ServerStream: stream, gate: g.cfg.Gate, abort: func(err error) { finish(g.status(err)) }}
	switch {
	case need == auth.Anyone:
		stream = unread{stream}
	case method == metadv1.WorkerService_Attach_FullMethodName: // checkpoints must not wait for requests
	case fromGateway(stream.Context()): // it has passed the gate as HTTP
	default:
		stream = in
	}
	// The handler has a goroutine of its own, since only ending the call frees a blocked Send.
	timed := timedStream{ServerStream: stream, timeout: g.cfg.SendTimeout, stuck: time.NewTimer(g.cfg.SendTimeout)}
	timed.stuck.Stop()
	go func() {
		defer in.release()
		finish(g.call(method, func() error { return handle(service, timed) }))
	}()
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
