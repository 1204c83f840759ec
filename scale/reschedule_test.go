package scale_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	st "github.com/metad/metad/scale/scaletest"
	"github.com/metad/metad/workerslot"
)

func TestRescheduleRefusals(t *testing.T) {
	c := st.New(t, "A B")
	c.Set("A B", st.Zone("a"))
	spec := st.Spec("j", 4, "x ! one")
	spec.Placement = catalog.Labels{"zone": "a"}
	c.Apply(scale.Create(c.Cluster, spec))
	c.Create("done", 1, "x")
	c.SetState("done", catalog.Finished)
	c.Set("C cordoned draining lost capped", st.Zone("a"))
	c.Set("cordoned", st.Cordon)
	c.Set("draining", st.Drain)
	c.Set("lost", st.Lose)
	c.Set("capped", st.Cap(1))
	c.Set("far", st.Zone("b"))
	require.Equal(t, "A:2 B:2", c.Counts("j/x"))

	for _, tc := range []struct {
		plan string
		kind error
		says string
	}{
		{"j/x:[A:-2,B:-2]", catalog.ErrInvalid, "j/x would be left with no actors"},
		{"j/x:[A:-3]", catalog.ErrInvalid, "j/x has only 2 actors on worker A, so it cannot lose 3"},
		{"j/x:[C:-1]", catalog.ErrInvalid, "j/x has no actor on worker C"},
		{"j/x:[A:+253]", catalog.ErrInvalid, "j/x cannot have 257 actors, since it has only 256 vnodes"},
		{"j/x:[Z:+1]", catalog.ErrNotFound, `there is no worker "Z"`},
		{"j/z:[A:+1]", catalog.ErrNotFound, `job j has no fragment "z"`},
		{"j/x:[A:2147483647]", catalog.ErrInvalid, "no fragment can gain more than"},
		{"j/x:[A:-2147483648]", catalog.ErrInvalid, "no fragment can lose more than"},
		{"j/one:[A:+1]", catalog.ErrInvalid, "j/one is a single fragment"},
		{"j/x:[cordoned:+1]", catalog.ErrForbidden, "worker cordoned is cordoned"},
		{"j/x:[draining:+1]", catalog.ErrForbidden, "worker draining is draining"},
		{"j/x:[lost:+1]", catalog.ErrForbidden, "worker lost is lost"},
		{"j/x:[far:+1]", catalog.ErrForbidden, "does not match the placement zone=a of job j"},
		{"j/x:[capped:+2]", catalog.ErrNoRoom, "has max_actors 1 and would have 2"},
		{"done/x:[A:+1]", catalog.ErrForbidden, "job done has finished"},
		{"j/x:[A:+1]; j/one:[B:+1]", catalog.ErrInvalid, "j/one is a single fragment"},
	} {
		plan, err := c.Reschedule(tc.plan, false)
		c.Refused(err, tc.kind, tc.says)
		require.Empty(t, plan.Jobs)
	}
	for says, deltas := range map[string]scale.Deltas{
		"there is no fragment 99": {99: {1: 1}},
		"there is no worker 99":   {1: {99: 0}},
		"can gain":                {1: {1: math.MaxInt, 2: math.MaxInt}},
		"can lose":                {1: {1: math.MinInt}},
	} {
		_, err := scale.Reschedule(c.Cluster, deltas, false)
		require.ErrorContains(t, err, says)
	}

	c.Apply(c.Reschedule("j/x:[A:+252]", false))
	require.Equal(t, "A:254 B:2", c.Counts("j/x"))
}

func TestZeroDeltasChangeNothing(t *testing.T) {
	c := st.New(t, "A B")
	c.Create("j", 4, "x = y")
	require.Equal(t, scale.Plan{Next: c.Next}, c.Apply(c.Reschedule("j/x:[A:0,B:0]; j/y:[A:0]", false)))
}

