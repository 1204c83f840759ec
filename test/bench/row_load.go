package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/google/pprof/profile"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/workerslot"
)

// unreported is a load interval that no row outlasts.
const unreported = 1000 * time.Hour

// A measuredJob is a lightJob that gives every figure that an actor with state can have.
type measuredJob struct{ lightJob }

func (measuredJob) SavedBytes() uint64 { return 1 << 20 }

func (measuredJob) Load(_ compute.Fragment, a workerslot.Actor) compute.ActorLoad {
	spell, records := time.Millisecond, uint64(12345)
	return compute.ActorLoad{
		Busy: &spell, Blocked: &spell, RecordsIn: &records, RecordsOut: &records,
		VNodeLoads: slices.Repeat([]float32{4115}, a.VNodes.Len()), VNodeStateBytes: slices.Repeat([]uint64{1 << 20}, a.VNodes.Len()),
	}
}

func measureLoad(b *bench) {
	c := b.startCluster(DaemonConfig{CheckpointInterval: idle, LoadInterval: unreported})
	c.fleet.measures.Store(true)
	c.populate(b.workers, b.jobs)
	shares := c.shares()
	// Each measurement has a new daemon, so that none inherits another's heap.
	restart := func(checkpointInterval, loadInterval time.Duration) {
		c.config.CheckpointInterval, c.config.LoadInterval = checkpointInterval, loadInterval
		c.changeLeader(shares, false)
		if loadInterval != unreported {
			c.await(b.loadInterval/4, c.allReport)
		}
	}

	restart(idle, unreported)
	plainReschedule := c.timeReschedules()
	restart(idle, b.loadInterval)
	reschedule := c.timeReschedules()
	restart(b.round, unreported)
	plainCheckpoint := c.timeRounds(shares)
	restart(b.round, b.loadInterval)
	stop := c.profile()
	checkpoint := c.timeRounds(shares)
	stop()
	heap := c.daemon.liveHeap() / float64(c.status().GetActors())
	c.checkUndisturbed()
	b.report(
		figure{"the daemon's live heap for each actor, while all report", bytes, heap, 0, atMost(200)},
		figure{"a reschedule meanwhile, against one without reports", seconds, reschedule, plainReschedule, within(1.2)},
		figure{"a checkpoint of every dataflow, against one without reports", seconds, checkpoint, plainCheckpoint, within(1.2)},
	)
}

func (c *cluster) allReport() bool {
	for _, w := range must(c.GetClusterLoad(c.ctx)).GetWorkers() {
		if w.GetReportingActors() < w.GetActors() {
			return false
		}
	}
	return true
}

// timeReschedules returns the median time to add an actor to each fragment of a job, or to remove it again.
func (c *cluster) timeReschedules() float64 {
	var took samples
	for i := range c.many / 2 {
		reschedule := c.seesaw(i * c.jobs / (c.many / 2))
		took.time(reschedule)
		took.time(reschedule)
	}
	return took.median()
}

// timeRounds returns the median time from a tick until the last engine has had its Commit.
func (c *cluster) timeRounds(shares int) float64 {
	nextRound, term := c.rounds(shares), c.lastEvent("leader")
	defer c.fleet.onCommit.Store(nil)
	var took samples
	for range 2*c.few + 1 {
		took.add((nextRound().Sub(term) % c.round).Seconds())
	}
	return took.median()
}

// measuring matches the stacks in which a node of the reference engine measures load, hashes a sample's key, or reports.
var measuring = regexp.MustCompile(`/compute/engine\.\(\*meter\)\.|/vnode\.\S+ \S+\(\*actor\)\.|/compute\.\(\*reporter\)\.`)

// measureMeasuring reads the cost from a CPU profile, since two timed runs differ by more than the target.
func measureMeasuring(b *bench) {
	c := b.startCluster(DaemonConfig{CheckpointInterval: time.Second, LoadInterval: b.loadInterval})
	node := c.addNodes(1)[0]
	spec := pipeline(`{"keys": 10000}`, 2)
	spec.Fragments[2].Operator, spec.Fragments[2].Config = "pass", nil // a sink's writes would hide the cost
	c.create(1, spec)

	path := filepath.Join(cmp.Or(b.profiles, b.dir), b.name+"-node")
	check(os.MkdirAll(filepath.Dir(path), 0o777))
	call[None](node, "Process.StartProfile", path)
	time.Sleep(3 * b.loadInterval)
	var rate, records float64
	b.await(b.loadInterval, func() bool {
		rate = must(c.GetClusterLoad(b.ctx)).GetJobs()[0].GetRecordsPerSecond().GetValue()
		records += rate * b.loadInterval.Seconds()
		return records > 500_000 // so that the profile has samples, however busy the machine
	})
	call[None](node, "Process.StopProfile", path)
	c.checkUndisturbed()

	var all, measured time.Duration
	for _, sample := range must(profile.ParseData(must(os.ReadFile(path + ".cpu")))).Sample {
		spent := time.Duration(sample.Value[1])
		if all += spent; measuring.MatchString(stackOf(sample)) {
			measured += spent
		}
	}
	if measured == 0 && all > 20*time.Second {
		check(errors.Newf("no function in the profile matches %s: have they been renamed?", measuring))
	}
	b.report(figure{
		fmt.Sprintf("the engine's CPU time at %.0f records a second, against that outside measuring", rate),
		seconds, all.Seconds(), (all - measured).Seconds(), within(1.03),
	})
}

// stackOf returns the names of a sample's functions, each followed by its caller's.
func stackOf(sample *profile.Sample) string {
	var names []string
	for _, location := range sample.Location {
		for _, line := range location.Line {
			names = append(names, line.Function.Name)
		}
	}
	return strings.Join(names, " ")
}
