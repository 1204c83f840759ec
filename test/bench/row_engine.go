package main

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// nodes are processes of the reference engine.
type nodes []*child

func (c *cluster) addNodes(n int) (all nodes) {
	dir := c.folder()
	for i := range n {
		node := c.spawn()
		node.calls.Go("Node.Run", NodeConfig{Daemon: c.config.Listen, Name: workerName(i), Dir: dir}, new(None), nil)
		all = append(all, node)
	}
	c.awaitWorkers(n)
	return all
}

// taken returns, in order, the times at which any sink took a record since the last call.
func (all nodes) taken() (times []int64) {
	for _, node := range all {
		times = append(times, call[[]int64](node, "Node.Taken", None{})...)
	}
	slices.Sort(times)
	return times
}

// longestGap returns the longest time without output in a window that opens with do.
func (all nodes) longestGap(window time.Duration, do func()) float64 {
	began := time.Now()
	do()
	time.Sleep(window - time.Since(began))
	last, ended, longest := began.UnixNano(), time.Now().UnixNano(), int64(0)
	for _, at := range all.taken() {
		if at > last && at < ended {
			last, longest = at, max(longest, at-last)
		}
	}
	return time.Duration(max(longest, ended-last)).Seconds()
}

// pipeline is a job that leads a sequence through a count to a sink.
func pipeline(name, sequence string, counters int) *metadv1.JobSpec {
	return &metadv1.JobSpec{
		Name: name, Parallelism: "1",
		Fragments: []*metadv1.FragmentSpec{
			{Name: "numbers", Operator: "sequence", Source: true, Config: []byte(sequence)},
			{Name: "count", Operator: "count", Parallelism: strconv.Itoa(counters)},
			{Name: "out", Operator: "sink", Config: []byte(`{"path": "out"}`)},
		},
		Edges: []*metadv1.EdgeSpec{{From: "numbers", To: "count"}, {From: "count", To: "out"}},
	}
}

func measureGap(b *bench) {
	const interval, window = 100 * time.Millisecond, 400 * time.Millisecond
	c := b.startCluster(DaemonConfig{CheckpointInterval: interval})
	all := c.addNodes(3)
	c.create(1, pipeline("j", `{"rate": 5000, "keys": 10000}`, 8))
	for seen := 0; seen < 2000*b.few; seen += len(all.taken()) { // at the full size, until every key has state
		time.Sleep(poll)
		check(b.ctx.Err())
	}

	var changing, steady, took samples
	scale := func(actors string) {
		took.time(func() {
			must(c.Scale.ScaleJob(b.ctx, &metadv1.ScaleJobRequest{Job: "j", Fragment: "count", Parallelism: actors}))
		})
	}
	for range b.few * b.few {
		steady.add(all.longestGap(window, func() {}))
		changing.add(all.longestGap(window, func() {
			scale("12")
			time.Sleep(window / 3)
			scale("8")
		}))
	}
	c.checkUndisturbed()
	b.report(
		figure{"the longest gap in output from 8 to 12 actors and back, against none", seconds, changing.median(), steady.median(), within(2)},
		figure{what: "one such reschedule, from request to answer", unit: seconds, ours: took.median()},
	)
}

func measureSplits(b *bench) {
	counts := [2]int{1000, b.splits}
	job := func(splits int) *metadv1.JobSpec {
		return pipeline("j", fmt.Sprintf(`{"splits": %d, "records": 1}`, splits), 1)
	}
	var heap [2]float64
	// A peak is one write in flight, which only some collections meet. The short job is over after
	// a handful of them, so it runs many times, or its own peak would go unseen.
	runs := [2]int{b.few * b.few, 1}
	var first [2]samples
	var c *cluster
	var all nodes
	for i, splits := range counts {
		c = b.startCluster(DaemonConfig{CheckpointInterval: 100 * time.Millisecond})
		all = c.addNodes(1)
		heap[i] = c.daemon.peakHeap(func() {
			for run := range runs[i] {
				if run > 0 {
					c.drop("j")
				}
				c.create(1, job(splits))
				must(c.WaitJob(b.ctx, "j", metadv1.JobState_JOB_STATE_FINISHED, nil))
			}
		})
		c.checkUndisturbed()
	}
	for range b.few * b.few {
		for i, splits := range counts {
			c.drop("j")
			all.taken()
			began := time.Now()
			c.create(1, job(splits))
			var times []int64
			b.await(poll, func() bool {
				times = all.taken()
				return len(times) > 0
			})
			first[i].add(time.Unix(0, times[0]).Sub(began).Seconds())
		}
	}
	b.report(
		figure{fmt.Sprintf("time to the first record with %d splits, against %d", counts[1], counts[0]), seconds, first[1].median(), first[0].median(), within(1.5)},
		figure{"the daemon's highest live heap until all are read", bytes, heap[1], heap[0], within(1.5)},
	)
}
