package api

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/compute/kafka"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/admin"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
	"github.com/metad/metad/test/metadtest"
)

const (
	running, recovering = metadv1.JobState_JOB_STATE_RUNNING, metadv1.JobState_JOB_STATE_RECOVERING
	suspended, finished = metadv1.JobState_JOB_STATE_SUSPENDED, metadv1.JobState_JOB_STATE_FINISHED
)

func TestMain(m *testing.M) { harness.Main(leakChecked{m}) }

type leakChecked struct{ *testing.M }

func (m leakChecked) Run() int {
	code := m.M.Run()
	leaks := goleak.Find()
	for deadline := time.Now().Add(await.Limit / 4); code == 0 && leaks != nil && time.Now().Before(deadline); {
		leaks = goleak.Find() // it gives up after half a second, which a busy machine may need
	}
	if code == 0 && leaks != nil {
		fmt.Fprintln(os.Stderr, leaks)
		return 1
	}
	return code
}

// A cluster is a daemon, its administrator, and the folders of its compute nodes.
type cluster struct {
	*admin.Admin
	t      *testing.T
	server *metadtest.Server
	log    *slog.Logger
	addr   string

	dataDir, stateDir, filesRoot, secretsDir string
}

// start makes the test a parallel one. Unless cfg says otherwise, no worker is ever lost.
func start(t *testing.T, cfg meta.Config) *cluster {
	t.Parallel()
	return startAlone(t, cfg)
}

func startAlone(t *testing.T, cfg meta.Config) *cluster {
	c := &cluster{
		t: t, addr: harness.FreeAddr(t), log: slog.New(slog.NewTextHandler(newLog(t), nil)),
		dataDir: t.TempDir(), stateDir: t.TempDir(), filesRoot: t.TempDir(), secretsDir: t.TempDir(),
	}
	c.reopen(cfg)
	c.Admin = admin.New(t, c.addr)
	return c
}

// reopen starts the daemon with these settings, in place of any that runs. Tests that need a short
// timeout get it so, for no longer than they need it.
func (c *cluster) reopen(cfg meta.Config) {
	if c.server != nil {
		c.server.Stop()
	}
	cfg.Listen, cfg.DataDir, cfg.Logger, cfg.WorkerTimeout = c.addr, c.dataDir, c.log, cmp.Or(cfg.WorkerTimeout, time.Hour)
	cfg.HTTP, cfg.LeaseTTL = harness.FreeAddr(c.t), time.Hour // a port of the kernel's choice may be taken during a Restart
	c.server = metadtest.Start(c.t, cfg)
}

// A log is shown if its test fails. The daemon recovers from panics, so it is searched for those.
type log struct {
	mu   sync.Mutex
	text strings.Builder
}

func newLog(t *testing.T) *log {
	l := &log{}
	t.Cleanup(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		text := l.text.String()
		if at := strings.Index(text, "panicked"); at >= 0 {
			t.Errorf("the daemon %.4000s", text[at:])
		} else if t.Failed() {
			t.Log(text[max(0, len(text)-4000):])
		}
	})
	return l
}

func (l *log) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

// join runs a worker, and waits until it has registered. To stop it is to kill it: it says no goodbye.
func (c *cluster) join(name string, run func(context.Context) error) (stop func()) {
	c.t.Helper()
	before := c.Worker(name).GetIncarnation()
	ctx, cancel := context.WithCancel(c.t.Context())
	var life sync.WaitGroup
	life.Go(func() {
		if err := run(ctx); err != nil {
			c.log.Error("a worker has ended", "worker", name, "error", err.Error())
		}
	})
	stop = func() { cancel(); life.Wait() }
	c.t.Cleanup(stop)
	c.AwaitWorker(name, "has registered", func(w *metadv1.Worker) bool { return w.GetIncarnation() > before })
	return stop
}

// engines starts workers of parallelism 2 that run the reference engine.
func (c *cluster) engines(names ...string) (stops []func()) {
	c.t.Helper()
	for _, name := range names {
		stops = append(stops, c.join(name, func(ctx context.Context) error {
			return engine.Run(ctx, engine.Config{
				Addrs: []string{c.addr}, Name: name, Parallelism: 2, Logger: c.log,
				StateDir: c.stateDir, FilesRoot: c.filesRoot, Sources: map[string]engine.NewSource{"kafka": kafka.New},
				SecretsDir: c.secretsDir, Operators: map[string]engine.Operator{"kafka_sink": kafka.Sink(), "tally": tally},
			})
		}))
	}
	return stops
}

// idlers starts workers of parallelism 2 that do nothing.
func (c *cluster) idlers(names ...string) {
	c.t.Helper()
	for _, name := range names {
		c.worker(compute.Config{Name: name}, idle{})
	}
}

func (c *cluster) worker(cfg compute.Config, e compute.Engine) (stop func()) {
	c.t.Helper()
	cfg.Addrs, cfg.Logger, cfg.Parallelism = []string{c.addr}, c.log, cmp.Or(cfg.Parallelism, 2)
	cfg.Address = cmp.Or(cfg.Address, "address-of-"+cfg.Name)
	return c.join(cfg.Name, func(ctx context.Context) error { return compute.Run(ctx, cfg, e) })
}

// dial returns a connection with gRPC's default limits, and none of the client's retries.
func (c *cluster) dial(options ...grpc.DialOption) *grpc.ClientConn {
	conn, err := grpc.NewClient(c.addr, append(options, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	require.NoError(c.t, err)
	c.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// refused requires that a change ends with this code and text, and a hint, and changes nothing.
func (c *cluster) refused(code codes.Code, text string, change func() (*metadv1.Outcome, error)) {
	c.t.Helper()
	revision := c.Status().GetRevision()
	_, err := change()
	require.Equal(c.t, code, status.Code(err), "wanted %q, and got: %v", text, err)
	require.ErrorContains(c.t, err, text)
	require.NotEmpty(c.t, client.Detail(err).GetHint(), "the hint of: %v", err)
	require.Equal(c.t, revision, c.Status().GetRevision())
}

func (c *cluster) requireNoRestart(jobs ...string) {
	c.t.Helper()
	for _, name := range jobs {
		job := c.Job(name)
		require.Zero(c.t, job.GetRestarts(), "job %s restarted: %s", name, job.GetLastError())
	}
}

func requireSame(t *testing.T, want, got proto.Message) {
	t.Helper()
	require.True(t, proto.Equal(want, got), "wanted:\n%s\ngot:\n%s", prototext.Format(want), prototext.Format(got))
}
