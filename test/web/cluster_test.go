package web

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/server/v3/embed"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
	"github.com/metad/metad/test/metadtest"
	"github.com/metad/metad/workerslot"
)

const (
	patience = await.Limit
	tick     = 10 * time.Millisecond
)

// wordcount has two no_shuffle groups: read with words, and count with write.
const wordcount = `{"spec": {"name": "wordcount",
	"fragments": [{"name": "read"}, {"name": "words"}, {"name": "count"}, {"name": "write"}],
	"edges": [
		{"from": "read", "to": "words", "type": "EDGE_TYPE_NO_SHUFFLE"},
		{"from": "words", "to": "count"},
		{"from": "count", "to": "write", "type": "EDGE_TYPE_NO_SHUFFLE"}]}}`

// A cluster is a daemon, and workers whose engine does no work.
type cluster struct {
	*metadtest.Server
	site
	engine idleEngine
	// others are further daemons that its workers know of.
	others []string
}

// startCluster starts a daemon that keeps its ports through a Restart, and its seat and by default its
// workers however slow the machine.
func startCluster(tb testing.TB, cfg meta.Config) *cluster {
	cfg.Listen, cfg.HTTP = cmp.Or(cfg.Listen, harness.FreeAddr(tb)), cmp.Or(cfg.HTTP, harness.FreeAddr(tb))
	cfg.WorkerTimeout, cfg.LeaseTTL = cmp.Or(cfg.WorkerTimeout, time.Hour), time.Hour
	server := metadtest.Start(tb, cfg)
	return &cluster{Server: server, site: site{tb, "http://" + server.HTTPAddr}}
}

// startWordcount starts w1 to w3, and a job that has four actors of each fragment on each.
func startWordcount(tb testing.TB) *cluster {
	return startCluster(tb, meta.Config{CheckpointInterval: 250 * time.Millisecond}).runWordcount()
}

func (c *cluster) runWordcount() *cluster {
	for i := range 3 {
		c.join(compute.Config{Name: fmt.Sprint("w", i+1), Parallelism: 4, Labels: map[string]string{"zone": "abb"[i : i+1]}})
	}
	c.post("/v1/jobs", wordcount)
	return c
}

// join starts a worker, and waits until the daemon knows one more.
func (c *cluster) join(cfg compute.Config) (kill func()) {
	had := c.workers()
	kill = c.launch(cfg)
	require.Eventually(c.tb, func() bool { return c.workers() > had }, patience, tick)
	return kill
}

func (c *cluster) launch(cfg compute.Config) (kill func()) { return c.launchOn(&c.engine, cfg) }

func (c *cluster) launchOn(engine compute.Engine, cfg compute.Config) (kill func()) {
	cfg.Addrs, cfg.Logger = append([]string{c.Addr}, c.others...), slog.New(slog.DiscardHandler)
	ctx, cancel := context.WithCancel(c.tb.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = compute.Run(ctx, cfg, engine) }) // a worker that fails is missed by the test
	c.tb.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
	}
}

func (c *cluster) workers() int {
	status, _ := c.Client.Cluster.GetStatus(c.tb.Context(), &metadv1.GetStatusRequest{})
	return int(status.GetWorkers())
}

// An idleEngine passes every barrier at once, unless it is told to fail one or to stall.
type idleEngine struct {
	failure              atomic.Pointer[string]
	stalled, pathMissing atomic.Bool
	// measured makes each new job a measuredJob, and lying spoils the figures of those.
	measured, lying atomic.Bool
}

func (e *idleEngine) failOnce(message string) { e.failure.Store(&message) }

func (e *idleEngine) Open(context.Context, *compute.Host) (compute.Job, error) {
	if e.measured.Load() {
		return &measuredJob{idleEngine: e, asked: map[workerslot.ActorID]time.Time{}}, nil
	}
	return e, nil
}

func (*idleEngine) Forget(context.Context, string, compute.FragmentID) error { return nil }
func (*idleEngine) Prepare(context.Context, *compute.Change) error           { return nil }
func (*idleEngine) Commit(context.Context, compute.Commit) error             { return nil }
func (*idleEngine) Abort()                                                   {}

func (*idleEngine) Assign(context.Context, compute.Assign) error { return nil }
func (*idleEngine) Finished() []compute.SplitIDs                 { return nil }

// List finds no splits, so a job with a source finishes at once, unless its path is missing.
func (e *idleEngine) List(context.Context, compute.List) (compute.Listing, error) {
	if e.pathMissing.Load() {
		return compute.Listing{}, errors.New("open input: no such file or directory")
	}
	return compute.Listing{}, nil
}

func (e *idleEngine) Barrier(ctx context.Context, _ compute.Barrier) error {
	if message := e.failure.Swap(nil); message != nil {
		return errors.New(*message)
	}
	if e.stalled.Load() {
		<-ctx.Done()
	}
	return ctx.Err()
}

func startEtcd(t *testing.T) (urls []string) {
	loopback := []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config := embed.NewConfig()
	config.Dir, config.LogLevel, config.TickMs, config.ElectionMs = t.TempDir(), "fatal", 10, 100
	config.ListenClientUrls, config.ListenPeerUrls, config.EnableGRPCGateway = loopback, loopback, false
	etcd, err := embed.StartEtcd(config)
	require.NoError(t, err)
	t.Cleanup(etcd.Close)
	return []string{"http://" + etcd.Clients[0].Addr().String()}
}

// startPair starts a leader and a standby on one etcd.
func startPair(t *testing.T) (leader, standby *cluster) {
	shared := meta.Config{Etcd: startEtcd(t)}
	leader = startCluster(t, shared)
	leader.await("/leaderz", "ok\n")
	standby = startCluster(t, shared)
	standby.await("/leaderz", leader.Addr)
	return leader, standby
}

// A site is a daemon as an HTTP client sees it.
type site struct {
	tb  testing.TB
	url string
}

// open sends a request, with headers given as "Name: value".
func (s site) open(method, path, body string, headers ...string) *http.Response {
	s.tb.Helper()
	request, err := http.NewRequestWithContext(s.tb.Context(), method, s.url+path, strings.NewReader(body))
	require.NoError(s.tb, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.tb, err)
	return response
}

func (s site) call(method, path, body string, headers ...string) (status int, answer string) {
	s.tb.Helper()
	response := s.open(method, path, body, headers...)
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	require.NoError(s.tb, err)
	return response.StatusCode, string(content)
}

func (s site) succeed(method, path, body string) string {
	s.tb.Helper()
	status, answer := s.call(method, path, body)
	require.Equal(s.tb, http.StatusOK, status, "%s %s: %s", method, path, answer)
	return answer
}

func (s site) get(path string) string        { return s.succeed(http.MethodGet, path, "") }
func (s site) post(path, body string) string { return s.succeed(http.MethodPost, path, body) }

// await waits until the answer at path holds the text.
func (s site) await(path, text string) {
	s.tb.Helper()
	eventually(s.tb, text, func() string {
		_, answer := s.call(http.MethodGet, path, "")
		return answer
	}, strings.Contains)
}

// eventually is require.Eventually for a look that may itself fail the test. It shows what was last seen.
func eventually(tb testing.TB, want string, look func() string, matches func(got, want string) bool) {
	tb.Helper()
	deadline := time.Now().Add(patience)
	for got := look(); !matches(got, want); got = look() {
		require.True(tb, time.Now().Before(deadline), "waited for:\n%s\nbut found:\n%s", want, got)
		time.Sleep(tick)
	}
}
