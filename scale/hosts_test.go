package scale_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	st "github.com/metad/metad/scale/scaletest"
)

// busy returns a cluster in three zones, with jobs j0, j1... of 4 groups of 5 actors.
func busy(t *testing.T, workers, jobs int) *st.Cluster {
	c := st.New(t)
	for i := range workers {
		c.Set(fmt.Sprint("w", i), st.Zone(fmt.Sprint(i%3)))
	}
	for i := range jobs {
		c.Create(fmt.Sprint("j", i), 5, "a > b > c > d")
	}
	return c
}

func loadRange(c *st.Cluster) (least, most int) {
	var loads []int
	for w := range c.Catalog.Workers() {
		loads = append(loads, c.Catalog.Load(w.ID).Actors)
	}
	return slices.Min(loads), slices.Max(loads)
}

func TestAJobStaysTogetherOnALargeBusyCluster(t *testing.T) {
	c := busy(t, 30, 120)
	require.Len(t, c.Job("j0").Hosts(), 20, "idle workers come first")
	least, most := loadRange(c)
	require.LessOrEqual(t, 9*most, 10*least)

	job := func() *catalog.Job { return c.Job("j119") }
	require.Len(t, job().Hosts(), 5)

	c.Set(c.Catalog.Worker(job().Hosts()[0]).Name, st.Drain)
	settle(t, c, "j119", false)
	require.Len(t, job().Hosts(), 5, "after a drain")

	for _, actors := range []catalog.Policy{9, 3} {
		c.Apply(scale.SetPolicy(c.Cluster, job().ID, 0, actors))
		require.Len(t, job().Hosts(), int(actors))
	}
}

func TestAnEmptyWorkerComesBeforeAJobsOwn(t *testing.T) {
	c := busy(t, 30, 120)
	c.Set("new", st.Zone("0"))
	c.Apply(scale.SetPolicy(c.Cluster, c.Job("j119").ID, c.Fragment("j119/a").ID, 3))
	c.Apply(scale.SetPolicy(c.Cluster, c.Job("j119").ID, c.Fragment("j119/a").ID, 5))
	require.Contains(t, c.Counts("j119/a"), "new:1")
}

func TestASmallClusterStaysEven(t *testing.T) {
	c := busy(t, 15, 100)
	least, most := loadRange(c)
	require.LessOrEqual(t, most-least, 1)
}

func TestARebalanceKeepsEachJobTogether(t *testing.T) {
	c := busy(t, 30, 120)
	spread := func() (hosts int) {
		for j := range c.Catalog.Jobs() {
			hosts += len(j.Hosts())
		}
		return hosts
	}
	before := spread()
	for i := range 9 {
		c.Set(fmt.Sprint("new", i), st.Zone(fmt.Sprint(i%3)))
	}
	require.NotEmpty(t, c.Apply(scale.Rebalance(c.Cluster, false)).Changes)
	least, most := loadRange(c)
	require.LessOrEqual(t, 8*most, 10*least)
	require.LessOrEqual(t, spread(), before)
}
