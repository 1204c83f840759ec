package main

import (
	"fmt"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// save takes a savepoint late in an interval, so that it has about as much to write as a checkpoint.
// It returns how long the caller waited.
func (c *counting) save(name string) (took samples) {
	c.awaitCheckpoint()
	time.Sleep(c.interval * 3 / 4)
	took.time(func() {
		must(c.Savepoints.CreateSavepoint(c.ctx, &metadv1.CreateSavepointRequest{Job: "j", Name: name}))
	})
	return took
}

func measureSavepoint(b *bench) {
	for _, fill := range []int64{0, b.keys} {
		c := b.startCounting(timed{Fill: fill}, "")
		var saving, checkpoints samples
		for i := range 3 * b.few {
			c.awaitCheckpoint() // This one has little to write, since it follows the last savepoint.
			saving = append(saving, c.save(fmt.Sprint("s", i))...)
			saved := must(c.Savepoints.GetSavepoint(c.ctx, &metadv1.GetSavepointRequest{Name: fmt.Sprint("s", i)})).GetEpoch()
			for _, checkpoint := range must(c.Load.ListCheckpoints(c.ctx, &metadv1.ListCheckpointsRequest{Job: "j"})).GetCheckpoints() {
				if checkpoint.GetEpoch() < saved {
					checkpoints.add(checkpoint.GetDuration().AsDuration().Seconds())
					break
				}
			}
		}
		c.checkUndisturbed()
		c.close()
		b.report(figure{fmt.Sprintf("savepoint create with a fill of %d keys, against a checkpoint", fill), seconds, saving.median(), checkpoints.median(), within(2)})
	}
}

// measureRollback times each command until the job runs again. Every vnode has changed since the savepoint.
func measureRollback(b *bench) {
	for _, fill := range []int64{0, b.keys} {
		c := b.startCounting(timed{Fill: fill}, "")
		var rolling, restarting samples
		settle := func() {
			c.awaitCheckpoint()
			c.awaitCheckpoint()
			c.takeOutput()
		}
		for i := range 2*b.few - 1 {
			name := fmt.Sprint("s", i)
			c.save(name)
			settle()
			restarting.time(func() { must(c.Jobs.RestartJob(c.ctx, &metadv1.RestartJobRequest{Job: "j"})) })
			settle()
			rolling.time(func() { must(c.Savepoints.RollbackJob(c.ctx, &metadv1.RollbackJobRequest{Job: "j", Savepoint: name})) })
		}
		c.close()
		b.report(figure{fmt.Sprintf("job rollback with a fill of %d keys, against job restart", fill), seconds, rolling.median(), restarting.median(), within(2)})
	}
}
