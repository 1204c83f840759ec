package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/metadtest"
)

const (
	beNode         = "KV_TEST_NODE"
	patience, poll = time.Minute, 5 * time.Millisecond
)

// TestMain lets the test binary be a node, so that there is a process to kill.
func TestMain(m *testing.M) {
	if os.Getenv(beNode) == "" {
		os.Exit(m.Run())
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // It ends with the test's process.
		os.Exit(1)
	}()
	main()
}

func TestNoAcknowledgedWriteIsLost(t *testing.T) {
	c := startCluster(t, "w1", "w2", "w3")
	load := c.startLoad()

	for _, parallelism := range []string{"1", "5", "2", "3"} {
		load.advance()
		require.Positive(t, c.scale(parallelism), "vnodes moved")
	}

	require.Eventually(t, func() bool {
		top, err := c.Client.GetJobLoad(t.Context(), &metadv1.GetJobLoadRequest{Job: "kv"})
		return err == nil && top.Fragments[0].RecordsInPerSecond.GetValue() > 0 && len(top.Fragments[0].HotVnodes) > 0
	}, patience, poll, "the nodes report their requests")

	// Until here no node can be lost by mistake, however slow the machine. The next leader is quicker to judge.
	c.changeLeader(time.Second)
	load.advance()

	owner, err := c.Client.Scale.Locate(t.Context(), &metadv1.LocateRequest{Fragment: "kv/data", Key: []byte(key(0, 0))})
	require.NoError(t, err)
	require.NoError(t, c.nodes[owner.WorkerName].Process.Kill())
	require.Eventually(t, func() bool {
		list, _ := c.Client.ListWorkers(t.Context())
		return slices.ContainsFunc(list.GetWorkers(), func(w *metadv1.Worker) bool {
			return w.Name == owner.WorkerName && w.State == metadv1.WorkerState_WORKER_STATE_LOST
		})
	}, patience, poll)
	require.Eventually(t, func() bool {
		job, err := c.Client.GetJob(t.Context(), "kv")
		return err == nil && job.Restarts > 0 && job.State == metadv1.JobState_JOB_STATE_RUNNING
	}, patience, poll)
	load.advance()

	// A node that was lost for being slow could write a file after the drop. The files go at a heartbeat, a fifth of this.
	c.changeLeader(15 * time.Second)
	load.advance()
	load.verify()

	_, err = c.Client.Jobs.DropJob(t.Context(), &metadv1.DropJobRequest{Job: "kv"})
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		files, err := os.ReadDir(c.dir)
		return err == nil && len(files) == 0
	}, patience, poll, "the dropped job's files remain")

	c.create()
	status, _, err := c.call(http.MethodGet, key(0, 0), "")
	require.NoError(t, err)
	require.Equal(t, http.StatusNotFound, status, "a new job of the same name starts empty")
}

type cluster struct {
	*metadtest.Server
	t      *testing.T
	config meta.Config
	dir    string
	nodes  map[string]*exec.Cmd
	addrs  []string
	http   *http.Client
}

func startCluster(t *testing.T, names ...string) *cluster {
	c := &cluster{
		config: meta.Config{DataDir: t.TempDir(), WorkerTimeout: patience, CheckpointInterval: 200 * time.Millisecond, LoadInterval: 200 * time.Millisecond},
		t:      t, dir: t.TempDir(), nodes: map[string]*exec.Cmd{},
		http: &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 64}},
	}
	c.Server = metadtest.Start(t, c.config)
	for _, name := range names {
		node := exec.CommandContext(t.Context(), os.Args[0], "-addr", c.Addr, "-name", name, "-dir", c.dir)
		node.Env, node.Stderr = append(os.Environ(), beNode+"=1", "GOMAXPROCS=1"), t.Output()
		_, err := node.StdinPipe()
		require.NoError(t, err)
		require.NoError(t, node.Start())
		t.Cleanup(func() { _ = node.Wait() })
		c.nodes[name] = node
	}
	require.Eventually(t, func() bool {
		list, _ := c.Client.ListWorkers(t.Context())
		c.addrs = nil
		for _, w := range list.GetWorkers() {
			c.addrs = append(c.addrs, w.Address)
		}
		return len(c.addrs) == len(names)
	}, patience, poll)
	c.create()
	return c
}

