package server

import (
	"context"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/meta/internal/driver"
)

const (
	// maxRequest has room for a job with the most config that the catalog allows.
	maxRequest = 80 << 20
	// maxMessage is the size at which answers and steps are cut.
	maxMessage = 1 << 20
)

// Config is a server's settings.
type Config struct {
	// SendTimeout is how long a client may leave a stream unread before it is cut off.
	SendTimeout time.Duration
	Logger      *slog.Logger
}

// New returns a server for the whole API, with health and reflection.
func New(seat *driver.Seat, cfg Config) *grpc.Server {
	g := guard{seat: seat, cfg: cfg}
	s := grpc.NewServer(
		grpc.MaxRecvMsgSize(maxRequest),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second / 2, PermitWithoutStream: true}),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
		grpc.UnaryInterceptor(g.unary),
		grpc.StreamInterceptor(g.stream),
	)
	l := leader{seat: seat}
	metadv1.RegisterWorkerServiceServer(s, workerService{leader: l})
	metadv1.RegisterClusterServiceServer(s, clusterService{leader: l})
	metadv1.RegisterJobServiceServer(s, jobService{leader: l})
	metadv1.RegisterScaleServiceServer(s, scaleService{leader: l})
	metadv1.RegisterBackupServiceServer(s, backupService{leader: l, turn: make(chan struct{}, 1)})
	grpc_health_v1.RegisterHealthServer(s, health.NewServer())
	reflection.Register(s)
	return s
}

// leader is the handlers' way to the current term.
type leader struct{ seat *driver.Seat }

func (l leader) view() (*coordinator.View, error) {
	term, err := l.seat.Term()
	if err != nil {
		return nil, err
	}
	return term.View(), nil
}

func (l leader) watch(ctx context.Context, see func(*coordinator.View) error) error {
	term, err := l.seat.Term()
	if err != nil {
		return err
	}
	return term.Watch(ctx, see)
}

func (l leader) submit(ctx context.Context, request coordinator.Request) (*metadv1.Outcome, error) {
	term, err := l.seat.Term()
	if err != nil {
		return nil, err
	}
	if trouble := l.seat.Health().Err; trouble != nil {
		return nil, errors.Mark(trouble, catalog.ErrRetry)
	}
	answer := term.Submit(ctx, request)
	return answer.Outcome, answer.Err
}

// A guard stands between gRPC and every handler.
type guard struct {
	seat *driver.Seat
	cfg  Config
}

func (g guard) unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (reply any, err error) {
	err = g.call(info.FullMethod, func() (err error) {
		reply, err = handle(ctx, request)
		return err
	})
	return reply, err
}

// stream runs the handler on a goroutine of its own, since only ending the call frees a blocked Send.
func (g guard) stream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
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
