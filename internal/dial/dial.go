// Package dial makes the gRPC connections of clients and compute nodes.
//
// It replaces gRPC's DNS resolver, which waits for a TXT record that metad has no use for, and looks a name
// up again only every 30 seconds. Here a name is looked up at each dial, so a peer that returns on a new
// address is found at once. If the name has several addresses, they are tried a quarter of a second apart
// until one answers. HTTPS_PROXY and the caller's own dial options work as they do in gRPC.
package dial

import (
	"context"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
)

// stagger is how long gRPC gives one address before it tries the next as well.
const stagger = 250 * time.Millisecond

// ErrSilent says that a peer has neither answered nor refused.
var ErrSilent = errors.New("no answer")

// A Conn is a gRPC connection.
type Conn struct {
	*grpc.ClientConn

	lookedUp     chan struct{} // closed when the first lookup has ended
	markLookedUp func()
	alternates   atomic.Int64
	received     atomic.Uint64
}

// New is grpc.NewClient. A target that is not HOST:PORT, such as unix:PATH, is left to gRPC.
func New(target string, options ...grpc.DialOption) (*Conn, error) {
	c := &Conn{lookedUp: make(chan struct{})}
	c.markLookedUp = sync.OnceFunc(func() { close(c.lookedUp) })
	host, port, _ := net.SplitHostPort(target)
	if _, err := strconv.ParseUint(port, 10, 16); err == nil && !strings.Contains(host, "/") {
		options = append([]grpc.DialOption{grpc.WithResolvers(builder{c, host, port})}, options...)
		target = scheme + ":///" + strings.ReplaceAll(target, "%", "%25") // an IPv6 zone, in a URL
	} else {
		c.markLookedUp()
	}
	var err error
	c.ClientConn, err = grpc.NewClient(target, options...)
	return c, err
}

// Await connects, and returns nil once the peer has answered or the attempt has failed: a call then says why.
// It returns ErrSilent if neither happens within patience. That counts from when the name has been looked up,
// and grows with its addresses, so that neither slow DNS nor a dead address is taken for a frozen peer.
func (c *Conn) Await(ctx context.Context, patience time.Duration) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-c.lookedUp:
			sleep(ctx, patience+time.Duration(c.alternates.Load())*stagger)
			cancel(ErrSilent)
		case <-ctx.Done():
		}
	}()
	for state := c.GetState(); state == connectivity.Idle || state == connectivity.Connecting; state = c.GetState() {
		c.Connect()
		if !c.WaitForStateChange(ctx, state) {
			return context.Cause(ctx)
		}
	}
	return nil
}

// Received returns how many bytes have come from the peer, if the connection has [Counting] credentials and
// no proxy. While that grows the peer is alive, however long a call waits behind others on a slow link.
func (c *Conn) Received() uint64 { return c.received.Load() }

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
