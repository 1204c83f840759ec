package client

import (
	"context"
	"io"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
)

// stream holds its request back until the first RecvMsg, because only the first
// answer tells a leader from a standby.
type stream struct {
	ctx     context.Context
	conn    *conn
	desc    *grpc.StreamDesc
	method  string
	opts    []grpc.CallOption
	request proto.Message

	link *link
	open grpc.ClientStream
	done bool // the daemon has ended the stream in good order
	err  error
}

func (s *stream) Context() context.Context { return s.ctx }
func (s *stream) CloseSend() error         { return nil }

func (s *stream) SendMsg(request any) error {
	s.request = proto.Clone(request.(proto.Message))
	return nil
}

func (s *stream) RecvMsg(m any) error {
	switch {
	case s.done || s.err != nil:
	case s.open != nil:
		s.err = explainEnd(s.ctx, s.receive(m), nil)
	default:
		s.err = s.conn.retry(s.ctx, true, func(l *link) error { return s.start(l, m) })
	}
	if s.done {
		return io.EOF
	}
	return s.err
}

func (s *stream) start(l *link, first any) error {
	open, err := l.conn.NewStream(s.ctx, s.desc, s.method, s.opts...)
	if err != nil {
		return l.explain(err)
	}
	s.link, s.open = l, open
	// io.EOF means that the daemon has answered already; receiving tells how.
	if err := open.SendMsg(s.request); err != nil && !errors.Is(err, io.EOF) {
		return l.explain(err)
	}
	if err := open.CloseSend(); err != nil {
		return l.explain(err)
	}
	return s.receive(first)
}

func (s *stream) receive(m any) error {
	err := s.open.RecvMsg(m)
	if errors.Is(err, io.EOF) {
		s.done = true
		return nil
	}
	return s.link.explain(err)
}

func (s *stream) Header() (metadata.MD, error) {
	if s.open == nil {
		return nil, errors.New("the stream has no header before its first Recv")
	}
	return s.open.Header()
}

func (s *stream) Trailer() metadata.MD {
	if s.open == nil {
		return nil
	}
	return s.open.Trailer()
}
