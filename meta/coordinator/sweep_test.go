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
	cluster.Set("A B", st.Cap(jobs), func(w *catalog.Worker) { w.Nonce = 1 })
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
	// A change to a suspended job waits for a worker's review, unless the workers are here and give none.
	for w := range cluster.Catalog.Workers() {
		c.Step(now, Attached{SessionID(w.ID), &metadv1.Hello{
			ProtocolVersion: 1, Name: w.Name, Parallelism: uint32(w.Parallelism), MaxActors: uint32(w.MaxActors), ProcessNonce: w.Nonce,
		}})
	}
	return c, now.Add(time.Second)
}

// stepsToRest counts the steps until the leader no longer asks for another at once.
func stepsToRest(c *Coordinator, now time.Time, events ...Event) int {
	steps := 1
	for wake := c.Step(now, events...).Wake; !wake.After(now); wake = c.Step(now).Wake {
		steps++
	}
	return steps
}

func TestASweepTakesManyShortSteps(t *testing.T) {
	c, now := leadSuspended(t, 96)
	require.Equal(t, 3, stepsToRest(c, now), "32 jobs in each")
}

func TestARescheduleUnderCapsStartsNoSweep(t *testing.T) {
	c, now := leadSuspended(t, 96)
	stepsToRest(c, now)
	require.Equal(t, 1, stepsToRest(c, now, Requested{Caller: 1, Request: &metadv1.RescheduleRequest{PlanText: "j0/x:[A:-1,B:+1]"}}))
	require.NoError(t, c.Step(now, Stored{}).Answers[0].Err)
	require.Equal(t, 1, stepsToRest(c, now.Add(time.Minute)))
}
