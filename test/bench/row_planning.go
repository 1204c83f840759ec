package main

import (
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
)

// A gapMeter finds the longest time between two checkpoints.
type gapMeter struct {
	mu      sync.Mutex
	epoch   compute.Epoch
	last    time.Time
	longest time.Duration
}

func (g *gapMeter) commit(c compute.Commit) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if c.Epoch > g.epoch {
		g.epoch, g.last, g.longest = c.Epoch, time.Now(), max(g.longest, time.Since(g.last))
	}
}

// take returns the longest gap that has ended since the last call, or the one that is still open.
func (g *gapMeter) take() float64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	longest := max(g.longest, time.Since(g.last))
	g.longest = 0
	return longest.Seconds()
}

func measurePlanning(b *bench) {
	const interval = 100 * time.Millisecond
	c, gaps := b.largeCluster(DaemonConfig{CheckpointInterval: idle}), &gapMeter{last: time.Now()}
	probe := c.job("probe")
	probe.CheckpointInterval = durationpb.New(interval)
	c.create(1, probe)
	c.fleet.onCommit.Store(new(gaps.commit))

	var planning, plain, took samples
	for range 2*b.few + 1 {
		time.Sleep(2 * interval)
		gaps.take()
		began := time.Now()
		took.time(func() { must(c.Scale.Rebalance(b.ctx, &metadv1.RebalanceRequest{DryRun: true})) })
		time.Sleep(interval)
		planning.add(gaps.take())
		time.Sleep(time.Since(began))
		plain.add(gaps.take())
	}
	c.checkUndisturbed()
	b.report(
		figure{"the longest wait for a checkpoint while a rebalance is planned, against none", seconds, planning.median(), plain.median(), within(1.5)},
		figure{what: "planning that rebalance of the whole cluster", unit: seconds, ours: took.median()},
	)
}
