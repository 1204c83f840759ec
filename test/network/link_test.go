package network

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/metadtest"
)

func TestALargeJobIsCreatedOverASlowLink(t *testing.T) {
	t.Parallel()
	daemon := metadtest.Start(t, meta.Config{WorkerTimeout: time.Hour})
	node, _ := startNode(t, daemon.Addr)
	node.await(t, "msg=attached")
	link := startRelay(t, "127.0.0.1:0", daemon.Addr)
	link.pace.Store(int64(time.Millisecond)) // 1 MB/s

	spec := &metadv1.JobSpec{Name: "large"}
	config := fmt.Appendf(nil, "{%s}", bytes.Repeat([]byte(" "), 2_000_000))
	for i := range 3 {
		spec.Fragments = append(spec.Fragments, &metadv1.FragmentSpec{Name: fmt.Sprint("f", i), Operator: "pass", Config: config})
	}
	c, err := client.New([]string{link.Addr().String()})
	require.NoError(t, err)
	defer func() { _ = c.Close() }()
	_, err = c.Jobs.CreateJob(await.Context(t), &metadv1.CreateJobRequest{Spec: spec})
	require.NoError(t, err)
}

func TestALargeAnswerArrivesOverASlowLink(t *testing.T) {
	t.Parallel()
	daemon := metadtest.Start(t, meta.Config{WorkerTimeout: time.Hour})
	node, _ := startNode(t, daemon.Addr)
	node.await(t, "msg=attached")
	spec := &metadv1.JobSpec{Name: "j", Fragments: []*metadv1.FragmentSpec{{Name: "f", Operator: "pass", Config: fmt.Appendf(nil, "{%100000s}", "")}}}
	_, err := daemon.Client.Jobs.CreateJob(await.Context(t), &metadv1.CreateJobRequest{Spec: spec})
	require.NoError(t, err)

	// At 20 kB/s, gRPC's least window takes longer to drain than a probe may wait.
	link := startRelay(t, "127.0.0.1:0", daemon.Addr)
	link.pace.Store(int64(50 * time.Millisecond))
	c, err := client.New([]string{link.Addr().String()}, client.WithPatience(time.Millisecond))
	require.NoError(t, err)
	defer func() { _ = c.Close() }()
	stream, err := c.Backups.CreateBackup(await.Context(t), &metadv1.CreateBackupRequest{})
	require.NoError(t, err)
	part, err := stream.Recv()
	require.NoError(t, err)
	require.Greater(t, len(part.GetData()), 100_000)
}

var proxyAddr string

// tunnels is a proxy that knows the host allowed.proxied.test, which is this machine, and forbids any other.
type tunnels struct{}

func (tunnels) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	port, allowed := strings.CutPrefix(r.Host, "allowed.proxied.test")
	if !allowed {
		http.Error(w, `<html>"Access": denied</html>`, http.StatusForbidden)
		return
	}
	if front, _, err := http.NewResponseController(w).Hijack(); err == nil {
		fmt.Fprint(front, "HTTP/1.1 200 OK\r\n\r\n")
		new(relay).join(front, "127.0.0.1"+port)
	}
}

func TestAProxyIsUsedAndItsRefusalIsClear(t *testing.T) {
	t.Parallel()
	port := portOf(metadtest.Start(t, meta.Config{}).Addr)
	require.NoError(t, statusAt(t, "allowed.proxied.test"+port))
	node, _ := startNode(t, "allowed.proxied.test"+port)
	node.await(t, "msg=attached")

	route := "other.proxied.test" + port + " through the proxy " + proxyAddr + " (set by HTTPS_PROXY; NO_PROXY exempts a host)"
	require.EqualError(t, statusAt(t, "other.proxied.test"+port), "no daemon answers: "+route+": the proxy answered 403 Forbidden")
	node, _ = startNode(t, "other.proxied.test"+port)
	node.await(t, fmt.Sprintf("daemon=%q error=%q", route, "the proxy answered 403 Forbidden"))
}
