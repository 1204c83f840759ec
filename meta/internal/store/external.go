package store

import (
	"context"
	"crypto/tls"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/metad/metad/internal/dial"
	"github.com/metad/metad/internal/reload"
)

func (s *Store) openExternal(ctx context.Context, cfg Config, options []grpc.DialOption) error {
	switch {
	case slices.Contains(cfg.Endpoints, ""):
		return errors.New("an etcd endpoint is empty")
	case slices.ContainsFunc(cfg.Endpoints, func(url string) bool { return strings.Contains(url, "@") }):
		// The client would ignore them, and every error would print them.
		return errors.WithHint(errors.New("an etcd URL holds a user name or a password"),
			"Give --etcd-user, and the password by --etcd-password-file or METAD_ETCD_PASSWORD.")
	case cfg.TLS != nil && slices.ContainsFunc(cfg.Endpoints, func(url string) bool { return strings.HasPrefix(strings.ToLower(url), "http:") }):
		return errors.WithHint(errors.New("TLS is set for etcd, but an http URL would not use it"), "Give https URLs.")
	case (cfg.Username == "") != (cfg.Password == ""):
		return errors.New("etcd needs both a user name and a password, or neither")
	}
	routes := make([]string, len(cfg.Endpoints))
	for i, endpoint := range cfg.Endpoints {
		routes[i] = dial.Route(endpoint)
	}
	return errors.Wrapf(s.connect(ctx, cfg, options), "connecting to %s", strings.Join(routes, ","))
}

func (s *Store) connect(ctx context.Context, cfg Config, options []grpc.DialOption) error {
	// By default gRPC waits up to two minutes before it tries a member again.
	redial := grpc.WithConnectParams(grpc.ConnectParams{
		Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
		MinConnectTimeout: defaultTiming.ask,
	})
	var secure *tls.Config
	if cfg.TLS != nil {
		secure = cfg.TLS()
		if !strings.HasPrefix(cfg.Endpoints[0], "unix:") { // for which etcd's client leaves TLS out
			options = append(options, grpc.WithTransportCredentials(reload.Credentials(cfg.TLS)))
		}
	}
	client, err := clientv3.New(clientv3.Config{
		Endpoints: cfg.Endpoints,
		TLS:       secure,
		// Pings take a frozen member out of the rotation. gRPC sends them no more often than this.
		DialKeepAliveTime:    10 * time.Second,
		DialKeepAliveTimeout: 5 * time.Second,
		DialOptions:          append(options, redial, grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32))),
		MaxUnaryRetries:      1, // one try: retry does the rest, and keeps the cause
		Logger:               zap.NewNop(),
	})
	if err != nil {
		return s.name(err)
	}
	if s.etcd, err = dialMembers(client); err != nil {
		return err
	}
	if cfg.Username != "" {
		s.login = newLogin(cfg.Username, cfg.Password)
	}
	seen, err := s.readSeat(ctx)
	s.seat.Store(&seen)
	return err
}

// dialMembers keeps a connection to each member, so that the store can choose whom to call.
func dialMembers(client *clientv3.Client) (*backend, error) {
	var conns []*grpc.ClientConn
	b := &backend{client: client, close: func() error {
		err := client.Close()
		for _, conn := range conns {
			err = errors.CombineErrors(err, conn.Close())
		}
		return err
	}}
	for _, endpoint := range client.Endpoints() {
		conn, err := client.Dial(endpoint)
		if err != nil {
			return nil, errors.CombineErrors(err, b.close())
		}
		conns = append(conns, conn)
		// Without the client's call options, a call to a member that is down fails at once, and says why.
		api := clientv3.NewMaintenanceFromMaintenanceClient(etcdserverpb.NewMaintenanceClient(conn), nil)
		b.members = append(b.members, member{
			kv:     clientv3.NewKVFromKVClient(etcdserverpb.NewKVClient(conn), nil),
			lease:  clientv3.NewLeaseFromLeaseClient(etcdserverpb.NewLeaseClient(conn), client, 0),
			auth:   etcdserverpb.NewAuthClient(conn),
			status: func(ctx context.Context) (*clientv3.StatusResponse, error) { return api.Status(ctx, endpoint) },
			defragment: func(ctx context.Context) error {
				_, err := api.Defragment(ctx, endpoint)
				return err
			},
		})
	}
	return b, nil
}
