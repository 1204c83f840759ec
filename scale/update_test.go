package scale_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	st "github.com/metad/metad/scale/scaletest"
)

func update(t *testing.T, c *st.Cluster, spec catalog.Spec, wantRestart bool) scale.Plan {
	t.Helper()
	plan, restart, err := scale.Update(c.Cluster, spec, true)
	c.Apply(plan, err)
	require.Equal(t, wantRestart, restart)
	again, restart, err := scale.Update(c.Cluster, spec, false)
	require.Empty(t, c.Apply(again, err).Jobs, "the same spec again")
	require.False(t, restart)
	return plan
}

func TestUpdateKeepsLayoutsAndSplits(t *testing.T) {
	c := st.New(t, "A B")
	c.Create("j", 3, "src > x")
	c.Feed("j/src", st.Splits(5)...)
	c.Set("C")

	spec := st.Spec("j", 3, "src > x")
	spec.SplitBatch++
	require.Len(t, update(t, c, spec, false).Jobs, 1)
	spec.Fragments[1].Config = "new"
	require.Empty(t, update(t, c, spec, true).Changes)
	require.Equal(t, "new", c.Fragment("j/x").Config)

	require.Equal(t, []string{"j/y", "j/z"}, changed(update(t, c, st.Spec("j", 3, "src > x = y > z"), true)))
	require.Equal(t, c.Counts("j/x"), c.Counts("j/y"))
	require.Equal(t, "A:1 B:1 C:1", c.Counts("j/z"))
	require.Len(t, c.Fragment("j/src").Source.Splits, 5)
}

func TestUpdateSaysWhatItRestartsAndLoses(t *testing.T) {
	c := st.New(t, "A B")
	c.Create("j", 2, "src > x > y")
	c.Create("reader", 2, "j/x > r")
	spec := st.Spec("j", 2, "src > x")
	spec.Fragments[0].Config = "new"
	require.Equal(t, []string{
		"this plan restarts j, reader from a fresh checkpoint",
		"j/src keeps its splits and its place in their listing, which does not start again",
		"this plan removes j/y, with its state",
	}, update(t, c, spec, true).Notes)

	c.SetState("j", catalog.Suspended)
	c.SetState("reader", catalog.Suspended)
	spec.Fragments[1].Config = "new"
	require.Empty(t, update(t, c, spec, true).Notes)
}

func TestUpdateAndPolicies(t *testing.T) {
	const graph = "x = y > z"
	c := st.New(t, "A B")
	c.Create("j", 2, graph)
	c.Apply(c.Reschedule("j/x:[A:+2]", false))
	require.Empty(t, update(t, c, st.Spec("j", 2, graph), false).Jobs, "the job's own parallelism leaves a custom group")

	c.Apply(scale.SetPolicy(c.Cluster, c.Job("j").ID, 0, 6))
	c.Apply(c.Reschedule("j/x:[A:+2]", false))
	require.Empty(t, update(t, c, st.Spec("j", catalog.Unset, graph), false).Jobs, "so does none")

	spec := st.Spec("j", catalog.Unset, graph)
	spec.Fragments[1].Policy = 4
	require.Equal(t, []string{"this plan changes the parallelism of j/x from custom to 4"}, update(t, c, spec, false).Notes)
	require.Equal(t, "A:2 B:2", c.Counts("j/x"))
	require.Equal(t, "A:3 B:3", c.Counts("j/z"))

	update(t, c, st.Spec("j", 2, graph), false)
	require.Equal(t, "A:3 B:3", c.Loads())
}

func TestUpdateMovesToANewPlacement(t *testing.T) {
	c := st.New(t, "A")
	c.Set("B", st.Zone("b"))
	spec := st.Spec("j", catalog.Adaptive, "x > y ! one")
	spec.Fragments[1].Policy = 4
	c.Apply(scale.Create(c.Cluster, spec))

	spec.Placement = catalog.Labels{"zone": "nowhere"}
	_, _, err := scale.Update(c.Cluster, spec, false)
	c.Refused(err, catalog.ErrNoRoom, "no schedulable worker matches the placement zone=nowhere of job j")

	spec.Placement = catalog.Labels{"zone": "b"}
	update(t, c, spec, false)
	require.Equal(t, "B:7", c.Loads())
}

func TestUpdateChangesTheShapeOfGroups(t *testing.T) {
	c := st.New(t, "A B C")
	c.Create("j", 4, "x > y")
	require.NotEqual(t, c.Counts("j/x"), c.Counts("j/y"))
	require.Equal(t, []string{"j/y"}, changed(update(t, c, st.Spec("j", 4, "x = y"), true)))
	update(t, c, st.Spec("j", 4, "x ! y"), true)
	require.Len(t, c.Fragment("j/y").Layout.Actors(), 1)
	update(t, c, st.Spec("j", 4, "x > y"), true)
	require.Len(t, c.Fragment("j/y").Layout.Actors(), 4)
}

func TestUpdateShrinksAdaptiveGroupsToFitANewFragment(t *testing.T) {
	c := st.New(t)
	c.Set("A B", st.Cap(2))
	c.Create("j", catalog.Adaptive, "x")
	update(t, c, st.Spec("j", catalog.Adaptive, "x = y"), true)
	require.Equal(t, "A:1 B:1", c.Counts("j/y"))
	update(t, c, st.Spec("j", catalog.Adaptive, "x = y ! one"), true)
	require.Len(t, c.Fragment("j/y").Layout.Actors(), 1)
}

func TestUpdateRefusals(t *testing.T) {
	c := st.New(t, "A")
	c.Create("j", 1, "src > x")
	try := func(spec catalog.Spec) error {
		_, _, err := scale.Update(c.Cluster, spec, false)
		return err
	}
	c.Refused(try(st.Spec("k", 1, "x")), catalog.ErrNotFound, `there is no job "k"`)
	c.Refused(try(st.Spec("j", 1, "src")), catalog.ErrForbidden, "removing fragment j/x would lose its state")
	plain := st.Spec("j", 1, "src > x")
	plain.Fragments[0].Source = false
	c.Refused(try(plain), catalog.ErrForbidden, "j/src would stop being a source")

	update(t, c, st.Spec("j", 1, "src"), true)
	c.SetState("j", catalog.Finished)
	c.Refused(try(st.Spec("j", 1, "src")), catalog.ErrForbidden, "job j has finished")
}
