package security

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/certs"
	"github.com/metad/metad/test/internal/harness"
	"github.com/metad/metad/test/metadtest"
)

func TestMain(m *testing.M) { harness.Main(m) }

// secrets are a folder with an authority, a certificate from it, and an admin's token.
type secrets string

func (s secrets) path(name string) string { return filepath.Join(string(s), name) }

// replace writes all of them anew, and returns what a caller then needs.
func (s secrets) replace(t *testing.T, token string) client.Credentials {
	authority := certs.NewAuthority()
	own := authority.Issue("127.0.0.1")
	require.NoError(t, certs.Save(authority.Certificate, s.path("ca")))
	require.NoError(t, certs.Save(own, s.path("own")))
	require.NoError(t, os.WriteFile(s.path("token"), []byte(token), 0o600))
	require.NoError(t, os.WriteFile(s.path("tokens"), []byte("admin "+token), 0o600))
	return client.Credentials{Token: token, TLS: &tls.Config{RootCAs: authority.Pool(), Certificates: []tls.Certificate{own}}}
}

func (s secrets) start(t *testing.T, args ...string) *harness.Process {
	return harness.Start(t, args[0], append(append([]string{harness.Binary(t)}, args...),
		"--tls-cert="+s.path("own.pem"), "--tls-key="+s.path("own.key"), "--tls-client-ca="+s.path("ca.pem")))
}

func awaitLog(t *testing.T, p *harness.Process, text string, times int) {
	t.Helper()
	await.That(t, p.Name+" logs "+text, func() bool { return strings.Count(p.Log(), text) >= times })
}

func TestRunningProcessesFollowTheirFiles(t *testing.T) {
	t.Parallel()
	files, addr, web, probes := secrets(t.TempDir()), harness.FreeAddr(t), harness.FreeAddr(t), harness.FreeAddr(t)
	old := files.replace(t, "the-first-of-two-tokens")
	daemon := files.start(t, "serve", "--listen="+addr, "--http="+web, "--auth-file="+files.path("tokens"), "--worker-timeout=1h")
	node := files.start(t, "compute", "--name=w1", "--addr="+addr, "--http="+probes, "--tls-ca="+files.path("ca.pem"), "--token-file="+files.path("token"))
	awaitLog(t, node, "msg=attached", 1)
	scrape, err := http.Get("http://" + probes + "/metrics")
	require.NoError(t, err)
	metrics, err := io.ReadAll(scrape.Body)
	require.NoError(t, cmp.Or(err, scrape.Body.Close()))
	require.Contains(t, string(metrics), fmt.Sprint("\nmetad_certificate_expiry_timestamp_seconds ", float64(old.TLS.Certificates[0].Leaf.NotAfter.Unix())))

	daemon.Signal(syscall.SIGHUP)
	node.Signal(syscall.SIGHUP)
	awaitLog(t, daemon, "msg=reloaded", 2)
	awaitLog(t, node, "msg=reloaded", 3)

	// Bad files change nothing.
	require.NoError(t, os.WriteFile(files.path("tokens"), []byte("admin short"), 0o600))
	require.NoError(t, os.WriteFile(files.path("own.key"), nil, 0o600))
	awaitLog(t, daemon, "could not reload", 2)
	require.Contains(t, daemon.Log(), "line 1: a token must be 16 to 512")
	require.NoError(t, getStatus(t, connect(t, old, addr)))

	renewed := files.replace(t, "the-second-of-two-tokens")
	await.That(t, "the daemon has the new files", func() bool { return getStatus(t, connect(t, renewed, addr)) == nil })
	code, err := fetch(t, renewed.TLS, http.MethodGet, "https://"+web+"/metrics", renewed.Token)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, code)
	oldCertificate := &tls.Config{RootCAs: renewed.TLS.RootCAs, Certificates: old.TLS.Certificates}
	for _, stale := range []client.Credentials{{TLS: renewed.TLS, Token: old.Token}, {TLS: oldCertificate, Token: renewed.Token}} {
		require.Equal(t, codes.Unauthenticated, status.Code(getStatus(t, connect(t, stale, addr))))
	}

	// The node needs all its new files to attach again.
	attached := strings.Count(node.Log(), "msg=attached")
	daemon.Terminate()
	daemon.Restart()
	awaitLog(t, node, "msg=attached", attached+1)
}

