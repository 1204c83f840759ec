package coordinator

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	st "github.com/metad/metad/scale/scaletest"
)

// leadSuspended returns a leader whose first sweep is due. Its jobs are suspended, so they change by a write alone.
func leadSuspended(t *testing.T, jobs int) (*Coordinator, time.Time) {
	cluster := st.New(t)
	cluster.Set("A B", st.Cap(jobs))
	for i := range jobs {
		name := fmt.Sprint("j", i)
		cluster.Create(name, 1, "x")
		cluster.SetState(name, catalog.Suspended)
	}
	header := cluster.Catalog.Header()
	header.Reserved = cluster.Next
	cluster.Catalog.SetHeader(header)
	now := time.Unix(1e9, 0)
	c := New(Config{ClusterID: "c", CheckpointInterval: time.Second, CheckpointTimeout: time.Hour, WorkerTimeout: time.Hour}, cluster.Catalog, now)
	c.Step(now)
	c.Step(now, Stored{})
	return c, now.Add(joinQuiet)
}

func TestASweepTakesManyShortSteps(t *testing.T) {
	c, now := leadSuspended(t, 3*sweepPace)
	for _, left := range []int{2 * sweepPace, sweepPace, 0} {
		wake := c.Step(now).Wake
		require.Len(t, c.settler.pending, left)
		require.Equal(t, left > 0, wake.Equal(now))
	}
}

func TestARescheduleUnderCapsStartsNoSweep(t *testing.T) {
	c, now := leadSuspended(t, 2*sweepPace)
	c.Step(now)
	require.True(t, c.Step(now).Wake.After(now), "the first sweep is over")
	c.Step(now, Requested{1, &metadv1.RescheduleRequest{PlanText: "j0/x:[A:-1,B:+1]"}})
	require.Empty(t, c.settler.pending)
	require.Zero(t, c.settler.sweepAt)
	require.NoError(t, c.Step(now, Stored{}).Answers[0].Err)
}
