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
	const term = 100_000_000 // ahead of the clock
	c.SetHeader(catalog.Header{ClusterID: "same", Term: term, Revision: 9, NextWorker: 3, Reserved: catalog.IDs{Job: 16, Fragment: 256, Actor: math.MaxUint32 - 10}})

	suspended, err := Revive(c, noon, noon.Add(time.Hour))
	require.NoError(t, err)
	require.Equal(t, []string{"running"}, suspended)
	require.Equal(t, catalog.Header{
		ClusterID: "same", Term: term + 1000 + 36_000, RestoredTerm: term + 1000 + 36_000, Revision: 9 + 1_000_000 + 3_600_000 + 1, NextWorker: 3,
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
	require.EqualValues(t, 1007, revivedTerm(t, 7, noon, time.Unix(0, 0)))
	future := noon.AddDate(100, 0, 0)
	require.EqualValues(t, 4_500_000_000, revivedTerm(t, 7, future, future), "terms are left for later restores")
}

func revivedTerm(t *testing.T, term catalog.Term, taken, now time.Time) catalog.Term {
	c := catalog.New()
	c.SetHeader(catalog.Header{Term: term})
	_, err := Revive(c, taken, now)
	require.NoError(t, err)
	return c.Header().Term
}

func TestALaterRestoreHasALaterTermWhicheverFileItTakes(t *testing.T) {
	day := func(n int) time.Time { return noon.AddDate(0, 0, n) }
	older := revivedTerm(t, 7, day(0), day(2))
	newer := revivedTerm(t, 8, day(1), day(2).Add(time.Second))
	require.Greater(t, newer, older)
	ofTheRestored := revivedTerm(t, newer+1, day(3), day(4))
	require.Greater(t, ofTheRestored, newer+1001)
	require.Greater(t, revivedTerm(t, 7, day(0), day(4).Add(time.Second)), ofTheRestored)
}
