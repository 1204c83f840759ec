package exchange

import (
	"context"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/enginepb"
	"github.com/metad/metad/internal/dial"
)

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func (p *pair) ping(address string, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(p.Context(), limit)
	defer cancel()
	return p.nodes[1].Ping(ctx, compute.Peer{Cluster: "c", Worker: 2, Address: address})
}

func TestOnlyTheWorkerThatIsMeantAnswersAPing(t *testing.T) {
	p := newPair(t)
	address := p.listeners[2].Addr().String()
	require.NoError(t, p.ping(address, time.Minute), "a node that has had no job yet")
	p.nodes[2].Identify("c", 2)
	require.NoError(t, p.ping(address, time.Minute))
	p.nodes[2].Identify("c", 3)
	require.EqualError(t, p.ping(address, time.Minute), "that address leads to worker 3 of cluster c")
	p.nodes[2].Identify("other", 2)
	require.EqualError(t, p.ping(address, time.Minute), "that address leads to worker 2 of cluster other")
}

func TestANodeWithoutPingCanBeReached(t *testing.T) {
	p, listener, server := newPair(t), listen(t), grpc.NewServer()
	released := enginepb.ExchangeService_ServiceDesc
	released.Methods = nil
	server.RegisterService(&released, enginepb.UnimplementedExchangeServiceServer{})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	require.NoError(t, p.ping(listener.Addr().String(), time.Minute))
}

func TestRedialGivesUpOnlyAStalledAttempt(t *testing.T) {
	p, mute := newPair(t), listen(t)
	require.NoError(t, p.ping(p.listeners[2].Addr().String(), time.Minute))
	p.nodes[1].Redial()
	require.Len(t, p.nodes[1].peers.conns, 1)

	require.ErrorIs(t, p.ping(mute.Addr().String(), 20*time.Millisecond), dial.ErrSilent)
	require.Len(t, p.nodes[1].peers.conns, 1, "a slow lookup or handshake may outlast a ping")
	p.nodes[1].Redial()
	require.Empty(t, p.nodes[1].peers.conns)
}

func TestCloseDoesNotWaitForAMuteCaller(t *testing.T) {
	p := newPair(t)
	conn, err := net.Dial("tcp", p.listeners[2].Addr().String())
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	_, err = conn.Read(make([]byte, 1)) // The server has begun its handshake.
	require.NoError(t, err)

	go p.nodes[2].Close()
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
	_, err = io.ReadAll(conn)
	require.NoError(t, err)
}
