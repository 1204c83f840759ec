package exchange

import (
	"context"
	"net"
)

// closingListener closes the connections that it has accepted when ctx ends. gRPC's server does so
// only for those that have finished their handshake, and waits two minutes for a mute one.
type closingListener struct {
	net.Listener
	ctx context.Context
}

func (l closingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return acceptedConn{Conn: conn, forget: context.AfterFunc(l.ctx, func() { _ = conn.Close() })}, nil
}

type acceptedConn struct {
	net.Conn
	forget func() bool
}

func (c acceptedConn) Close() error {
	c.forget()
	return c.Conn.Close()
}