func TestNothingStartsWithAnExpiredCertificate(t *testing.T) {
	t.Parallel()
	files := secrets(t.TempDir())
	files.replace(t, adminToken)
	expired := certs.NewAuthority().IssueUntil("127.0.0.1", time.Now().Add(-time.Minute))
	require.NoError(t, certs.Save(expired, files.path("own")))
	for _, args := range [][]string{{"serve", "--listen=127.0.0.1:0", "--http=127.0.0.1:0"}, {"compute", "--name=w1", "--addr=" + harness.FreeAddr(t)}} {
		p := files.start(t, args...)
		require.Equal(t, 1, p.Wait())
		require.Contains(t, p.Log(), "--tls-cert: the certificate expired at")
	}
	_, err := meta.Start(t.Context(), meta.Config{
		Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", DataDir: t.TempDir(), TLS: &tls.Config{Certificates: []tls.Certificate{expired}},
	})
	require.ErrorContains(t, err, "the certificate expired at")
}

func TestADaemonKeepsOutOfElectionsWhileItsCertificateHasExpired(t *testing.T) {
	t.Parallel()
	authority, etcd := certs.NewAuthority(), harness.StartEtcd(t, 1, 0)
	lasting := func(d time.Duration) *tls.Config {
		return &tls.Config{Certificates: []tls.Certificate{authority.IssueUntil("127.0.0.1", time.Now().Add(d))}}
	}
	var current atomic.Pointer[tls.Config]
	current.Store(lasting(5 * time.Minute)) // of 65, since it began an hour ago
	first := metadtest.Start(t, meta.Config{Etcd: etcd.URLs, LeaseTTL: time.Hour, GetTLS: current.Load})
	trusting := client.Credentials{TLS: &tls.Config{RootCAs: authority.Pool()}}
	caller := connect(t, trusting, first.Addr) // its connection outlasts the certificate
	statusNow := func() *metadv1.Status {
		s, err := caller.Cluster.GetStatus(await.Context(t), &metadv1.GetStatusRequest{})
		require.NoError(t, err)
		return s
	}
	require.Regexp(t, "the leader's certificate expires at", statusNow().GetWarnings())
	second := metadtest.Start(t, meta.Config{Etcd: etcd.URLs, LeaseTTL: time.Hour, TLS: lasting(time.Hour)})
	slowClock := &tls.Config{RootCAs: authority.Pool(), Time: func() time.Time { return time.Now().Add(-10 * time.Minute) }}
	probe := func(path string) int {
		code, err := fetch(t, slowClock, http.MethodGet, "https://"+first.HTTPAddr+path, "")
		require.NoError(t, err)
		return code
	}
	require.Equal(t, http.StatusOK, probe("/readyz"))

	current.Store(lasting(-time.Second))
	await.That(t, "the standby leads", func() bool { return statusNow().GetLeader() == second.Addr })
	require.Equal(t, http.StatusServiceUnavailable, probe("/readyz"))

	second.Stop()
	impatient, err := client.New([]string{first.Addr}, client.WithPatience(time.Second), client.WithDialOptions(client.Credentials{TLS: slowClock}.DialOptions()...))
	require.NoError(t, err)
	defer func() { _ = impatient.Close() }()
	require.ErrorContains(t, getStatus(t, impatient), "does not stand for election: the certificate expired at")

	current.Store(lasting(time.Hour))
	require.Equal(t, first.Addr, statusNow().GetLeader())
	require.Empty(t, statusNow().GetWarnings())
	require.Equal(t, http.StatusOK, probe("/readyz"))
}