func (c *cluster) changeLeader(workerTimeout time.Duration) {
	c.Stop()
	c.config.Listen, c.config.WorkerTimeout = c.Addr, workerTimeout
	c.Server = metadtest.Start(c.t, c.config)
}

func (c *cluster) create() {
	spec := &metadv1.JobSpec{Name: "kv", Fragments: []*metadv1.FragmentSpec{{Name: "data"}}}
	require.EventuallyWithT(c.t, func(t *assert.CollectT) { // It is refused while no node is active.
		_, err := c.Client.Jobs.CreateJob(c.t.Context(), &metadv1.CreateJobRequest{Spec: spec})
		require.NoError(t, err)
	}, patience, poll)
}

// scale returns how many vnodes changed node.
func (c *cluster) scale(parallelism string) (moved uint32) {
	outcome, err := c.Client.Scale.ScaleJob(c.t.Context(), &metadv1.ScaleJobRequest{Job: "kv", Parallelism: parallelism})
	require.NoError(c.t, err)
	for _, f := range outcome.Fragments {
		moved += f.MovedVnodes
	}
	return moved
}

// call asks one node after another, dead ones too, until it has an answer other than 503.
func (c *cluster) call(method, key, value string) (status int, answer string, _ error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(poll) {
		request, err := http.NewRequestWithContext(ctx, method, "http://"+c.addrs[rand.N(len(c.addrs))]+"/"+key, strings.NewReader(value))
		if err != nil {
			return 0, "", err
		}
		if response, err := c.http.Do(request); err == nil {
			body, err := io.ReadAll(response.Body)
			_ = response.Body.Close()
			if err == nil && response.StatusCode != http.StatusServiceUnavailable {
				return response.StatusCode, string(body), nil
			}
		}
	}
	return 0, "", errors.Wrapf(ctx.Err(), "%s %s", method, key)
}

func (c *cluster) expect(method, key, value, want string) error {
	status, answer, err := c.call(method, key, value)
	if err == nil && (status != http.StatusOK || answer != want) {
		return errors.Newf("%s %s gave %d %q, not 200 %q", method, key, status, answer, want)
	}
	return err
}

func key(writer, n int) string { return fmt.Sprintf("key-%d-%d", writer, n) }

// load is writers that never write a key twice, so that no loss is papered over.
type load struct {
	*cluster
	writers      *errgroup.Group
	failed       context.Context
	stop         atomic.Bool
	acknowledged [16]atomic.Int64 // By writer.
}

func (c *cluster) startLoad() *load {
	l := &load{cluster: c}
	l.writers, l.failed = errgroup.WithContext(c.t.Context())
	for w := range l.acknowledged {
		l.writers.Go(func() error {
			for n := 0; !l.stop.Load(); n++ {
				if err := c.expect(http.MethodPut, key(w, n), fmt.Sprint(n), ""); err != nil {
					return err
				}
				l.acknowledged[w].Add(1)
				if n%4 == 0 { // Read an earlier write back, mostly from another node.
					if err := c.expect(http.MethodGet, key(w, n/2), "", fmt.Sprint(n/2)); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	return l
}

// advance waits until every writer has had a few more writes acknowledged.
func (l *load) advance() {
	var goals [len(l.acknowledged)]int64
	for w := range goals {
		goals[w] = l.acknowledged[w].Load() + 3
	}
	for w, goal := range goals {
		require.Eventually(l.t, func() bool { return l.acknowledged[w].Load() >= goal || l.failed.Err() != nil }, patience, poll)
		require.NoError(l.t, context.Cause(l.failed))
	}
}

// verify stops the writers, and reads all that they were told is durable.
func (l *load) verify() {
	l.stop.Store(true)
	require.NoError(l.t, l.writers.Wait())
	var readers errgroup.Group
	readers.SetLimit(64)
	for w := range l.acknowledged {
		for n := range int(l.acknowledged[w].Load()) {
			readers.Go(func() error { return l.expect(http.MethodGet, key(w, n), "", fmt.Sprint(n)) })
		}
	}
	require.NoError(l.t, readers.Wait())
}
