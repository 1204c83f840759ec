package client

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/server/v3/embed"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
)

var quiet = slog.New(slog.DiscardHandler)

func startEtcd(t *testing.T) []string {
	loopback := []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config := embed.NewConfig()
	config.Dir, config.LogLevel, config.TickMs, config.ElectionMs = t.TempDir(), "fatal", 10, 100
	config.ListenClientUrls, config.ListenPeerUrls = loopback, loopback
	config.EnableGRPCGateway = false
	etcd, err := embed.StartEtcd(config)
	require.NoError(t, err)
	t.Cleanup(etcd.Close)
	<-etcd.Server.ReadyNotify()
	return []string{"http://" + etcd.Clients[0].Addr().String()}
}

// startDaemon starts one that loses neither a worker nor its seat, however slow the machine. Once it is
// closed, no other test's daemon gets its address, which clients still call.
func startDaemon(t *testing.T, config meta.Config) *meta.Daemon {
	config.Listen, config.HTTP, config.Logger = harness.FreeAddr(t), "127.0.0.1:0", quiet
	config.WorkerTimeout, config.LeaseTTL = time.Hour, time.Hour
	if config.Etcd == nil {
		config.DataDir = t.TempDir()
	}
	daemon, err := meta.Start(context.WithoutCancel(t.Context()), config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = daemon.Close() })
	return daemon
}

// startPair starts a leader and a standby.
func startPair(t *testing.T) (leader, standby *meta.Daemon) {
	config := meta.Config{Etcd: startEtcd(t)}
	leader = startDaemon(t, config)
	require.Equal(t, leader.Addr(), leaderOf(t, connect(t, []string{leader.Addr()})))
	return leader, startDaemon(t, config)
}

func connect(t *testing.T, addrs []string, opts ...client.Option) *client.Client {
	c, err := client.New(addrs, append([]client.Option{client.WithPatience(await.Limit)}, opts...)...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	return c
}

func leaderOf(t *testing.T, c *client.Client) string {
	status, err := c.Cluster.GetStatus(t.Context(), &metadv1.GetStatusRequest{})
	require.NoError(t, err)
	return status.Leader
}

// startJob starts the workers w1 and w2, and the job j, whose fragment f has two actors on each.
func startJob(t *testing.T, addrs ...string) *client.Client {
	c, dir := connect(t, addrs), t.TempDir()
	var workers sync.WaitGroup
	t.Cleanup(workers.Wait)
	for i, name := range []string{"w1", "w2"} {
		workers.Go(func() {
			// A worker that fails is missed by the test.
			_ = engine.Run(t.Context(), engine.Config{Addrs: addrs, Name: name, Parallelism: 2, StateDir: dir, FilesRoot: dir, Logger: quiet})
		})
		await.That(t, name+" has registered", func() bool {
			list, _ := c.ListWorkers(t.Context())
			return len(list.GetWorkers()) > i
		})
	}
	createJob(t, c, &metadv1.JobSpec{Name: "j", Fragments: []*metadv1.FragmentSpec{{Name: "f"}}})
	return c
}

func createJob(t *testing.T, c *client.Client, spec *metadv1.JobSpec) {
	_, err := c.Jobs.CreateJob(t.Context(), &metadv1.CreateJobRequest{Spec: spec})
	require.NoError(t, err)
}

func reschedule(t *testing.T, c *client.Client, plan string) *metadv1.Outcome {
	outcome, err := c.Scale.Reschedule(t.Context(), &metadv1.RescheduleRequest{PlanText: plan})
	require.NoError(t, err)
	return outcome
}

func actorsOf(t *testing.T, c *client.Client) int {
	job, err := c.GetJob(t.Context(), "j")
	require.NoError(t, err)
	return len(job.Fragments[0].Actors)
}

// proxy stands before a daemon. Once frozen it is like a stopped process: its
// connections stay open, and nothing comes of what is sent.
type proxy struct {
	addr   string
	frozen atomic.Bool
}

func startProxy(t *testing.T, target string) *proxy {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	p := &proxy{addr: l.Addr().String()}
	go func() {
		for {
			front, err := l.Accept()
			if err != nil {
				return
			}
			back, err := net.Dial("tcp", target)
			if err != nil {
				_ = front.Close()
				continue
			}
			go p.forward(front, back)
			go p.forward(back, front)
		}
	}()
	return p
}

func (p *proxy) forward(to io.WriteCloser, from io.Reader) {
	defer func() { _ = to.Close() }()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err == nil && !p.frozen.Load() {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}
