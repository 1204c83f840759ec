package client

import (
	"math"
	"net"
	"strconv"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// Client is a connection to whichever daemon leads a cluster.
type Client struct {
	Cluster    metadv1.ClusterServiceClient
	Jobs       metadv1.JobServiceClient
	Scale      metadv1.ScaleServiceClient
	Backups    metadv1.BackupServiceClient
	Load       metadv1.LoadServiceClient
	Savepoints metadv1.SavepointServiceClient
	Balance    metadv1.BalanceServiceClient

	conn *conn
}

// Option changes how a [Client] connects.
type Option func(*options)

type options struct {
	dial     []grpc.DialOption
	patience time.Duration
}

// WithDialOptions adds gRPC options, such as those of [Credentials], to the
// connection to every daemon. The default is plain text, and no token.
func WithDialOptions(dial ...grpc.DialOption) Option {
	return func(o *options) { o.dial = append(o.dial, dial...) }
}

// WithPatience sets how long a call is retried while no leader serves it. The
// default, 15 seconds, outlasts a failover. It does not limit a call that a
// leader is working on; the call's context does.
func WithPatience(d time.Duration) Option {
	return func(o *options) { o.patience = d }
}

// New returns a client for the cluster that has daemons at addrs, each a
// HOST:PORT. One address is enough to find the leader; give them all to outlive
// any one. It does not connect until the first call.
func New(addrs []string, opts ...Option) (*Client, error) {
	if len(addrs) == 0 {
		return nil, errors.New("no daemon's address was given")
	}
	for _, addr := range addrs {
		_, port, _ := net.SplitHostPort(addr)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return nil, errors.Newf("the address %q is not HOST:PORT", addr)
		}
	}
	o := options{
		patience: 15 * time.Second,
		// An Outcome is as large as its change, and must not be lost once that has committed.
		dial: append(Credentials{}.DialOptions(), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32))),
	}
	for _, opt := range opts {
		opt(&o)
	}
	c := &conn{daemons: newDaemons(addrs, o.dial), patience: o.patience}
	return &Client{
		Cluster:    metadv1.NewClusterServiceClient(c),
		Jobs:       metadv1.NewJobServiceClient(c),
		Scale:      metadv1.NewScaleServiceClient(c),
		Backups:    metadv1.NewBackupServiceClient(c),
		Load:       metadv1.NewLoadServiceClient(c),
		Savepoints: metadv1.NewSavepointServiceClient(c),
		Balance:    metadv1.NewBalanceServiceClient(c),
		conn:       c,
	}, nil
}

// Close ends the client's calls, watches and caches, and frees its connections.
func (c *Client) Close() error {
	c.conn.daemons.close()
	return nil
}
