package backup

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale/scaletest"
)

func TestReviveJumpsEveryCounterAndStopsEverything(t *testing.T) {
	cluster := scaletest.New(t, "A", "B")
	for _, name := range []string{"running", "finished"} {
		cluster.Create(name, catalog.Adaptive, "a")
		cluster.Catalog.Checkpoint(cluster.Job(name).ID, 7_000_000_042, noon)
	}
	cluster.SetState("finished", catalog.Finished)
	cluster.Set("A", scaletest.Leave, scaletest.Cordon)
	c, run := cluster.Catalog, cluster.Job("running").Run
	c.SetHeader(catalog.Header{ClusterID: "same", Term: 7, Revision: 9, NextWorker: 3, Reserved: catalog.IDs{Job: 16, Fragment: 256, Actor: math.MaxUint32 - 10}})

	suspended, err := Revive(c, noon, noon.Add(time.Hour))
	require.NoError(t, err)
	require.Equal(t, []string{"running"}, suspended)
	require.Equal(t, catalog.Header{
		ClusterID: "same", Term: 7 + 1000 + 36_000, Revision: 9 + 1_000_000 + 3_600_000 + 1, NextWorker: 3,
		Reserved: catalog.IDs{Job: 16 + 103_600, Fragment: 256 + 103_600, Actor: math.MaxUint32 - 5},
	}, c.Header())
	j, w := c.JobNamed("running"), c.WorkerNamed("A")
	require.Equal(t, catalog.Suspended, j.State)
	require.Equal(t, run+4_600_000, j.Run)
	require.Equal(t, c.Header().Revision, j.Revision, "a plan made before the restore is stale")
	require.Equal(t, []catalog.Epoch{7_000_000_042}, j.Keep)
	require.Equal(t, catalog.Finished, c.JobNamed("finished").State)
	require.True(t, w.Lost && w.Cordoned && !w.Leaving)
}

func TestReviveWithAWrongClock(t *testing.T) {
	c := catalog.New()
	_, err := Revive(c, time.Unix(0, 0), noon)
	require.ErrorContains(t, err, "leaves no terms")
	_, err = Revive(c, noon.Add(time.Hour), noon)
	require.NoError(t, err)
	require.EqualValues(t, termMargin, c.Header().Term)
}
