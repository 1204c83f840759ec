package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// A counting cluster runs the job j, which counts the records of a timed source on three nodes.
type counting struct {
	*cluster
	node  NodeConfig
	nodes nodes
	// mover has 4 of the count's 12 actors, and neither the source nor the sink.
	mover int
	// peak is the most memory that any node's process has had.
	peak float64
}

// startCounting returns once the fill has been counted, and the steady stream is on time.
func (b *bench) startCounting(source timed, stateURL string) *counting {
	// The rows name the actors that they move, so metad must not even them out when a node joins.
	c := &counting{cluster: b.startCluster(DaemonConfig{CheckpointInterval: b.interval, NoAutoScale: true})}
	source.Began = time.Now().UnixNano()
	c.node = NodeConfig{Daemon: c.config.Listen, Dir: b.folder(), StateURL: stateURL, Timed: &source}
	for i := range 3 {
		c.nodes = append(c.nodes, c.startNode(c.node, i))
	}
	c.awaitWorkers(3)
	spec := pipeline(string(must(json.Marshal(source))), 12)
	spec.Fragments[0].Operator = "timed"
	c.create(1, spec)
	c.mover = c.nodeWithOnlyCounts()
	defer c.profileNode(c.nodes[c.mover], "fill")()
	c.await(b.interval/4, func() bool {
		c.takeOutput()
		arrived := c.arrivals()
		return arrived.Records > 0 && arrived.Worst < time.Second
	})
	for range b.few { // the store's compactions trail the fill
		c.awaitCheckpoint()
	}
	return c
}

func (c *counting) nodeWithOnlyCounts() int {
	fragments := must(c.GetJob(c.ctx, "j")).GetFragments()
	for _, w := range must(c.ListWorkers(c.ctx)).GetWorkers() {
		if !slices.ContainsFunc(fragments, func(f *metadv1.Fragment) bool {
			return f.GetName() != "count" && f.GetActors()[0].GetWorkerId() == w.GetId()
		}) {
			return slices.Index([]string{workerName(0), workerName(1), workerName(2)}, w.GetName())
		}
	}
	panic(failure{errors.New("every node has the source or the sink")})
}

func (c *counting) awaitCheckpoint() {
	epoch := func() uint64 { return must(c.GetJob(c.ctx, "j")).GetCommittedEpoch() }
	before := epoch()
	c.await(c.interval/20, func() bool { return epoch() > before })
}

// takeOutput deletes what the sink has published, and reports whether there was any.
func (c *counting) takeOutput() bool {
	files := must(filepath.Glob(filepath.Join(c.node.Dir, "out", "*.out")))
	for _, file := range files {
		check(os.Remove(file))
	}
	return len(files) > 0
}

func (c *counting) arrivals() (all Arrivals) {
	for _, node := range c.nodes {
		arrived := call[Arrivals](node, "Node.Arrivals", None{})
		all = Arrivals{Records: all.Records + arrived.Records, Worst: max(all.Worst, arrived.Worst)}
	}
	return all
}

// worstLateness measures from the start of do until the checkpoint after it has committed. That
// checkpoint waits for every record that the change has held up.
func (c *counting) worstLateness(do func()) float64 {
	c.arrivals()
	do()
	c.awaitCheckpoint()
	var arrived Arrivals
	c.await(poll, func() bool { // After a restart, that checkpoint may come before any new record.
		arrived = c.arrivals()
		return arrived.Records > 0
	})
	return arrived.Worst.Seconds()
}

func (c *counting) reschedule(plan string) {
	must(c.Scale.Reschedule(c.ctx, &metadv1.RescheduleRequest{PlanText: plan}))
}

// replaceNode gives a worker that has no actors a new process, with an empty cache.
func (c *counting) replaceNode(i int) {
	incarnation := func() uint64 {
		workers := must(c.ListWorkers(c.ctx)).GetWorkers()
		return workers[slices.IndexFunc(workers, func(w *metadv1.Worker) bool { return w.GetName() == workerName(i) })].GetIncarnation()
	}
	before := incarnation()
	c.notePeak()
	c.nodes[i].stop()
	c.nodes[i] = c.startNode(c.node, i)
	c.await(poll, func() bool { return incarnation() > before })
}

func (c *counting) notePeak() {
	for _, node := range c.nodes {
		c.peak = max(c.peak, call[float64](node, "Process.PeakMemory", None{}))
	}
}

// moveLateness empties one worker and fills it again, several times, and returns the median of the
// worst lateness. The worker comes back with nothing, so its third of the state really travels.
func (c *counting) moveLateness() float64 {
	var worst samples
	for range c.few {
		emptying := c.worstLateness(func() { c.reschedule(fmt.Sprintf("j/count:[%s:-4]", workerName(c.mover))) })
		c.replaceNode(c.mover)
		filling := c.worstLateness(func() { c.reschedule(fmt.Sprintf("j/count:[%s:+4]", workerName(c.mover))) })
		worst.add(max(emptying, filling))
	}
	c.checkUndisturbed()
	c.notePeak()
	return worst.median()
}

// close ends the cluster's processes before the row does, so that they take no time from the next cluster's.
func (c *counting) close() {
	for _, node := range c.nodes {
		node.stop()
	}
	c.stopDaemon()
}

func measureLateness(b *bench) {
	empty := b.startCounting(timed{}, "")
	baseline := empty.moveLateness()
	empty.close()

	c := b.startCounting(timed{Fill: b.keys}, "")
	stop := c.profileNode(c.nodes[(c.mover+1)%3], "moves")
	moving := c.moveLateness()
	var steady, restarting samples
	for range b.few {
		steady.add(c.worstLateness(c.awaitCheckpoint))
		restarting.add(c.worstLateness(func() { must(c.Jobs.RestartJob(c.ctx, &metadv1.RestartJobRequest{Job: "j"})) }))
	}
	stop()
	b.report(
		figure{fmt.Sprintf("worst lateness across a move with %d keys, against no fill", b.keys), seconds, moving, baseline, within(5)},
		figure{what: "the same with no move", unit: seconds, ours: steady.median()},
		figure{what: "the same across job restart", unit: seconds, ours: restarting.median()},
	)
}

func measureGrowth(b *bench) {
	keys := [2]int64{b.keys * 2 / 5, b.keys * 4}
	var late, peak [2]float64
	for i, fill := range keys {
		c := b.startCounting(timed{Fill: fill}, "")
		late[i] = c.moveLateness()
		peak[i] = c.peak
		c.close()
	}
	b.report(
		figure{fmt.Sprintf("worst lateness across a move with %d keys, against %d", keys[1], keys[0]), seconds, late[1], late[0], within(1.5)},
		figure{"a node's peak memory, the fill included", bytes, peak[1], peak[0], within(1.5)},
	)
}
