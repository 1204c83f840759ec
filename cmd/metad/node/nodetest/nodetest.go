// Package nodetest runs a job inside a test: on a real daemon, and a few nodes with your operators.
//
//	c := nodetest.Start(t, 3, engine.Config{Operators: operators})
//	c.Create(jobFile)
//	c.Reschedule("orders/total:[w1:-1,w2:+1]")
//	c.Crash("w2")
//	c.Await("orders", metadv1.JobState_JOB_STATE_FINISHED)
//
// Each method fails the test if it cannot do its work within two minutes.
package nodetest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/cmd/metad/internal/cli"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/internal/specfile"
	"github.com/metad/metad/meta"
)

const (
	patience          = 2 * time.Minute
	running, finished = metadv1.JobState_JOB_STATE_RUNNING, metadv1.JobState_JOB_STATE_FINISHED
)

// A Cluster runs until its test ends. It takes a checkpoint every 20 ms, and load reports every 200 ms.
type Cluster struct {
	// Client is connected to the daemon, for all that the methods do not do.
	Client *client.Client
	// FilesRoot is a temporary folder, which the paths in jobs are relative to.
	FilesRoot string

	tb     testing.TB
	config engine.Config
	stops  map[string]func()
}

// Start starts a daemon, and so many nodes of parallelism 2, named w1, w2 and so on. It takes own as node.Main does.
func Start(tb testing.TB, nodes int, own engine.Config) *Cluster {
	tb.Helper()
	c := &Cluster{FilesRoot: tb.TempDir(), tb: tb, config: cli.NodeConfig(own), stops: map[string]func(){}}
	log := newLog(tb)
	// However slow the machine, no node is lost and no term ends unless the test asks for it.
	daemon, err := meta.Start(tb.Context(), meta.Config{
		Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", DataDir: tb.TempDir(), Logger: log,
		CheckpointInterval: 20 * time.Millisecond, LoadInterval: 200 * time.Millisecond, WorkerTimeout: time.Hour, LeaseTTL: time.Hour,
	})
	c.check("starting metad", err)
	tb.Cleanup(func() { c.check("stopping metad", daemon.Close()) })
	c.Client, err = client.New([]string{daemon.Addr()})
	c.check("connecting to metad", err)
	tb.Cleanup(func() { _ = c.Client.Close() })

	c.config.Addrs, c.config.Parallelism, c.config.Logger = []string{daemon.Addr()}, 2, log
	c.config.StateDir, c.config.FilesRoot = tb.TempDir(), c.FilesRoot
	for i := range nodes {
		c.startNode(fmt.Sprint("w", i+1))
	}
	return c
}

// startNode returns when the node has registered.
func (c *Cluster) startNode(name string) {
	c.tb.Helper()
	registered, ended := make(chan struct{}), make(chan error, 1)
	config, register := c.config, sync.OnceFunc(func() { close(registered) })
	config.Name, config.Attached = name, func(bool) { register() }
	ctx, cancel := context.WithCancel(c.tb.Context())
	go func() {
		defer close(ended)
		ended <- engine.Run(ctx, config)
	}()
	stop := func() {
		cancel()
		if err := <-ended; err != nil {
			c.tb.Errorf("node %s: %v", name, err)
		}
	}
	c.stops[name] = stop
	c.tb.Cleanup(stop)
	select {
	case <-registered:
	case err := <-ended:
		c.tb.Fatalf("starting node %s: %v", name, err)
	case <-time.After(patience):
		c.tb.Fatalf("node %s has not registered", name)
	}
}

// Create creates the jobs in the text of a job file, and returns when they run.
func (c *Cluster) Create(jobFile string) {
	c.tb.Helper()
	specs, err := specfile.Jobs("the job file", strings.NewReader(jobFile))
	c.check("reading the job file", err)
	for _, spec := range specs {
		_, err := c.Client.Jobs.CreateJob(c.ctx(), &metadv1.CreateJobRequest{Spec: spec})
		c.check("creating job "+spec.GetName(), err)
	}
}

// Reschedule carries out a plan, written as for metad reschedule, and returns when it has taken effect.
func (c *Cluster) Reschedule(plan string) {
	c.tb.Helper()
	_, err := c.Client.Scale.Reschedule(c.ctx(), &metadv1.RescheduleRequest{PlanText: plan})
	c.check("rescheduling", err)
}

// Crash stops a node without a word to anyone, and starts it again with nothing but the shared state.
// It returns when the jobs that were running there have gone back to their last checkpoint and run again.
func (c *Cluster) Crash(node string) {
	c.tb.Helper()
	if c.stops[node] == nil {
		c.tb.Fatalf("there is no node %q", node)
	}
	hit := c.jobsOn(node)
	c.stops[node]()
	c.startNode(node)
	for _, before := range hit {
		for ctx := c.ctx(); ; time.Sleep(5 * time.Millisecond) {
			job, err := c.Client.GetJob(ctx, before.GetName())
			c.check("waiting for job "+before.GetName()+" to recover", err)
			if state := job.GetState(); state == finished || state == running && job.GetRestarts() > before.GetRestarts() {
				break
			}
		}
	}
}

// jobsOn returns the running jobs that have actors on a node.
func (c *Cluster) jobsOn(node string) (jobs []*metadv1.Job) {
	c.tb.Helper()
	workers, err := c.Client.ListWorkers(c.ctx())
	c.check("listing the workers", err)
	isThere := func(a *metadv1.Actor) bool {
		return slices.ContainsFunc(workers.GetWorkers(), func(w *metadv1.Worker) bool { return w.GetId() == a.GetWorkerId() && w.GetName() == node })
	}
	list, err := c.Client.ListJobs(c.ctx())
	c.check("listing the jobs", err)
	for _, listed := range list.GetJobs() {
		job, err := c.Client.GetJob(c.ctx(), listed.GetName())
		c.check("reading job "+listed.GetName(), err)
		if job.GetState() == running && slices.ContainsFunc(job.GetFragments(), func(f *metadv1.Fragment) bool { return slices.ContainsFunc(f.GetActors(), isThere) }) {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// Await waits for a job to be in a state, and returns it.
func (c *Cluster) Await(job string, state metadv1.JobState) *metadv1.Job {
	c.tb.Helper()
	found, err := c.Client.WaitJob(c.ctx(), job, state, nil)
	c.check(fmt.Sprintf("waiting for job %s to be %s", job, state), err)
	return found
}

func (c *Cluster) ctx() context.Context {
	ctx, cancel := context.WithTimeout(c.tb.Context(), patience)
	c.tb.Cleanup(cancel)
	return ctx
}

func (c *Cluster) check(doing string, err error) {
	c.tb.Helper()
	if err != nil {
		c.tb.Fatalf("%s: %v", doing, err)
	}
}
