package client

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// conn is the [grpc.ClientConnInterface] under the stubs.
type conn struct {
	daemons  *daemons
	patience time.Duration
}

// change is a request that can change something.
type change interface {
	proto.Message
	GetRequestId() string
}

// Invoke makes a unary call.
func (c *conn) Invoke(ctx context.Context, method string, request, reply any, opts ...grpc.CallOption) error {
	if ch, ok := request.(change); ok && !isDryRun(ch) {
		return c.invokeChange(ctx, method, withRequestID(ch), reply, opts)
	}
	return c.retry(ctx, false, func(l *link) error {
		return l.explain(l.conn.Invoke(ctx, method, request, reply, opts...))
	})
}

func (c *conn) invokeChange(ctx context.Context, method string, request change, reply any, opts []grpc.CallOption) error {
	// gRPC would report this only after opening the call, as if it might have been sent.
	if _, err := proto.Marshal(request); err != nil {
		return asCallError(status.Error(codes.InvalidArgument, err.Error()))
	}
	doubt := false
	err := c.retry(ctx, false, func(l *link) error {
		var sentTo peer.Peer // stays empty unless the call got a connection
		err := l.explain(l.conn.Invoke(ctx, method, request, reply, append(slices.Clip(opts), grpc.Peer(&sentTo))...))
		doubt = doubt || sentTo.Addr != nil && inDoubt(err)
		return err
	})
	// A leader's refusal settles earlier doubt: had the id committed, it would have answered as before.
	if err != nil && doubt && !refusedByLeader(err) {
		return unknownOutcome(err, request.GetRequestId())
	}
	return err
}

func isDryRun(request change) bool {
	r, ok := request.(interface{ GetDryRun() bool })
	return ok && r.GetDryRun()
}

// withRequestID returns request, or a copy with a new id if it has none.
func withRequestID(request change) change {
	if request.GetRequestId() != "" {
		return request
	}
	m := request.ProtoReflect().New()
	proto.Merge(m.Interface(), request)
	m.Set(m.Descriptor().Fields().ByName("request_id"), protoreflect.ValueOfString(rand.Text()))
	return m.Interface().(change)
}

// NewStream begins a call that takes one request and answers with a stream,
// which is the only kind that the client's services have.
func (c *conn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	return &stream{ctx: ctx, conn: c, desc: desc, method: method, opts: opts}, nil
}
