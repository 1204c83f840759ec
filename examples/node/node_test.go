//go:build unix

// Package node_test runs the Node.js compute node against a real daemon.
package node_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/server/v3/embed"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/metadtest"
)

const patience, poll = time.Minute, 5 * time.Millisecond

func TestNode(t *testing.T) {
	c := startCluster(t, "n1", "n2")
	ctx := t.Context()

	t.Log("A job that the nodes cannot run is refused.")
	err := c.create(&metadv1.JobSpec{Name: "counting", Fragments: []*metadv1.FragmentSpec{{Name: "a", Operator: "count"}}})
	require.ErrorContains(t, err, "runs only pass")

	t.Log("Two jobs form a dataflow. The config is large enough to come in parts.")
	require.NoError(t, c.create(&metadv1.JobSpec{
		Name:      "up",
		Fragments: []*metadv1.FragmentSpec{{Name: "a", Config: make([]byte, 1<<20+1)}, {Name: "b"}, {Name: "c", Operator: "pass"}},
		Edges:     []*metadv1.EdgeSpec{{From: "a", To: "b", Type: metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE}, {From: "b", To: "c"}},
	}))
	require.NoError(t, c.create(&metadv1.JobSpec{
		Name:      "down",
		Fragments: []*metadv1.FragmentSpec{{Name: "d"}},
		Edges:     []*metadv1.EdgeSpec{{From: "up/c", To: "d"}},
	}))
	c.requireRunning(0, "up", "down")

	t.Log("Actors move, and a job leaves a node and returns to it.")
	for _, plan := range []string{"up/c:[n1:-1,n2:+3]", "up/a:[n2:-2]; down/d:[n1:-2]", "down/d:[n1:+3,n2:-1]"} {
		c.reschedule(plan)
		c.requireRunning(0, "up", "down")
	}

	t.Log("Every actor reports that no records flow, which is not the same as no report.")
	require.Eventually(t, func() bool {
		load, err := c.Client.GetJobLoad(ctx, &metadv1.GetJobLoadRequest{Job: "down"})
		return err == nil && load.RecordsPerSecond != nil && load.RecordsPerSecond.Value == 0
	}, patience, poll)

	t.Log("The leader changes while a frozen node holds up a barrier.")
	c.signal("n2", syscall.SIGSTOP)
	require.EventuallyWithT(t, func(t *assert.CollectT) { require.True(t, c.ask(t, "n1")[0].InBarrier) }, patience, poll)
	c.Restart()
	c.signal("n2", syscall.SIGCONT)
	c.requireRunning(0, "up", "down")
	c.reschedule("up/a:[n2:+1]")
	c.requireRunning(0, "up", "down")

	t.Log("A restart rebuilds the dataflow, and a drop ends one job of it.")
	_, err = c.Client.Jobs.RestartJob(ctx, &metadv1.RestartJobRequest{Job: "up"})
	require.NoError(t, err)
	c.requireRunning(1, "up", "down")
	_, err = c.Client.Jobs.DropJob(ctx, &metadv1.DropJobRequest{Job: "down"})
	require.NoError(t, err)
	c.requireRunning(1, "up")

	t.Log("A node leaves, and its actors move first.")
	c.signal("n2", syscall.SIGTERM)
	require.NoError(t, c.nodes["n2"].Wait())
	delete(c.nodes, "n2")
	c.requireRunning(1, "up")
}

type cluster struct {
	*metadtest.Server
	t       *testing.T
	nodes   map[string]*exec.Cmd
	workers map[string]*metadv1.Worker
}

