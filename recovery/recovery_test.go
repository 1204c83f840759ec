package recovery_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/recovery"
	"github.com/metad/metad/scale"
	st "github.com/metad/metad/scale/scaletest"
)

func plan(c *st.Cluster, job string) (scale.Plan, error) {
	return recovery.Plan(c.Cluster, c.Catalog.Dataflow(c.Job(job).ID))
}

func requireSameActors(t *testing.T, change scale.Change) {
	t.Helper()
	before, after := change.Before.Layout.Actors(), change.After.Layout.Actors()
	require.Len(t, after, len(before))
	for i, a := range after {
		require.True(t, a.ID == before[i].ID && a.VNodes.Equal(before[i].VNodes), "%s: actor %d changed", change.Name, before[i].ID)
	}
	require.Same(t, change.Before.Source, change.After.Source)
}

func TestActorsMoveWhole(t *testing.T) {
	c := st.New(t, "A B C")
	c.Create("up", 6, "one", "src = x > custom")
	c.Create("down", catalog.Unset, "up/x = y")
	c.Feed("up/src", st.Splits(9)...)
	c.Apply(c.Reschedule("up/custom:[B:+2]", false))
	c.Set("A", st.Lose)

	moved := c.Apply(plan(c, "down"))
	for _, change := range moved.Changes {
		requireSameActors(t, change)
	}
	require.Equal(t, "B:3 C:3", c.Counts("down/y"))
	require.Equal(t, "B:4 C:4", c.Counts("up/custom"))
	require.Equal(t, "B:13 C:14", c.Loads())
	require.Equal(t, catalog.Custom, c.Fragment("up/custom").Policy)
}

func TestAdaptiveGroupsShrink(t *testing.T) {
	c := st.New(t, "A B C D")
	c.Create("j", catalog.Adaptive, "src = x")
	c.Feed("j/src", st.Splits(24)...)
	c.Set("E")
	c.Set("A", st.Lose)
	require.Equal(t, 64, st.MovedVNodes(c.Apply(plan(c, "j")).Changes[0]))
	require.Equal(t, "B:2 C:2 D:2", c.Counts("j/x"))
	require.Equal(t, 8, c.Catalog.Load(2).Splits)

	c.Set("B C D", st.Lose)
	c.Apply(plan(c, "j"))
	require.Equal(t, "E:2", c.Counts("j/x"))
}

func TestARestartInPlaceMovesNothing(t *testing.T) {
	c := st.New(t, "A B C")
	c.Create("j", catalog.Adaptive, "x ! one")
	c.Set("A", st.Weight(1))
	c.Set("B", st.Cordon)
	c.Set("C", st.Drain)
	c.Set("D")
	require.Equal(t, scale.Plan{Next: c.Next}, c.Apply(plan(c, "j")))
}

func TestAForgottenWorkerIsLost(t *testing.T) {
	c := st.New(t, "A B")
	c.Create("j", 2, "x")
	c.Catalog.DeleteWorker(1)
	c.Apply(plan(c, "j"))
	require.Equal(t, "B:2", c.Counts("j/x"))
}

func TestLostActorsSpreadOverTheSurvivors(t *testing.T) {
	c := st.New(t, "A B C D")
	for i := range 12 {
		c.Create(fmt.Sprint("j", i), 1, "x")
	}
	c.Set("A", st.Lose)
	for i := range 12 {
		c.Apply(plan(c, fmt.Sprint("j", i)))
	}
	require.Equal(t, "B:4 C:4 D:4", c.Loads())
}

func TestWaitingSaysWhatFor(t *testing.T) {
	for _, tc := range []struct {
		other st.Edit
		says  string
	}{
		{st.Lose, "there is no other worker"},
		{st.Cordon, "there is no other worker"},
		{st.Drain, "there is no other worker"},
		{st.Leave, "there is no other worker"},
		{st.Zone("b"), "no schedulable worker matches the placement zone=a of job j"},
		{st.Cap(1), "max_actors"},
	} {
		for _, policy := range []catalog.Policy{catalog.Adaptive, 2} {
			c := st.New(t)
			c.Set("A", st.Zone("a"))
			spec := st.Spec("j", policy, "x = y")
			spec.Placement = catalog.Labels{"zone": "a"}
			c.Apply(scale.Create(c.Cluster, spec))
			c.Set("A", st.Lose)
			c.Set("B", st.Zone("a"), tc.other)
			_, err := plan(c, "j")
			c.Refused(err, catalog.ErrNoRoom, tc.says)
		}
	}
}

func TestAnAdaptiveGroupShrinksToACordonedWorker(t *testing.T) {
	c := st.New(t, "A B")
	c.Create("j", catalog.Adaptive, "x")
	c.Set("A", st.Lose)
	c.Set("B", st.Cordon)
	c.Apply(plan(c, "j"))
	require.Equal(t, "B:2", c.Counts("j/x"))
}

func TestAWorkerComesBackChanged(t *testing.T) {
	for want, edit := range map[string]st.Edit{"A:2 B:6": st.Cap(3), "B:8": st.Zone("b")} {
		c := st.New(t)
		c.Set("A B", st.Zone("a"))
		spec := st.Spec("j", 4, "x = y")
		spec.Placement = catalog.Labels{"zone": "a"}
		c.Apply(scale.Create(c.Cluster, spec))
		c.Set("A", edit)
		requireSameActors(t, c.Apply(plan(c, "j")).Changes[0])
		require.Equal(t, want, c.Loads())
	}
}

func TestAdaptiveGroupsMakeWay(t *testing.T) {
	c := st.New(t)
	c.Set("A B", st.Cap(2))
	c.Create("j", catalog.Adaptive, "one > x")
	c.Set("A", st.Lose)
	c.Apply(plan(c, "j"))
	require.Equal(t, "B:1", c.Counts("j/one"))
	require.Equal(t, "B:1", c.Counts("j/x"))
}

func TestCappedWorkersReturnOneByOne(t *testing.T) {
	c := st.New(t)
	c.Set("A B C", st.Cap(6))
	c.Create("j", 6, "x = y")
	c.Set("A B C", st.Lose)
	c.Set("A", st.Restore)
	_, err := plan(c, "j")
	c.Refused(err, catalog.ErrNoRoom, "waiting for workers: j/x needs room for 3 actors more: max_actors")

	c.Set("B", st.Restore)
	c.Apply(plan(c, "j"))
	require.Equal(t, "A:6 B:6", c.Loads())

	c.Set("C", st.Restore)
	c.Apply(scale.Rebalance(c.Cluster, false))
	require.Equal(t, "A:4 B:4 C:4", c.Loads())
}

func TestAJobsLostActorsStayTogetherOnALargeBusyCluster(t *testing.T) {
	c := st.New(t)
	for i := range 30 {
		c.Set(fmt.Sprint("w", i))
	}
	for i := range 120 {
		c.Create(fmt.Sprint("j", i), 5, "a > b > c > d")
	}
	job := c.Job("j119")
	c.Set(c.Catalog.Worker(job.Hosts()[0]).Name, st.Lose)
	require.Len(t, c.Apply(recovery.Plan(c.Cluster, []catalog.JobID{job.ID})).Changes, 4)
	require.Len(t, c.Job("j119").Hosts(), 5)
}
