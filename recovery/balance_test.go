package recovery_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/recovery"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/scale/scaletest"
)

func TestAWorkerThatReturnsGetsSplitsThatAreFarApart(t *testing.T) {
	for _, slots := range []int{1, 2, 4} {
		c := scaletest.New(t)
		c.Set("A B C D", scaletest.Weight(slots))
		c.Create("j", catalog.Adaptive, "src")
		c.Feed("j/src", scaletest.Splits(120)...)
		c.Set("D", scaletest.Lose)
		c.Apply(recovery.Plan(c.Cluster, []catalog.JobID{c.Job("j").ID}))
		c.Set("D", scaletest.Restore)
		c.Apply(scale.Settle(c.Cluster, c.Job("j").ID, true))
		f := c.Fragment("j/src")
		for run := range slices.Chunk(f.Source.Splits, 20) {
			back := 0
			for _, s := range run {
				if a, _ := f.Layout.Actor(s.Actor); a.Worker == c.Catalog.WorkerNamed("D").ID {
					back++
				}
			}
			require.InDelta(t, 5, back, 2, "of the 20 from %s, with %d slots", run[0].ID, slots)
		}
	}
}

func TestARecoveryDoesNotEvenTheCountsOfAJobThatIsBalancedByLoad(t *testing.T) {
	c := scaletest.New(t, "A B C")
	spec := scaletest.Spec("j", catalog.Adaptive, "x")
	spec.Balance = catalog.BalanceLoad
	c.Apply(scale.Create(c.Cluster, spec))
	f := c.Fragment("j/x")
	lone, other := f.Layout.Actors()[0], f.Layout.Actors()[1]
	allButFirst := slices.Collect(lone.VNodes.Ranges())
	allButFirst[0].First++
	c.Apply(scale.Move(c.Cluster, []scale.Transfer{{Fragment: f.ID, VNodes: allButFirst, Worker: other.Worker, Actor: other.ID}}))

	c.Set("C", scaletest.Lose)
	c.Apply(recovery.Plan(c.Cluster, []catalog.JobID{c.Job("j").ID}))
	after, _ := c.Fragment("j/x").Layout.Actor(lone.ID)
	require.Equal(t, 1, after.VNodes.Len())
}
