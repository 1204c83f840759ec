package exchange

import (
	"context"
	"math"
	"net"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/metad/metad/compute/engine/internal/enginepb"
	"github.com/metad/metad/workerslot"
)

const (
	maxBackOff = 250 * time.Millisecond
	// keepaliveTime finds idle connections that the network has dropped silently.
	keepaliveTime = 10 * time.Second
)

// Endpoint is one run of a job on one worker, as the exchange sees it.
type Endpoint struct {
	Cluster string
	Worker  workerslot.WorkerID
	// Job is the job's name, which its records carry into other jobs.
	Job     string
	Address func(workerslot.WorkerID) string
	// Patience is how long a link's streams may keep failing before Fail is called. It is a
	// last resort: metad finds a dead peer sooner, and package compute one that misses its pings.
	Patience time.Duration
	Fail     func(error)
}

// Node is a process's share of the exchange: one server, and one connection to each peer.
type Node struct {
	server   *grpc.Server
	registry registry
	peers    *peers
	identity atomic.Pointer[identity]

	open  context.Context // It ends at Close.
	close context.CancelFunc
}

// NewNode returns a node that secures both ends of its connections with creds.
func NewNode(creds credentials.TransportCredentials) *Node {
	n := &Node{
		server: grpc.NewServer(
			grpc.Creds(creds),
			grpc.MaxRecvMsgSize(math.MaxInt32), // A record is never cut.
			grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: keepaliveTime / 2, PermitWithoutStream: true}),
		),
		registry: registry{edges: map[edgeID]map[linkID]*receiver{}, changed: make(chan struct{})},
		peers:    newPeers(creds),
	}
	n.open, n.close = context.WithCancel(context.Background())
	enginepb.RegisterExchangeServiceServer(n.server, service{node: n})
	return n
}

// Serve accepts peers until Close.
func (n *Node) Serve(listener net.Listener) error {
	if err := n.server.Serve(closingListener{Listener: listener, ctx: n.open}); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// Close ends all streams and connections.
func (n *Node) Close() {
	n.close()
	n.server.Stop()
	n.peers.close()
}
