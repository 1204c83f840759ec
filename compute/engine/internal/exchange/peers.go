package exchange

import (
	"context"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/enginepb"
	"github.com/metad/metad/internal/dial"
	"github.com/metad/metad/workerslot"
)

// peers has one connection to each worker that this one sends to. Closing one loses nothing:
// its links resume on the next.
type peers struct {
	options []grpc.DialOption

	mu    sync.Mutex
	conns map[workerslot.WorkerID]*peerConn // Nil once closed.
}

type peerConn struct {
	*dial.Conn
	address string
	stalled atomic.Bool // The last ping ended before it had connected.
}

func newPeers(creds credentials.TransportCredentials) *peers {
	return &peers{conns: map[workerslot.WorkerID]*peerConn{}, options: []grpc.DialOption{
		grpc.WithTransportCredentials(dial.Counting(creds)),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: keepaliveTime}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 10 * time.Millisecond, Multiplier: 2, Jitter: 0.2, MaxDelay: maxBackOff},
			MinConnectTimeout: 20 * time.Second,
		}),
		grpc.WithIdleTimeout(time.Minute), // Stops the dialling of workers that are gone.
	}}
}

func (p *peers) connect(worker workerslot.WorkerID, address string) (*peerConn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conns == nil {
		return nil, net.ErrClosed
	}
	if old := p.conns[worker]; old != nil && old.address == address {
		return old, nil
	}
	conn, err := dial.New(address, p.options...)
	if err != nil {
		return nil, err
	}
	if old := p.conns[worker]; old != nil {
		_ = old.Close()
	}
	p.conns[worker] = &peerConn{Conn: conn, address: address}
	return p.conns[worker], nil
}

// drop closes the connections that match.
func (p *peers) drop(match func(*peerConn) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for worker, conn := range p.conns {
		if match(conn) {
			_ = conn.Close()
			delete(p.conns, worker)
		}
	}
}

func (p *peers) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.conns = nil
}

// Ping is as in compute.LinkEngine. It uses the connection that the peer's links use, but none of
// their windows.
func (n *Node) Ping(ctx context.Context, peer compute.Peer) error {
	conn, err := n.peers.connect(peer.Worker, peer.Address)
	if err != nil {
		return err
	}
	wasReady, received := conn.GetState() == connectivity.Ready, conn.Received()
	request := &enginepb.PingRequest{ClusterId: peer.Cluster, WorkerId: uint32(peer.Worker)}
	_, err = enginepb.NewExchangeServiceClient(conn).Ping(ctx, request, grpc.WaitForReady(true))
	code, message := status.Code(err), status.Convert(err).Message()
	ready := conn.GetState() == connectivity.Ready
	conn.stalled.Store(code == codes.DeadlineExceeded && !ready)
	switch {
	case err == nil:
		return nil
	case code == codes.Unimplemented && strings.HasPrefix(message, "unknown method"):
		return nil // A node of the first release, which has the service but no Ping, has answered.
	case code == codes.DeadlineExceeded && wasReady && ready && conn.Received() > received:
		return nil // The peer is answering, and the ping is queued behind records on a slow link.
	case code == codes.DeadlineExceeded && ready:
		// A new connection may work: a firewall may have forgotten this one, or the peer may have moved.
		n.peers.drop(func(c *peerConn) bool { return c == conn })
		return dial.ErrSilent
	case code == codes.DeadlineExceeded && conn.GetState() != connectivity.TransientFailure:
		return dial.ErrSilent
	default:
		return errors.Newf("%s", dial.Cause(message))
	}
}

// Redial gives up the attempts to connect that have stalled. Call it when a plan changes: a peer
// may have come back on a new IP address, while such an attempt still waits for the old one.
func (n *Node) Redial() {
	n.peers.drop(func(c *peerConn) bool { return c.stalled.Load() && c.GetState() != connectivity.Ready })
}

// identity is the worker that a node serves.
type identity struct {
	cluster string
	worker  workerslot.WorkerID
}

// Identify tells the node which worker it serves. From then on it refuses pings that are meant for another.
func (n *Node) Identify(cluster string, worker workerslot.WorkerID) {
	n.identity.Store(&identity{cluster: cluster, worker: worker})
}

// Ping answers a peer's ping.
func (s service) Ping(_ context.Context, request *enginepb.PingRequest) (*enginepb.PingResponse, error) {
	wanted := identity{cluster: request.GetClusterId(), worker: workerslot.WorkerID(request.GetWorkerId())}
	if own := s.node.identity.Load(); own != nil && *own != wanted {
		return nil, status.Errorf(codes.FailedPrecondition, "that address leads to worker %d of cluster %s", own.worker, own.cluster)
	}
	return &enginepb.PingResponse{}, nil
}
