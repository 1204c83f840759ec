package dial

import (
	"context"
	"net"
	"sync/atomic"

	"google.golang.org/grpc/credentials"
)

// connKey is the attribute by which an address leads back to its Conn.
type connKey struct{}

// Counting returns credentials that keep [Conn.Received] current. A dialer could count too, but gRPC uses
// no proxy once it is given one.
func Counting(inner credentials.TransportCredentials) credentials.TransportCredentials {
	return counting{inner}
}

type counting struct {
	credentials.TransportCredentials
}

func (c counting) Clone() credentials.TransportCredentials {
	return counting{c.TransportCredentials.Clone()}
}

func (c counting) ClientHandshake(ctx context.Context, authority string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	if conn, ok := credentials.ClientHandshakeInfoFromContext(ctx).Attributes.Value(connKey{}).(*Conn); ok {
		raw = countedConn{raw, &conn.received}
	}
	return c.TransportCredentials.ClientHandshake(ctx, authority, raw)
}

type countedConn struct {
	net.Conn
	received *atomic.Uint64
}

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.received.Add(uint64(n))
	return n, err
}
