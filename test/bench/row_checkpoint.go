package main

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
)

// hostCounts returns how many workers each job of the large cluster is on.
func (c *cluster) hostCounts() []int {
	counts := make([]int, c.jobs)
	for i := range counts {
		hosts := map[uint32]bool{}
		for _, f := range must(c.GetJob(c.ctx, fmt.Sprint("j", i))).GetFragments() {
			for _, a := range f.GetActors() {
				hosts[a.GetWorkerId()] = true
			}
		}
		counts[i] = len(hosts)
	}
	return counts
}

// shares counts the pairs of a job and a worker that hosts it: the items of one round.
func (c *cluster) shares() (n int) {
	for _, hosts := range c.hostCounts() {
		n += hosts
	}
	return n
}

// rounds returns a function that waits until an epoch has been committed on all shares, and says when that was.
func (c *cluster) rounds(shares int) (next func() time.Time) {
	const epochs = 1 << 16 // more than a row uses
	commits, ends := new([epochs]atomic.Int64), make(chan time.Time)
	c.fleet.onCommit.Store(new(func(commit compute.Commit) {
		if commits[commit.Epoch%epochs].Add(1) == int64(shares) {
			select {
			case ends <- time.Now():
			default:
			}
		}
	}))
	return func() time.Time {
		select {
		case end := <-ends:
			return end
		case <-time.After(time.Minute):
			panic(failure{errors.Newf("no round has fitted into %v: the machine is too busy", c.round)})
		}
	}
}

func measureCheckpoint(b *bench) {
	c := b.largeCluster(DaemonConfig{CheckpointInterval: idle})
	shares, workers := c.shares(), b.workers
	nextRound := c.rounds(shares)
	c.stopDaemon()
	c.config.CheckpointInterval = b.round
	c.startDaemon()
	nextRound()

	// Ticks count from the start of the term, so a round's time includes the daemon's first step.
	term, stop := c.lastEvent("leader"), c.profile()
	var ours, transactions, bare samples
	for range 2*b.few + 1 {
		written := c.store.written()
		ours.add((nextRound().Sub(term) % b.round).Seconds())
		transactions.add(float64(c.store.written() - written))
	}
	stop()
	nextRound()
	var down, up int
	var writes []Transaction
	for len(writes) == 0 { // A look that is late may begin after its round's write.
		writes = c.store.transactions(func() { down, up = c.fleet.traffic(func() { nextRound() }) })
	}
	c.checkUndisturbed()

	for _, kill := range c.fleet.kill {
		kill()
	}
	c.stopDaemon()
	barrier, commit := Leg{Down: down / workers / 2, Up: up / workers}, Leg{Down: down / workers / 2, OneWay: true}
	exchange := c.startFloor(writes).streams(workers, barrier, commit)
	for range 4*b.few + 1 {
		bare.time(exchange)
	}
	b.report(
		figure{"a checkpoint of every dataflow, against the same bytes and transactions", seconds, ours.median(), bare.median(), within(3)},
		figure{"its transactions, at most", count, transactions.quantile(1), 0, atMost(50)},
		figure{what: "its shares, each one job on one worker", unit: count, ours: float64(shares)},
	)
}
