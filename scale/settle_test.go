package scale_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	st "github.com/metad/metad/scale/scaletest"
)

// settle applies a step that need not wait, and checks that the next is empty.
func settle(t *testing.T, c *st.Cluster, job string, autoScale bool) scale.Plan {
	t.Helper()
	plan := c.Apply(scale.Settle(c.Cluster, c.Job(job).ID, autoScale))
	require.Empty(t, c.Apply(scale.Settle(c.Cluster, c.Job(job).ID, autoScale)).Jobs)
	return plan
}

func TestDrainMovesEveryPolicy(t *testing.T) {
	for _, drain := range []st.Edit{st.Drain, st.Leave} {
		c := st.New(t, "A B C")
		spec := st.Spec("j", catalog.Adaptive, "one > adaptive > fixed > custom")
		spec.Fragments[2].Policy = 6
		c.Apply(scale.Create(c.Cluster, spec))
		c.Apply(c.Reschedule("j/custom:[B:+3]", false))
		require.Equal(t, "A:1", c.Counts("j/one"))

		c.Set("A", drain)
		require.Empty(t, settle(t, c, "j", false).Notes)
		require.Equal(t, "B:2 C:2", c.Counts("j/adaptive"))
		require.Equal(t, "B:3 C:3", c.Counts("j/fixed"))
		require.Equal(t, "B:5 C:4", c.Counts("j/custom"))
		require.Equal(t, "C:1", c.Counts("j/one"))
	}
}

func TestDrainWithoutAutoScaleKeepsAnAdaptiveSize(t *testing.T) {
	c := st.New(t, "A")
	c.Create("j", catalog.Adaptive, "x")
	c.Set("B C")
	c.Set("A", st.Drain)
	settle(t, c, "j", false)
	require.Equal(t, "B:1 C:1", c.Counts("j/x"))
}

func TestADrainThatMustWaitSaysWhy(t *testing.T) {
	for says, edit := range map[string]st.Edit{
		"there is no other worker":                           st.Cordon,
		"no schedulable worker matches the placement zone=a": st.Zone("b"),
		"max_actors leaves no room":                          st.Cap(1),
	} {
		for _, policy := range []catalog.Policy{catalog.Adaptive, 2} {
			c := st.New(t)
			c.Set("A", st.Zone("a"))
			spec := st.Spec("j", policy, "x = y")
			spec.Placement = catalog.Labels{"zone": "a"}
			c.Apply(scale.Create(c.Cluster, spec))
			c.Set("B", st.Zone("a"), edit)
			c.Set("A", st.Drain)
			plan, waiting := scale.Settle(c.Cluster, 1, true)
			c.Refused(waiting, catalog.ErrNoRoom, "j/x must keep 2 actors on A: "+says)
			require.Empty(t, plan.Jobs)
		}
	}
}

func TestDrainEightOfTenWhenCapsNeedFive(t *testing.T) {
	for _, jobs := range []int{1, 2, 20} {
		c := st.New(t)
		c.Set("w0 w1 w2 w3 w4 w5 w6 w7 w8 w9", st.Cap(4))
		for i := range jobs {
			c.Create(fmt.Sprint("j", i), catalog.Policy(20/jobs), "x")
		}
		c.Set("w0 w1 w2 w3 w4 w5 w6 w7", st.Drain)
		for job := range c.Catalog.Clone().Jobs() {
			plan, _ := scale.Settle(c.Cluster, job.ID, true)
			c.Apply(plan, nil)
		}
		require.Equal(t, "w5:4 w6:4 w7:4 w8:4 w9:4", c.Loads())

		waits := 0
		for job := range c.Catalog.Jobs() {
			plan, waiting := scale.Settle(c.Cluster, job.ID, true)
			require.Empty(t, plan.Jobs)
			if waiting != nil {
				c.Refused(waiting, catalog.ErrNoRoom, "max_actors")
				waits++
			}
		}
		require.Positive(t, waits)
	}
}

func TestDrainingEveryWorkerMovesNothing(t *testing.T) {
	c := st.New(t, "A B C")
	c.Create("j", 6, "x")
	c.Set("A B C", st.Drain)
	plan, waiting := scale.Settle(c.Cluster, 1, true)
	c.Refused(waiting, catalog.ErrNoRoom, "j/x must keep 6 actors on A, B, C")
	require.Empty(t, plan.Jobs)
}

func TestAWaitingDrainNamesEveryGroupAndWorker(t *testing.T) {
	c := st.New(t, "A B")
	c.Create("j", 1, "x > y")
	c.Set("A B", st.Drain)
	_, waiting := scale.Settle(c.Cluster, 1, true)
	c.Refused(waiting, catalog.ErrNoRoom, "j/x, j/y must keep 2 actors on A, B")
}

func TestAdaptiveGroupsMakeWayAndSaySo(t *testing.T) {
	c := st.New(t)
	c.Set("A B", st.Weight(4), st.Cap(4))
	c.Create("j", catalog.Adaptive, "one > x")
	require.Equal(t, "A:3 B:4", c.Counts("j/x"))
	c.Set("A", st.Drain)
	plan := settle(t, c, "j", true)
	require.Equal(t, "B:4", c.Loads())
	require.Equal(t, []string{"this plan gives j/x only 3 actors, since max_actors leaves no room for more"}, plan.Notes)
}

func TestAdaptiveGroupsFollowAWorkersParallelism(t *testing.T) {
	c := st.New(t)
	c.Set("A B", st.Weight(4))
	c.Create("j", catalog.Adaptive, "x")
	c.Create("fixed", 8, "x")
	c.Set("A", st.Weight(2))
	settle(t, c, "j", true)
	require.Equal(t, "A:2 B:4", c.Counts("j/x"))
	require.Empty(t, settle(t, c, "fixed", true).Jobs)
}
