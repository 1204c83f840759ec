package exchange

import (
	"math"
	"net"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/enginepb"
	"github.com/metad/metad/workerslot"
)

const (
	maxBackOff = 250 * time.Millisecond
	// pingAfter finds connections that the network dropped without a word.
	pingAfter = 10 * time.Second
)

// Endpoint is one run of a job on one worker, as the exchange sees it.
type Endpoint struct {
	Cluster string
	Worker  workerslot.WorkerID
	Address func(workerslot.WorkerID) string
	// Patience is how long a link may stay broken before Fail is called. It should
	// be ample for metad to notice a dead worker, and stop the run.
	Patience time.Duration
	Fail     func(error)
}

// Node is a process's share of the exchange: one server, and one connection to each peer.
type Node struct {
	server   *grpc.Server
	registry registry
	dial     []grpc.DialOption

	mu    sync.Mutex
	peers map[workerslot.WorkerID]*grpc.ClientConn // Nil once closed.
}

// NewNode returns a node that secures both ends of its connections with creds.
func NewNode(creds credentials.TransportCredentials) *Node {
	n := &Node{
		server: grpc.NewServer(
			grpc.Creds(creds),
			grpc.MaxRecvMsgSize(math.MaxInt32), // A record is never cut.
			grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingAfter / 2, PermitWithoutStream: true}),
		),
		registry: registry{edges: map[edgeID]map[linkID]*receiver{}, changed: make(chan struct{})},
		dial: []grpc.DialOption{
			grpc.WithTransportCredentials(creds),
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingAfter}),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff:           backoff.Config{BaseDelay: 10 * time.Millisecond, Multiplier: 2, Jitter: 0.2, MaxDelay: maxBackOff},
				MinConnectTimeout: 20 * time.Second,
			}),
			grpc.WithIdleTimeout(time.Minute), // Stops the dialling of workers that are gone.
		},
		peers: map[workerslot.WorkerID]*grpc.ClientConn{},
	}
	enginepb.RegisterExchangeServiceServer(n.server, service{registry: &n.registry})
	return n
}

// Serve accepts peers until Close.
func (n *Node) Serve(listener net.Listener) error {
	if err := n.server.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// Close ends all streams and connections.
func (n *Node) Close() {
	n.server.Stop()
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, conn := range n.peers {
		_ = conn.Close()
	}
	n.peers = nil
}

// Warm starts connecting to the workers that a plan sends to, so that its links need
// not wait for that. Failures show when a link is used.
func (n *Node) Warm(at Endpoint, plan *compute.Plan) {
	for _, edge := range plan.Edges {
		for _, peer := range edge.Receivers(at.Worker) {
			if peer == at.Worker {
				continue
			}
			if conn, err := n.connect(at, peer); err == nil {
				conn.Connect()
			}
		}
	}
}

func (n *Node) connect(at Endpoint, peer workerslot.WorkerID) (*grpc.ClientConn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.peers == nil {
		return nil, net.ErrClosed
	}
	address := at.Address(peer)
	if conn := n.peers[peer]; conn != nil {
		if conn.Target() == address {
			return conn, nil
		}
		_ = conn.Close()
		delete(n.peers, peer)
	}
	conn, err := grpc.NewClient(address, n.dial...)
	if err == nil {
		n.peers[peer] = conn
	}
	return conn, err
}