func startCluster(t *testing.T, names ...string) *cluster {
	_, err := os.ReadDir(".") // Keeps go test from answering with a cached pass after a script has changed.
	require.NoError(t, err)
	_, noNode := exec.LookPath("node")
	_, noModules := os.Stat("node_modules")
	if err := errors.Join(noNode, noModules); err != nil {
		require.NotEqual(t, "true", os.Getenv("CI"), "CI must have Node.js, and run npm ci in examples/node: %v", err)
		t.Skipf("needs Node.js, and npm ci in examples/node: %v", err)
	}
	leader, standby := startDaemons(t)
	c := &cluster{Server: leader, t: t, nodes: map[string]*exec.Cmd{}, workers: map[string]*metadv1.Worker{}}
	t.Log("The nodes are told only of the standby, and find the leader.")
	for _, name := range names {
		node := exec.CommandContext(t.Context(), "node", "main.js", "--addr", standby.Addr, "--name", name)
		node.Stderr = t.Output()
		require.NoError(t, node.Start())
		t.Cleanup(func() { _ = node.Wait() })
		c.nodes[name] = node
	}
	require.Eventually(t, func() bool {
		list, _ := c.Client.ListWorkers(t.Context())
		for _, w := range list.GetWorkers() {
			c.workers[w.Name] = w
		}
		return len(c.workers) == len(names)
	}, patience, poll)
	return c
}

func startDaemons(t *testing.T) (leader, standby *metadtest.Server) {
	loopback := []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config := embed.NewConfig()
	config.Dir, config.LogLevel, config.TickMs, config.ElectionMs = t.TempDir(), "fatal", 10, 100
	config.ListenClientUrls, config.ListenPeerUrls, config.EnableGRPCGateway = loopback, loopback, false
	etcd, err := embed.StartEtcd(config)
	require.NoError(t, err)
	t.Cleanup(etcd.Close)

	shared := meta.Config{
		Etcd: []string{"http://" + etcd.Clients[0].Addr().String()}, LoadInterval: 200 * time.Millisecond,
		WorkerTimeout: patience, LeaseTTL: patience, // Restarts are counted, so a stall must cost no node its place, and no leader its seat.
	}
	leader = metadtest.Start(t, shared)
	_, err = leader.Client.ListWorkers(t.Context()) // Only a leader answers.
	require.NoError(t, err)
	return leader, metadtest.Start(t, shared)
}

func (c *cluster) create(spec *metadv1.JobSpec) error {
	_, err := c.Client.Jobs.CreateJob(c.t.Context(), &metadv1.CreateJobRequest{Spec: spec})
	return err
}

func (c *cluster) reschedule(plan string) {
	_, err := c.Client.Scale.Reschedule(c.t.Context(), &metadv1.RescheduleRequest{PlanText: plan})
	require.NoError(c.t, err)
}

func (c *cluster) signal(name string, signal syscall.Signal) {
	require.NoError(c.t, c.nodes[name].Process.Signal(signal))
}

// hostedJob is what a node says of one of its jobs.
type hostedJob struct {
	InBarrier bool
	Fragments []*metadv1.Fragment
}

func (c *cluster) ask(t require.TestingT, name string) (jobs []hostedJob) {
	response, err := http.Get("http://" + c.workers[name].Address)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	require.NoError(t, json.NewDecoder(response.Body).Decode(&jobs))
	return jobs
}

// requireRunning checks that the jobs commit further epochs, and that the nodes run
// exactly the actors that metad has for them.
func (c *cluster) requireRunning(restarts uint32, jobs ...string) {
	c.t.Helper()
	var want, got []string
	for _, name := range jobs {
		before, err := c.Client.GetJob(c.t.Context(), name)
		require.NoError(c.t, err)
		var job *metadv1.Job
		require.Eventually(c.t, func() bool {
			job, _ = c.Client.GetJob(c.t.Context(), name)
			return job.GetCommittedEpoch() > before.CommittedEpoch
		}, patience, poll)
		require.Equal(c.t, restarts, job.Restarts, job.LastError)
		for _, f := range job.Fragments {
			for _, a := range f.Actors {
				want = append(want, describe(a.WorkerId, f, a))
			}
		}
	}
	for name := range c.nodes {
		for _, job := range c.ask(c.t, name) {
			require.NotEmpty(c.t, job.Fragments, "%s keeps a job without actors", name)
			for _, f := range job.Fragments {
				for _, a := range f.Actors {
					got = append(got, describe(c.workers[name].Id, f, a))
				}
			}
		}
	}
	require.ElementsMatch(c.t, want, got)
}

func describe(worker uint32, f *metadv1.Fragment, a *metadv1.Actor) string {
	return fmt.Sprintf("worker %d, fragment %d, actor %d: %v", worker, f.Id, a.Id, a.Vnodes)
}
