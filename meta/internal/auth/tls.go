package auth

import (
	"crypto/tls"
	"io"
	"net"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/metad/metad/internal/reload"
)

// linger is how long a refused client has to read why.
const linger = time.Second

// unexpectedMessage is a fatal TLS alert. crypto/tls hangs up on plain text without one, which to
// the client looks like a crash.
var unexpectedMessage = []byte{21, 3, 3, 0, 2, 2, 10}

// Transport returns a gRPC server's credentials: plain text if current is nil.
func Transport(current func() *tls.Config) credentials.TransportCredentials {
	if current == nil {
		return insecure.NewCredentials()
	}
	return transport{reload.Credentials(current)}
}

type transport struct {
	credentials.TransportCredentials
}

func (t transport) Clone() credentials.TransportCredentials {
	return transport{t.TransportCredentials.Clone()}
}

func (t transport) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	if InMemory(raw.LocalAddr()) { // the gateway's callers have shaken hands with the HTTP server
		return insecure.NewCredentials().ServerHandshake(raw)
	}
	held := &heldConn{Conn: raw, held: true}
	conn, info, err := t.TransportCredentials.ServerHandshake(held)
	if held.held = false; err != nil {
		turnAway(raw, err)
	}
	return conn, info, err
}

// InMemory reports whether an address is that of the HTTP gateway's connection to the gRPC server.
func InMemory(addr net.Addr) bool { return addr.Network() == "bufconn" }

// turnAway lets the client hang up first. Closing on unread bytes would reset the connection, and
// the reset can overtake the alert.
func turnAway(raw net.Conn, why error) {
	_ = raw.SetDeadline(time.Now().Add(linger))
	if errors.HasType(why, tls.RecordHeaderError{}) {
		_, _ = raw.Write(unexpectedMessage)
	}
	_, _ = io.CopyN(io.Discard, raw, 64<<10)
	_ = raw.Close()
}

// A heldConn stays open through a failed handshake.
type heldConn struct {
	net.Conn
	held bool
}

func (c *heldConn) Close() error {
	if c.held {
		return nil
	}
	return c.Conn.Close()
}
