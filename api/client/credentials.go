package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/internal/dial"
	"github.com/metad/metad/internal/reload"
)

// Credentials say whom a caller trusts, and who it is. The zero value is plain text, and no token.
type Credentials struct {
	// TLS, if not nil, secures each connection. For mutual TLS, give it a certificate.
	TLS *tls.Config
	// Token is a bearer token from the daemon's file. Without TLS it is sent to loopback addresses
	// only, whether they were given or a standby named them.
	Token string
	// Insecure sends the token in plain text to any address.
	Insecure bool
}

// DialOptions returns the options for [WithDialOptions], or for a compute node's Config. With them,
// TLS settings that do not match a daemon's give UNAUTHENTICATED, where gRPC would report an outage.
func (c Credentials) DialOptions() []grpc.DialOption {
	return DialOptionsFrom(func() Credentials { return c })
}

// DialOptionsFrom is [Credentials.DialOptions] for credentials that are renewed. It asks for the current ones at
// each connection and each call, from any goroutine. Its first answer settles whether there is TLS, and a token.
func DialOptionsFrom(current func() Credentials) []grpc.DialOption {
	first := current()
	transport := credentials.TransportCredentials(plainText{insecure.NewCredentials()})
	if first.TLS != nil {
		transport = reload.Credentials(func() *tls.Config { return current().TLS })
	}
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(dial.Counting(transport)),
		grpc.WithChainUnaryInterceptor(explainUnary),
		grpc.WithChainStreamInterceptor(explainStream),
	}
	if first.Token != "" {
		options = append(options, grpc.WithPerRPCCredentials(bearer{current: current, secure: first.TLS != nil}))
	}
	return options
}

type bearer struct {
	current func() Credentials
	secure  bool
}

func (bearer) RequireTransportSecurity() bool { return false }

func (b bearer) GetRequestMetadata(_ context.Context, uri ...string) (map[string]string, error) {
	c := b.current()
	if strings.ContainsFunc(c.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, unauthenticated("Give the token alone, without its role.", "the token has a space, or a character that is not printable ASCII")
	}
	if !b.secure && !c.Insecure {
		to, err := url.Parse(uri[0])
		if err != nil || to.Hostname() != "localhost" && !net.ParseIP(to.Hostname()).IsLoopback() {
			return nil, unauthenticated("Turn TLS on with --tls-ca, or give --insecure if the network is trusted.",
				"the token would travel in plain text beyond loopback, so it was not sent")
		}
	}
	return map[string]string{"authorization": "Bearer " + c.Token}, nil
}

// plainText notices a daemon that answers in TLS.
type plainText struct {
	credentials.TransportCredentials
}

func (p plainText) Clone() credentials.TransportCredentials { return p }

func (p plainText) ClientHandshake(ctx context.Context, authority string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return p.TransportCredentials.ClientHandshake(ctx, authority, &plainConn{Conn: raw})
}

type plainConn struct {
	net.Conn
	heard bool
}

// tlsAlert begins a TLS alert, and no HTTP/2 connection.
var tlsAlert = []byte{21, 3}

func (c *plainConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if !c.heard && bytes.HasPrefix(p[:n], tlsAlert) {
		return 0, errors.New("tls: the daemon takes no plain text")
	}
	c.heard = true
	return n, err
}

func explainUnary(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	return explainHandshake(conn, invoke(ctx, method, request, reply, conn, opts...))
}

func explainStream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := open(ctx, desc, conn, method, opts...)
	return stream, explainHandshake(conn, err)
}

// tlsFailure finds the cause, which gRPC gives only as text. In TLS 1.3 a client learns that its
// certificate was refused at its first read.
var tlsFailure = regexp.MustCompile(`(?:handshake failed|reading server preface): (remote error: )?tls: (.*)"$`)

func explainHandshake(conn *grpc.ClientConn, err error) error {
	if status.Code(err) != codes.Unavailable || Detail(err) != nil {
		return err
	}
	match := tlsFailure.FindStringSubmatch(status.Convert(err).Message())
	if match == nil {
		return err
	}
	cause, hint := strings.ReplaceAll(match[2], `\"`, `"`), "Give --tls-ca the authority that signed the daemon's certificate, and --addr a name that is in it."
	switch {
	case match[1] != "":
		cause, hint = "the daemon says: "+cause, "Give --tls-cert and --tls-key, from an authority in the daemon's --tls-client-ca."
	case strings.Contains(cause, "does not look like a TLS handshake"):
		cause, hint = "the daemon speaks plain text", "Leave out the --tls flags, or start the daemon with --tls-cert and --tls-key."
	}
	return unauthenticated(hint, "TLS with "+strings.TrimPrefix(conn.Target(), "passthrough:///")+" failed: "+cause)
}

func unauthenticated(hint, message string) error {
	s := status.New(codes.Unauthenticated, message)
	if detailed, err := s.WithDetails(&metadv1.ErrorDetail{Hint: hint, NotApplied: true}); err == nil {
		s = detailed
	}
	return s.Err()
}
