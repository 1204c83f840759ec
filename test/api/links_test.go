package api

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
	"github.com/metad/metad/test/internal/relay"
	"github.com/metad/metad/test/internal/wordcount"
)

// linkTimeout is the worker timeout of these tests. A link is given up on after one and a half.
const linkTimeout = 3 * time.Second

// engineWith starts a worker of parallelism 2 that runs the reference engine.
func (c *cluster) engineWith(config engine.Config) (stop func()) {
	c.t.Helper()
	config.Addrs, config.Parallelism, config.Logger, config.FilesRoot = []string{c.addr}, 2, c.log, c.filesRoot
	if config.StateDir == "" {
		config.StateDir = c.stateDir
	}
	return c.join(config.Name, func(ctx context.Context) error { return engine.Run(ctx, config) })
}

// relayedEngine starts a worker that the others reach through a relay.
func (c *cluster) relayedEngine(name string) (_ *relay.Relay, stop func()) {
	c.t.Helper()
	listen := harness.FreeAddr(c.t)
	r := relay.Start(c.t, listen)
	return r, c.engineWith(engine.Config{Name: name, Listen: listen, Advertise: r.Addr})
}

func (c *cluster) startLoad() *wordcount.Load {
	load := wordcount.StartLoad(c.t, c.filesRoot)
	c.Create(load.Spec())
	load.AwaitProgress()
	return load
}

// together runs cases at the same time, however few cores there are: they mostly wait for timeouts.
func together[T any](t *testing.T, cases []T, run func(*testing.T, T)) {
	t.Parallel()
	done := make(chan struct{}, len(cases))
	for _, c := range cases {
		go func() {
			defer func() { done <- struct{}{} }()
			t.Run(fmt.Sprint(c), func(t *testing.T) { run(t, c) })
		}()
	}
	for range cases {
		<-done
	}
}

func (c *cluster) cannotReach(name string) string {
	w := c.Worker(name)
	return fmt.Sprintf("cannot reach worker %d at %s", w.GetId(), w.GetAddress())
}

func TestAPeerThatCannotBeReachedCostsARefusalAndNoRestart(t *testing.T) {
	together(t, relay.Faults, func(t *testing.T, fault relay.Mode) {
		c := startAlone(t, meta.Config{WorkerTimeout: linkTimeout, NoAutoScale: true, CheckpointInterval: 200 * time.Millisecond})
		c.engines("A")
		load := c.startLoad()
		r, _ := c.relayedEngine("B")
		r.Set(fault)
		_, err := c.rescheduling("wordcount/count:[B:+1]")()
		require.ErrorContains(t, err, c.cannotReach("B"))
		load.AwaitProgress()

		r.Set(relay.Open)
		c.Must(c.Cluster.UncordonWorkers(c.Ctx(), &metadv1.UncordonWorkersRequest{Workers: []string{"B"}}))
		c.Reschedule("wordcount/count:[B:+1]")
		load.RequireExact(c.Admin)
		c.requireNoRestart("wordcount")
	})
}

func TestAnAddressThatLeadsElsewhereIsRefused(t *testing.T) {
	together(t, []string{"connection refused", "that address leads to worker", "unknown service"}, func(t *testing.T, cause string) {
		c := startAlone(t, meta.Config{WorkerTimeout: linkTimeout, NoAutoScale: true})
		c.engines("A")
		c.Create(graph("j", "", "up -> down"))
		c.engineWith(engine.Config{Name: "B", Advertise: map[string]string{
			"connection refused": harness.FreeAddr(t), "that address leads to worker": c.Worker("A").GetAddress(), "unknown service": c.addr,
		}[cause]})
		c.refused(codes.FailedPrecondition, c.cannotReach("B")+": "+cause, c.rescheduling("j/down:[B:+1]"))
		c.requireNoRestart("j")
	})
}

func TestACutLinkFailsItsJobAndNamesThePeer(t *testing.T) {
	together(t, relay.Faults, func(t *testing.T, fault relay.Mode) {
		c := startAlone(t, meta.Config{WorkerTimeout: linkTimeout, CheckpointInterval: 200 * time.Millisecond})
		c.engines("A")
		r, _ := c.relayedEngine("B")
		load := c.startLoad()
		r.Set(fault)
		job := c.AwaitJob("wordcount", "has restarted", func(job *metadv1.Job) bool { return job.GetRestarts() > 0 })
		require.Contains(t, job.GetLastError(), c.cannotReach("B"))

		r.Set(relay.Open)
		load.RequireExact(c.Admin)
	})
}

func TestADeadPeerIsLeftForMetadToFind(t *testing.T) {
	together(t, []string{"running", "preparing"}, func(t *testing.T, when string) {
		c := startAlone(t, meta.Config{WorkerTimeout: linkTimeout, NoAutoScale: true})
		c.engines("A")
		c.Create(graph("j", "", "up -> down"))
		r, kill := c.relayedEngine("B")
		if when == "running" {
			c.Reschedule("j/down:[B:+1]")
			kill()
			job := c.AwaitJob("j", "has restarted", func(job *metadv1.Job) bool { return job.GetRestarts() > 0 })
			require.Contains(t, job.GetLastError(), "lost")
			require.NotContains(t, job.GetLastError(), "cannot reach")
			return
		}
		r.Set(relay.Mute)
		answer := meanwhile(c.rescheduling("j/down:[B:+1]"))
		await.That(t, "A has begun its check", func() bool { return r.Accepted() > 0 })
		kill()
		err := await.Value(t, "the reschedule's answer", answer)
		require.Error(t, err)
		require.NotContains(t, err.Error(), "cannot reach")
		c.requireNoRestart("j")
	})
}

func TestAPeerWithNoRoomForRecordsIsNotBlamed(t *testing.T) {
	c := start(t, meta.Config{WorkerTimeout: linkTimeout})
	var blocked atomic.Bool
	release, cancel := context.WithCancel(t.Context())
	defer cancel()
	c.engines("A")
	c.engineWith(engine.Config{Name: "B", Tap: func([]byte) {
		blocked.Store(true)
		<-release.Done()
	}})
	c.Create(wordcount.Spec("sequence", `{"rate": 50000}`))
	await.That(t, "B's sink blocks", blocked.Load)
	require.Never(t, func() bool { return c.Job("wordcount").GetState() != running }, 2*linkTimeout, 200*time.Millisecond)
	cancel()
	c.AwaitCheckpoint("wordcount")
	c.requireNoRestart("wordcount")
}
