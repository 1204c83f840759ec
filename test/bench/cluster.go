package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
)

const (
	// idle is a checkpoint interval that no row outlasts.
	idle = time.Hour
	// fragments is how many a job of the small or the large cluster has.
	fragments = 4
	poll      = 5 * time.Millisecond
)

var plainText = grpc.WithTransportCredentials(insecure.NewCredentials())

// A cluster is a daemon, its etcd, and light workers.
type cluster struct {
	*bench
	*client.Client
	config DaemonConfig
	daemon *child
	store  *store // nil if the daemon embeds its etcd
	fleet  *fleet
}

// startCluster starts a daemon with no workers. Unless config has a DataDir, etcd is a process of its own.
func (b *bench) startCluster(config DaemonConfig) *cluster {
	c := &cluster{bench: b, config: config}
	if config.DataDir == "" {
		c.store = b.startStore()
		c.config.Etcd = c.store.Endpoints()
	}
	c.config.Listen, c.config.WorkerTimeout, c.config.LeaseTTL = b.claimAddr(), cmp.Or(config.WorkerTimeout, b.grace), b.grace
	c.startDaemon()
	c.Client = must(client.New([]string{c.config.Listen}))
	b.atEnd(func() { _ = c.Close() })
	c.fleet = b.newFleet(c.config.Listen)
	c.status()
	return c
}

func (b *bench) smallCluster() *cluster {
	return b.startCluster(DaemonConfig{CheckpointInterval: idle}).populate(b.parallelism, 1)
}

func (b *bench) largeCluster(config DaemonConfig) *cluster {
	return b.startCluster(config).populate(b.workers, b.jobs)
}

func (c *cluster) populate(workers, jobs int) *cluster {
	c.addWorkers(workers, fragments)
	specs := make([]*metadv1.JobSpec, jobs)
	for i := range specs {
		specs[i] = c.job(fmt.Sprint("j", i))
	}
	c.create(64, specs...)
	return c
}

// job returns a job of the small or the large cluster.
func (c *cluster) job(name string) *metadv1.JobSpec {
	return chain(name, fragments, c.parallelism, 256)
}

func (c *cluster) addWorkers(n, weight int) {
	for i := range n {
		c.fleet.start(i, weight)
	}
	c.awaitWorkers(n)
}

func (c *cluster) awaitWorkers(n int) {
	c.await(poll, func() bool {
		status := c.status()
		return int(status.GetWorkers()) == n && status.GetLostWorkers() == 0
	})
}

// startDaemon starts a new process at the cluster's address.
func (c *cluster) startDaemon() {
	c.daemon = c.spawn()
	call[None](c.daemon, "Daemon.Start", c.config)
}

func (c *cluster) stopDaemon() {
	call[None](c.daemon, "Daemon.Close", None{})
	c.daemon.stop()
}

func (c *cluster) status() *metadv1.Status {
	return must(c.Cluster.GetStatus(c.ctx, &metadv1.GetStatusRequest{}))
}

// chain returns a job whose fragments, f0, f1..., are joined in a row by hash edges.
func chain(name string, fragments, actors int, vnodes uint32) *metadv1.JobSpec {
	spec := &metadv1.JobSpec{Name: name, Parallelism: strconv.Itoa(actors), Vnodes: &vnodes}
	for i := range fragments {
		spec.Fragments = append(spec.Fragments, &metadv1.FragmentSpec{Name: fmt.Sprint("f", i)})
		if i > 0 {
			spec.Edges = append(spec.Edges, &metadv1.EdgeSpec{From: fmt.Sprint("f", i-1), To: fmt.Sprint("f", i)})
		}
	}
	return spec
}

func (c *cluster) create(atOnce int, specs ...*metadv1.JobSpec) {
	var calls errgroup.Group
	calls.SetLimit(atOnce)
	for _, spec := range specs {
		calls.Go(func() error {
			_, err := c.Jobs.CreateJob(c.ctx, &metadv1.CreateJobRequest{Spec: spec})
			return err
		})
	}
	check(calls.Wait())
}

func (c *cluster) drop(job string) { must(c.Jobs.DropJob(c.ctx, &metadv1.DropJobRequest{Job: job})) }

// lastEvent returns the time of the latest event of a kind.
func (c *cluster) lastEvent(kind string) (at time.Time) {
	for event, err := range c.ListEvents(c.ctx, 0, false) {
		if must(event, err).GetKind() == kind {
			at = event.GetTime().AsTime()
		}
	}
	if at.IsZero() {
		check(errors.Newf("there is no %s event", kind))
	}
	return at
}

// checkUndisturbed ends the row if a job has restarted, which would make its figures those of something else.
func (c *cluster) checkUndisturbed() {
	jobs := must(c.ListJobs(c.ctx)).GetJobs()
	if i := slices.IndexFunc(jobs, func(j *metadv1.Job) bool { return j.GetRestarts() > 0 }); i >= 0 {
		check(errors.Newf("job %s restarted: %s", jobs[i].GetName(), jobs[i].GetLastError()))
	}
}

// profile profiles the daemon and the workers until stop, if the command line asks for that.
func (c *cluster) profile() (stop func()) {
	if c.profiles == "" {
		return func() {}
	}
	check(os.MkdirAll(c.profiles, 0o777))
	daemon, workers := filepath.Join(c.profiles, c.name+"-daemon"), filepath.Join(c.profiles, c.name+"-workers")
	var self Process
	call[None](c.daemon, "Process.StartProfile", daemon)
	check(self.StartProfile(workers, nil))
	return func() {
		call[None](c.daemon, "Process.StopProfile", daemon)
		check(self.StopProfile(workers, nil))
	}
}
