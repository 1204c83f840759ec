package security

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metad/metad/api/client"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/certs"
)

func TestAMismatchInTLSIsARefusalAndNoOutage(t *testing.T) {
	t.Parallel()
	ours, theirs := certs.NewAuthority(), certs.NewAuthority()
	own, foreign := []tls.Certificate{ours.Issue("127.0.0.1")}, theirs.Issue("127.0.0.1")
	plain := startDaemon(t, meta.Config{})
	mutual := startDaemon(t, meta.Config{TLS: &tls.Config{Certificates: own, ClientCAs: ours.Pool(), ClientAuth: tls.RequireAndVerifyClientCert}})
	good := &tls.Config{RootCAs: ours.Pool(), Certificates: own}

	require.NoError(t, getStatus(t, connect(t, client.Credentials{TLS: good, Token: readerToken}, mutual.Addr)))
	code, err := fetch(t, good, "GET", "https://"+mutual.HTTPAddr+"/v1/status", readerToken)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, code)
	require.ErrorContains(t, getStatus(t, connect(t, client.Credentials{TLS: good}, mutual.Addr)), "needs a token")

	refused := func(addr string, config *tls.Config, cause string) {
		credentials := client.Credentials{TLS: config, Token: adminToken}
		node := engine.Config{Addrs: []string{addr}, Name: "w1", StateDir: t.TempDir(), DialOptions: credentials.DialOptions()}
		for _, err := range []error{getStatus(t, connect(t, credentials, addr)), engine.Run(await.Context(t), node)} {
			require.Equal(t, codes.Unauthenticated, status.Code(err), "%v", err)
			require.ErrorContains(t, err, cause)
			require.NotEmpty(t, client.Detail(err).GetHint())
		}
	}
	refused(plain.Addr, good, "the daemon speaks plain text")
	refused(mutual.Addr, nil, "the daemon takes no plain text")
	for cause, config := range map[string]*tls.Config{
		"signed by unknown authority":           {RootCAs: theirs.Pool(), Certificates: own},
		"wanted to match another":               {RootCAs: ours.Pool(), Certificates: own, ServerName: "another"},
		"the daemon says: certificate required": {RootCAs: ours.Pool()},
		"the daemon says: unknown certificate authority": {
			RootCAs: ours.Pool(), GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &foreign, nil },
		},
	} {
		refused(mutual.Addr, config, cause)
		_, err := fetch(t, config, "GET", "https://"+mutual.HTTPAddr+"/v1/status", adminToken)
		require.Error(t, err, cause)
	}

	// One daemon that is set up wrongly does not keep a client from the others.
	require.NoError(t, getStatus(t, connect(t, client.Credentials{TLS: good, Token: readerToken}, plain.Addr, mutual.Addr)))
}

func TestATokenStaysOnLoopbackUnlessItIsSafeOrAllowed(t *testing.T) {
	t.Parallel()
	authority := certs.NewAuthority()
	asRemote := func(addr string, credentials client.Credentials) error {
		redirect := grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", addr)
		})
		c, err := client.New([]string{"daemon.invalid:5690"}, client.WithDialOptions(append(credentials.DialOptions(), redirect)...))
		require.NoError(t, err)
		defer func() { _ = c.Close() }()
		return getStatus(t, c)
	}
	plain := startDaemon(t, meta.Config{})
	err := asRemote(plain.Addr, client.Credentials{Token: readerToken})
	require.ErrorContains(t, err, "it was not sent")
	require.Contains(t, errors.FlattenHints(err), "--insecure")
	require.NoError(t, asRemote(plain.Addr, client.Credentials{Token: readerToken, Insecure: true}))

	secure := startDaemon(t, meta.Config{TLS: &tls.Config{Certificates: []tls.Certificate{authority.Issue("daemon.invalid")}}})
	require.NoError(t, asRemote(secure.Addr, client.Credentials{Token: readerToken, TLS: &tls.Config{RootCAs: authority.Pool()}}))
}
