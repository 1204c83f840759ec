package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

const (
	reschedulePause, readPause = 500 * time.Millisecond, 10 * time.Millisecond
	// soakLooks is how often the heap and the store's size are sampled.
	soakLooks = 60
	// flat is the growth, from the second quarter of a soak to the last, that still counts as none.
	flat = 1.1
)

// measureSoak runs the daemon as it comes: with its embedded etcd, and the default intervals.
func measureSoak(b *bench) {
	c := b.startCluster(DaemonConfig{DataDir: b.folder()})
	var lost atomic.Int64
	go func() {
		for event := range c.ListEvents(b.ctx, 0, true) {
			if event.GetKind() == "worker_lost" {
				lost.Add(1)
			}
		}
	}()
	c.populate(b.workers, b.jobs)
	defer c.profile()()

	var reschedules, reads, heap, store samples
	load, ctx := errgroup.WithContext(b.ctx)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	load.Go(func() error { return repeat(ctx, reschedulePause, c.randomReschedules(&reschedules)) })
	load.Go(func() error { return repeat(ctx, readPause, c.randomReads(&reads)) })
	for look := time.Tick(b.soak / soakLooks); len(heap) < soakLooks && ctx.Err() == nil; <-look {
		heap.add(c.daemon.liveHeap())
		store.add(float64(c.status().GetStoreBytes()))
	}
	stop()
	check(load.Wait())

	restarts := 0.0
	for _, j := range must(c.ListJobs(b.ctx)).GetJobs() {
		restarts += float64(j.GetRestarts())
	}
	const quarter = soakLooks / 4
	b.report(
		figure{fmt.Sprintf("workers lost and jobs restarted in %v", b.soak), count, float64(lost.Load()) + restarts, 0, atMost(0)},
		// A look that meets a round also counts the messages and the write in flight. A leak raises the lowest too.
		figure{"the lowest live heap, etcd's included: the last quarter, against the second", bytes, slices.Min(heap[3*quarter:]), slices.Min(heap[quarter : 2*quarter]), within(flat)},
		figure{"the highest, likewise", bytes, slices.Max(heap[3*quarter:]), slices.Max(heap[quarter : 2*quarter]), target{}},
		figure{"the store's file, likewise", bytes, store[3*quarter:].median(), store[quarter : 2*quarter].median(), within(flat)},
		figure{what: fmt.Sprintf("median of %d reschedules", len(reschedules)), unit: seconds, ours: reschedules.median()},
		figure{what: "their p99", unit: seconds, ours: reschedules.quantile(0.99)},
		figure{what: fmt.Sprintf("median of %d mapping reads", len(reads)), unit: seconds, ours: reads.median()},
		figure{what: "their p99", unit: seconds, ours: reads.quantile(0.99)},
	)
}

// repeat calls do until ctx ends. Its pauses are random, so that calls do not fall in step with checkpoints.
func repeat(ctx context.Context, meanPause time.Duration, do func() error) error {
	for {
		if err := do(); err != nil {
			return err
		}
		select {
		case <-time.After(rand.N(2 * meanPause)):
		case <-ctx.Done():
			return nil
		}
	}
}

// randomReschedules adds an actor to each fragment of a random job, or removes one if it has grown.
func (c *cluster) randomReschedules(took *samples) func() error {
	return func() error {
		job, err := c.GetJob(c.ctx, fmt.Sprint("j", rand.N(c.jobs)))
		if err != nil {
			return err
		}
		actors := int32(1)
		if int(job.GetActorCount()) > fragments*c.parallelism {
			actors = -1
		}
		request := &metadv1.RescheduleRequest{Plan: growth(job, rand.N(c.parallelism), actors)}
		took.time(func() { _, err = c.Scale.Reschedule(c.ctx, request) })
		return err
	}
}

func (c *cluster) randomReads(took *samples) func() error {
	return func() (err error) {
		request := &metadv1.GetMappingRequest{Fragment: fmt.Sprintf("j%d/f%d", rand.N(c.jobs), rand.N(fragments))}
		took.time(func() { _, err = c.Scale.GetMapping(c.ctx, request) })
		return err
	}
}
