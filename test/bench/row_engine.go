package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// nodes are processes of the reference engine.
type nodes []*child

func (c *cluster) addNodes(n int) (all nodes) {
	config := NodeConfig{Daemon: c.config.Listen, Dir: c.folder()}
	for i := range n {
		all = append(all, c.startNode(config, i))
	}
	c.awaitWorkers(n)
	return all
}

// startNode starts a process with an empty cache, and does not wait for it to join.
func (c *cluster) startNode(config NodeConfig, i int) *child {
	config.Name, config.CacheDir = workerName(i), c.folder()
	node := c.spawn()
	node.calls.Go("Node.Run", config, new(None), nil)
	return node
}

// profileNode profiles one node until stop, if the command line asks for that.
func (c *cluster) profileNode(node *child, phase string) (stop func()) {
	if c.profiles == "" {
		return func() {}
	}
	check(os.MkdirAll(c.profiles, 0o777))
	path := filepath.Join(c.profiles, c.name+"-"+phase)
	call[None](node, "Process.StartProfile", path)
	return func() { call[None](node, "Process.StopProfile", path) }
}

// taken returns, in order, when each node's sinks first took a record since the last call.
func (all nodes) taken() (times []int64) {
	for _, node := range all {
		times = append(times, call[[]int64](node, "Node.Taken", None{})...)
	}
	slices.Sort(times)
	return times
}

// pipeline is the job j, which leads a sequence through a count to a sink.
func pipeline(sequence string, counters int) *metadv1.JobSpec {
	return &metadv1.JobSpec{
		Name: "j", Parallelism: "1",
		Fragments: []*metadv1.FragmentSpec{
			{Name: "numbers", Operator: "sequence", Source: true, Config: []byte(sequence)},
			{Name: "count", Operator: "count", Parallelism: strconv.Itoa(counters)},
			{Name: "out", Operator: "sink", Config: []byte(`{"path": "out"}`)},
		},
		Edges: []*metadv1.EdgeSpec{{From: "numbers", To: "count"}, {From: "count", To: "out"}},
	}
}

func measureSplits(b *bench) {
	counts := [2]int{1000, b.splits}
	job := func(splits int) *metadv1.JobSpec {
		return pipeline(fmt.Sprintf(`{"splits": %d, "records": 1}`, splits), 1)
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
