package scale_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	st "github.com/metad/metad/scale/scaletest"
)

func rebalance(t *testing.T, c *st.Cluster, includeCustom bool) scale.Plan {
	t.Helper()
	plan := c.Apply(scale.Rebalance(c.Cluster, includeCustom))
	require.Empty(t, c.Apply(scale.Rebalance(c.Cluster, includeCustom)).Jobs)
	return plan
}

func TestRebalanceMovesOnlyWhatIsTooMuch(t *testing.T) {
	c := st.New(t, "A")
	for i := range 30 {
		if i == 10 {
			c.Set("A", st.Cordon)
			c.Set("B")
		}
		c.Create(fmt.Sprint("j", i), 1, "one")
	}
	c.Set("A C", st.Restore)
	require.Equal(t, "A:10 B:20", c.Loads())
	require.Len(t, rebalance(t, c, false).Changes, 10)
	require.Equal(t, "A:10 B:10 C:10", c.Loads())
}

func TestRebalanceByPolicyAndState(t *testing.T) {
	c := st.New(t, "A")
	for _, name := range []string{"fixed", "custom", "suspended", "finished"} {
		c.Create(name, 2, "x")
	}
	c.Create("adaptive", catalog.Adaptive, "x")
	c.Apply(c.Reschedule("custom/x:[A:+2]", false))
	c.SetState("suspended", catalog.Suspended)
	c.SetState("finished", catalog.Finished)
	c.Set("B")

	require.Equal(t, []string{"fixed/x", "suspended/x", "adaptive/x"}, changed(rebalance(t, c, false)))
	require.Equal(t, []string{"custom/x"}, changed(rebalance(t, c, true)))
	require.Equal(t, "A:6 B:6", c.Loads())
	require.Equal(t, catalog.Custom, policyOf(c, "custom/x"))
}

func TestRebalanceSpreadsOverANewZone(t *testing.T) {
	c := st.New(t)
	c.Set("A1 A2", st.Zone("a"))
	c.Create("j", 2, "x")
	c.Set("A3", st.Zone("a"))
	require.Empty(t, rebalance(t, c, false).Jobs)
	c.Set("B1", st.Zone("b"))
	rebalance(t, c, false)
	require.Equal(t, "A1:1 B1:1", c.Counts("j/x"))
}

func TestRebalanceLeavesCordonedWorkersAndGroupsWithoutRoom(t *testing.T) {
	c := st.New(t, "A")
	c.Create("j", 2, "x = y")
	c.Set("B")
	c.Set("A", st.Cordon)
	require.Empty(t, rebalance(t, c, true).Jobs)
	c.Set("A", st.Lose)
	c.Set("B", st.Cap(2))
	require.Empty(t, rebalance(t, c, true).Jobs)
}