func TestRescheduleMakesOnlyItsGroupCustom(t *testing.T) {
	c := st.New(t, "A B")
	c.Create("j", catalog.Adaptive, "x = y > n = m")
	c.Set("C")
	plan := c.Apply(c.Reschedule("j/x:[A:-1,C:+1]", false))
	require.Equal(t, []string{"j/x", "j/y"}, changed(plan))
	require.Equal(t, 64, st.MovedVNodes(plan.Changes[0]))
	require.Len(t, plan.Notes, 1)
	require.Contains(t, plan.Notes[0], "this plan gives j/x the custom policy")
	require.Equal(t, catalog.Custom, policyOf(c, "j/y"))
	require.Equal(t, catalog.Adaptive, policyOf(c, "j/n"))
	require.Empty(t, c.Apply(c.Reschedule("j/x:[A:+1]", false)).Notes)
}

func TestGroupsChangeAsOne(t *testing.T) {
	for name, graph := range map[string][]string{
		"chain":     {"x = y"},
		"diamond":   {"x = l = y", "x = r = y"},
		"two roots": {"x = y", "w = y"},
		"singles":   {"x = y = one"},
	} {
		t.Run(name, func(t *testing.T) {
			c := st.New(t, "A B")
			c.Create("up", catalog.Adaptive, graph...)
			c.Create("down", catalog.Unset, "up/y = z")
			c.Set("C")
			plan := c.Apply(c.Reschedule("up/x:[A:-1,C:+1]", false))
			require.Len(t, plan.Changes, len(c.Job("up").Fragments)+1)
			require.Equal(t, []string{"last/f"}, changed(c.Create("last", catalog.Unset, "down/z = f")))
			require.Contains(t, c.Counts("last/f"), "C:1")
			require.Equal(t, c.Counts("up/x"), c.Counts("last/f"))
		})
	}
}

func TestNamingAFollower(t *testing.T) {
	c := st.New(t, "A B")
	c.Create("j", 4, "x = y", "w = y")
	_, err := c.Reschedule("j/y:[A:+1]", false)
	c.Refused(err, catalog.ErrInvalid, "j/y follows j/x by no_shuffle: name that instead, or pass --resolve-no-shuffle")
	_, err = c.Reschedule("j/x:[A:+1]; j/w:[B:+1]", false)
	c.Refused(err, catalog.ErrInvalid, "j/x and j/w are in one no_shuffle group, but have different plans")

	c.Apply(c.Reschedule("j/y:[A:+1]", true))
	c.Apply(c.Reschedule("j/x:[B:+1]; j/w:[A:0,B:+1]", false))
	require.Equal(t, "A:3 B:3", c.Counts("j/x"))
}

func TestCapsCountPartnersAndPreparedActors(t *testing.T) {
	c := st.New(t, "A")
	c.Create("j", 2, "x = y")
	c.Set("B", st.Cap(3))
	_, err := c.Reschedule("j/x:[B:+2]", false)
	c.Refused(err, catalog.ErrNoRoom, "max_actors 3 and would have 4")

	c.Prepared = workerslot.Counts{2: 2}
	_, err = c.Reschedule("j/x:[B:+1]", false)
	c.Refused(err, catalog.ErrNoRoom, "max_actors 3 and would have 4")

	c.Prepared = workerslot.Counts{2: 1}
	c.Apply(c.Reschedule("j/x:[B:+1]", false))
}

func TestActorsCanLeaveAnyWorker(t *testing.T) {
	for i, edit := range []st.Edit{st.Lose, st.Cordon, st.Drain, st.Cap(1)} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			c := st.New(t, "A B")
			c.Create("j", 4, "x = y")
			c.Set("A", edit)
			c.Apply(c.Reschedule("j/x:[A:-1,B:+1]", false))
			require.Equal(t, "A:1 B:3", c.Counts("j/y"))
		})
	}
}

func changed(plan scale.Plan) (names []string) {
	for _, change := range plan.Changes {
		names = append(names, change.Name)
	}
	return names
}

func policyOf(c *st.Cluster, fragment string) catalog.Policy {
	return c.Catalog.Group(c.Fragment(fragment).ID).Policy
}
