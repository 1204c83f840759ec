package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/test/internal/harness"
)

// startReleased starts a daemon and three nodes of the first release, set up as startCluster and addNodes do.
func (b *bench) startReleased(interval time.Duration) *cluster {
	binary, dir := must(harness.BuildReleased()), b.folder()
	start := func(args ...string) {
		cmd := exec.CommandContext(b.ctx, binary, args...)
		check(cmd.Start())
		b.atEnd(func() { _ = cmd.Wait() }) // the row's context has killed it by then
	}
	addr := b.claimAddr()

	c := &cluster{bench: b, store: b.startStore()}
	serve := []string{"serve", "--listen=" + addr, "--http=" + freePort, "--etcd=" + strings.Join(c.store.Endpoints(), ","), "--checkpoint-interval=" + interval.String()}
	if b.grace > 0 {
		serve = append(serve, "--worker-timeout="+b.grace.String(), "--lease-ttl="+b.grace.String())
	}
	start(serve...)
	for i := range 3 {
		start("compute", "--addr="+addr, "--name="+workerName(i), "--parallelism=4", "--state-dir="+filepath.Join(dir, "state"), "--files-root="+dir)
	}
	c.Client = must(client.New([]string{addr}))
	b.atEnd(func() { _ = c.Close() })
	c.await(poll, func() bool {
		status, _ := c.Cluster.GetStatus(c.ctx, &metadv1.GetStatusRequest{}) // it fails until the daemon listens
		return status.GetWorkers() == 3
	})
	return c
}

// measureRelease takes its samples from this tree and from the first release in turn.
func measureRelease(b *bench) {
	ours := b.startCluster(DaemonConfig{CheckpointInterval: b.interval})
	ours.addNodes(3)
	both := [2]*cluster{ours, b.startReleased(b.interval)}

	var reschedules, counts [2]samples
	for _, c := range both {
		c.create(1, pipeline(`{"rate": 0.001}`, 12))
	}
	for n := range b.many {
		for i, c := range both {
			plan := fmt.Sprintf("j/count:[%s:%+d]", workerName(0), []int{-4, +4}[n%2])
			reschedules[i].time(func() { must(c.Scale.Reschedule(c.ctx, &metadv1.RescheduleRequest{PlanText: plan})) })
		}
	}
	records := b.keys
	for range b.few {
		for i, c := range both {
			c.drop("j")
			counts[i].time(func() {
				c.create(1, pipeline(fmt.Sprintf(`{"records": %d, "keys": 10000}`, records), 12))
				must(c.WaitJob(b.ctx, "j", metadv1.JobState_JOB_STATE_FINISHED, nil))
			})
			c.checkUndisturbed()
		}
	}
	perSecond := func(s samples) float64 { return float64(int64(float64(records) / s.median())) }
	b.report(
		figure{"a reschedule with no state, against the first release", seconds, reschedules[0].median(), reschedules[1].median(), within(1.1)},
		figure{"records a second of an unthrottled count over 10,000 keys, against the same", count, perSecond(counts[0]), perSecond(counts[1]), atLeast(0.8)},
	)
}
