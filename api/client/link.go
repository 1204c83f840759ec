package client

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/metad/metad/internal/dial"
)

// A slow daemon still answers health checks, and a frozen one does not. gRPC's
// own keepalive would tell the same, but no sooner than in ten seconds.
const (
	probeInterval = time.Second
	probeTimeout  = 2 * time.Second
)

// link is a connection to one daemon. It ends at the first sign of trouble and
// is never redialled, so gRPC's own back-off does not delay a failover.
type link struct {
	addr   string
	conn   *dial.Conn
	proven chan struct{} // closed once the daemon has answered

	life context.Context
	end  context.CancelCauseFunc
}

func newLink(ctx context.Context, addr string, options []grpc.DialOption) (*link, error) {
	conn, err := dial.New(addr, options...)
	if err != nil {
		return nil, err
	}
	l := &link{addr: addr, conn: conn, proven: make(chan struct{})}
	l.life, l.end = context.WithCancelCause(ctx)
	return l, nil
}

// monitor probes the daemon until the link ends. Closing the connection then
// releases every call that waits on it.
func (l *link) monitor(reached func()) {
	defer func() { _ = l.conn.Close() }()
	if errors.Is(l.conn.Await(l.life, probeTimeout), dial.ErrSilent) {
		l.endForSilence()
	}
	if !l.probe() {
		return
	}
	reached()
	close(l.proven)
	for sleep(l.life, probeInterval) {
		l.probe()
	}
}

// probe ends the link unless the daemon answers. A daemon asks no token of a
// probe, so UNAUTHENTICATED means that the connection itself is of no use.
func (l *link) probe() bool {
	ctx, answered := context.WithCancel(l.life)
	defer answered()
	go l.watchSilence(ctx)
	_, err := healthpb.NewHealthClient(l.conn).Check(ctx, &healthpb.HealthCheckRequest{})
	switch status.Code(err) {
	case codes.Unavailable:
		l.broke(err)
	case codes.Unauthenticated:
		l.end(err)
	default:
	}
	return l.life.Err() == nil
}

// watchSilence ends the link if nothing at all comes from the daemon for probeTimeout. On a slow link a
// probe can wait far longer than that, behind a large request or answer.
func (l *link) watchSilence(ctx context.Context) {
	const step = probeTimeout / 8
	received := l.conn.Received()
	for silence := time.Duration(0); silence < probeTimeout; silence += step {
		if !sleep(ctx, step) {
			return
		}
		if now := l.conn.Received(); now != received {
			received, silence = now, -step
		}
	}
	l.endForSilence()
}

func (l *link) endForSilence() {
	l.end(silenceError{status.Newf(codes.Unavailable, "%s has not answered for %s", dial.Route(l.addr), probeTimeout)})
}

// silenceError says that a daemon has neither answered nor refused.
type silenceError struct{ status *status.Status }

func (e silenceError) Error() string              { return e.status.Message() }
func (e silenceError) GRPCStatus() *status.Status { return e.status }

// explain replaces an error that comes from the transport by the link's fate.
func (l *link) explain(err error) error {
	switch code := status.Code(err); {
	case Detail(err) != nil:
		return err
	case code == codes.Unavailable:
		l.broke(err)
		return l.whyEnded()
	case code == codes.Canceled && l.life.Err() != nil:
		return l.whyEnded()
	default:
		return err
	}
}

func (l *link) broke(err error) {
	l.end(status.Errorf(codes.Unavailable, "%s: %s", dial.Route(l.addr), dial.Cause(status.Convert(err).Message())))
}

func (l *link) whyEnded() error {
	if cause := context.Cause(l.life); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return errClosed
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
