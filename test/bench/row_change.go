package main

import (
	"fmt"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

type plan = map[uint32]*metadv1.WorkerDeltas

func (c *cluster) reschedule(p plan) {
	must(c.Scale.Reschedule(c.ctx, &metadv1.RescheduleRequest{Plan: p}))
}

// growth adds actors to each fragment of a job, or removes them, on the worker of its nth actor.
func growth(job *metadv1.Job, n int, actors int32) plan {
	p := plan{}
	for _, f := range job.GetFragments() {
		p[f.GetId()] = &metadv1.WorkerDeltas{Deltas: map[uint32]int32{f.GetActors()[n].GetWorkerId(): actors}}
	}
	return p
}

// seesaw returns a function that adds an actor to each fragment of the nth job, and next time removes it.
func (c *cluster) seesaw(n int) func() {
	job, actors := must(c.GetJob(c.ctx, fmt.Sprint("j", n))), int32(-1)
	return func() {
		actors = -actors
		c.reschedule(growth(job, 0, actors))
	}
}

func measureReschedule(b *bench) {
	c := b.smallCluster()
	reschedule := c.seesaw(0)
	reschedule() // The first also stores the custom policy.
	writes := c.store.transactions(reschedule)
	// The floor gets one transaction, however many ours takes: the last, which has the layouts.
	exchange := c.startFloor(writes[len(writes)-1:]).streams(b.parallelism, Leg{}, Leg{}, Leg{})

	defer c.profile()()
	var ours, floor samples
	for range b.many {
		ours.time(reschedule)
		floor.time(exchange)
	}
	c.checkUndisturbed()
	b.report(
		figure{"a reschedule of four fragments on the small cluster, against the floor", seconds, ours.median(), floor.median(), within(2)},
		figure{"its transactions", count, float64(len(writes)), 0, atMost(1)},
	)
}

func measureLargeReschedule(b *bench) {
	// The small cluster goes first, so that the large one's heartbeats and heap do not slow it.
	var small, large, widest samples
	reschedule := b.smallCluster().seesaw(0)
	for range b.many {
		small.time(reschedule)
	}
	c := b.largeCluster(DaemonConfig{CheckpointInterval: idle})
	stop := c.profile()
	for i := range b.many {
		if i%2 == 0 {
			reschedule = c.seesaw(i * b.jobs / b.many)
		}
		large.time(reschedule)
	}
	stop()
	hosts := c.hostCounts()
	reschedule = c.seesaw(slices.Index(hosts, slices.Max(hosts)))
	for range b.many {
		widest.time(reschedule)
	}
	c.checkUndisturbed()
	b.report(
		figure{"the same reschedule on the large cluster, against the small", seconds, large.median(), small.median(), within(1.5)},
		figure{fmt.Sprintf("that of its widest job, on %d workers", slices.Max(hosts)), seconds, widest.median(), small.median(), target{}},
	)
}

func measureDeploy(b *bench) {
	const workers, fragments = 10, 10
	c, spec := b.startCluster(DaemonConfig{CheckpointInterval: idle}), chain("j", fragments, b.wide, 1024)
	c.addWorkers(workers, b.wide/workers)
	deploy := func() { c.create(1, spec) }
	oneByOne := c.startFloor(c.store.transactions(deploy)).servers(workers, fragments*b.wide)

	defer c.profile()()
	var ours, unary samples
	for range 4*b.few + 1 {
		c.drop("j")
		ours.time(deploy)
		unary.time(oneByOne)
	}
	b.report(figure{
		fmt.Sprintf("deploying %d actors on %d workers, against a call for each", fragments*b.wide, workers),
		seconds, ours.median(), unary.median(), faster(15),
	})
}

func measureJoin(b *bench) {
	const workers = 20
	c, widths := b.startCluster(DaemonConfig{CheckpointInterval: idle}), [2]int{b.wide * 2 / 5, b.wide * 4}
	c.addWorkers(workers, widths[1]/workers)
	c.fleet.routes.Store(true)
	allocatedByAll := func() float64 { return allocated() + call[float64](c.daemon, "Process.Allocated", None{}) }

	defer c.profile()()
	var took, memory [2]samples
	for range 4*b.few + 1 {
		for i, actors := range widths {
			before := allocatedByAll()
			took[i].time(func() { c.create(1, chain("j", 2, actors, 4096)) })
			memory[i].add(allocatedByAll() - before)
			c.drop("j")
		}
	}
	sent, _ := c.fleet.traffic(func() { c.create(1, chain("j", 2, widths[1], 4096)) })
	b.report(
		figure{fmt.Sprintf("deploying two joined fragments of %d actors, against %d", widths[1], widths[0]), seconds, took[1].median(), took[0].median(), within(12)},
		figure{"memory that the daemon and the workers allocate for it", bytes, memory[1].median(), memory[0].median(), within(12)},
		figure{"bytes sent, for each actor and worker", bytes, float64(sent) / float64(2*widths[1]*workers), 0, atMost(32)},
	)
}
