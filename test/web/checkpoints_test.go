package web

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
)

const slowSave = 150 * time.Millisecond

// A slowEngine takes slowSave over every barrier, and does not say what it saved.
type slowEngine struct{ *idleEngine }

func (e slowEngine) Open(context.Context, *compute.Host) (compute.Job, error) { return e, nil }

func (slowEngine) Barrier(context.Context, compute.Barrier) error {
	time.Sleep(slowSave)
	return nil
}

func TestCheckpointsAreListedWithTheirTimeSizeAndSlowestWorker(t *testing.T) {
	t.Parallel()
	c := startMeasured(t)
	awaitLatest := func(check func(*assert.CollectT, *metadv1.Checkpoint)) {
		t.Helper()
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			list, err := c.Client.Load.ListCheckpoints(context.Background(), &metadv1.ListCheckpointsRequest{Job: "wordcount"})
			require.NoError(t, err)
			require.Greater(t, len(list.Checkpoints), 1)
			require.Greater(t, list.Checkpoints[0].Epoch, list.Checkpoints[1].Epoch)
			check(t, list.Checkpoints[0])
		}, patience, tick)
	}
	awaitLatest(func(t *assert.CollectT, latest *metadv1.Checkpoint) {
		require.InDelta(t, 3000, latest.Bytes.GetValue(), 0)
	})
	c.awaitMetric(`metad_job_checkpoint_size_bytes{job_name="wordcount"}`, 3000)

	c.launchOn(slowEngine{&c.engine}, compute.Config{Name: "w4", Parallelism: 4})
	c.await("/v1/status", `"workers":4,`)
	c.post("/v1/reschedule", `{"plan_text": "wordcount/count:[w4:+1]"}`)
	awaitLatest(func(t *assert.CollectT, latest *metadv1.Checkpoint) {
		require.EqualValues(t, 4, latest.SlowestWorkerId)
		require.GreaterOrEqual(t, latest.Duration.AsDuration(), slowSave)
		require.Nil(t, latest.Bytes)
	})
}
