package server

import (
	"context"
	"crypto/tls"
	"log/slog"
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
	"github.com/metad/metad/meta/internal/admission"
	"github.com/metad/metad/meta/internal/auth"
	"github.com/metad/metad/meta/internal/driver"
	"github.com/metad/metad/meta/internal/monitor"
)

const (
	// maxRequest has room for a job with the most config that the catalog allows.
	maxRequest = 80 << 20
	// maxMessage is the size at which answers and steps are cut.
	maxMessage = 1 << 20
	// The windows are fixed, since gRPC would otherwise measure the link with a ping after nearly every report.
	// streamWindow is what a request can make the daemon hold before it is admitted. connWindow is what can
	// be ahead of a client's probe on a slow link.
	streamWindow = 256 << 10
	connWindow   = 512 << 10
	// maxHeaders and handshakeTimeout bound what a caller costs before its token is checked.
	maxHeaders       = 128 << 10
	handshakeTimeout = 20 * time.Second
)

// Config is a server's settings.
type Config struct {
	// SendTimeout is how long a client may leave a stream unread before it is cut off.
	SendTimeout time.Duration
	// TLS gives the settings for each connection. It is nil for plain text.
	TLS     func() *tls.Config
	Access  *auth.Checker
	Gate    *admission.Gate
	Monitor *monitor.Monitor
	Feed    *monitor.Feed
	Logger  *slog.Logger
}

// New returns a server for the whole API, with health and reflection.
func New(seat *driver.Seat, cfg Config) *grpc.Server {
	s := guard{seat: seat, cfg: cfg, Server: grpc.NewServer(
		grpc.Creds(auth.Transport(cfg.TLS)),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.MaxHeaderListSize(maxHeaders),
		grpc.MaxRecvMsgSize(maxRequest),
		grpc.StaticStreamWindowSize(streamWindow),
		grpc.StaticConnWindowSize(connWindow),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second / 2, PermitWithoutStream: true}),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
	)}
	l := leader{seat: seat}
	metadv1.RegisterWorkerServiceServer(s, workerService{leader: l, monitor: cfg.Monitor})
	metadv1.RegisterClusterServiceServer(s, clusterService{leader: l})
	metadv1.RegisterJobServiceServer(s, jobService{leader: l})
	metadv1.RegisterScaleServiceServer(s, scaleService{leader: l, feed: cfg.Feed})
	metadv1.RegisterBalanceServiceServer(s, balanceService{leader: l})
	metadv1.RegisterLoadServiceServer(s, loadService{leader: l, monitor: cfg.Monitor})
	metadv1.RegisterSavepointServiceServer(s, savepointService{leader: l})
	metadv1.RegisterBackupServiceServer(s, backupService{leader: l, turn: make(chan struct{}, 1)})
	grpc_health_v1.RegisterHealthServer(s, health.NewServer())
	reflection.Register(s)
	return s.Server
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
	answer := term.Submit(ctx, callerOf(ctx), request)
	return answer.Outcome, answer.Err
}
