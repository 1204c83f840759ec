package scale_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	st "github.com/metad/metad/scale/scaletest"
)

func TestCreateRefusals(t *testing.T) {
	c := st.New(t)
	create := func(spec catalog.Spec) error {
		_, err := scale.Create(c.Cluster, spec)
		return err
	}
	c.Refused(create(st.Spec("j", catalog.Adaptive, "x")), catalog.ErrNoRoom, "required: 1, available: 0")

	c.Set("A B C", st.Weight(4), st.Cap(4))
	require.EqualError(t, create(st.Spec("j", 20, "x")), "not enough parallelism to schedule, required: 20, available: 12")
	c.Refused(create(st.Spec("j", 7, "x = y")), catalog.ErrNoRoom, "j/x needs room for 1 actor more: max_actors")

	placed := st.Spec("j", 5, "x")
	placed.Placement = catalog.Labels{"zone": "a"}
	c.Set("A", st.Zone("a"))
	c.Refused(create(placed), catalog.ErrNoRoom, "available: 4, on the workers that match the placement zone=a of job j")

	c.Create("j", 1, "x")
	c.Refused(create(st.Spec("j", 1, "x")), catalog.ErrExists, "already a job j")
}

func TestCreateOnMoreSlotsThanVNodes(t *testing.T) {
	c := st.New(t)
	c.Set("A B C", st.Weight(100))
	c.Create("four", 4, "x")
	c.Create("all", catalog.Adaptive, "x")
	require.Equal(t, "A:2 B:1 C:1", c.Counts("four/x"))
	require.Equal(t, "A:85 B:86 C:85", c.Counts("all/x"))
}

func TestRemaindersGoToTheLeastLoaded(t *testing.T) {
	for name, tc := range map[string]struct {
		policy catalog.Policy
		graph  string
		weight int
		want   string
	}{
		"parallelism 1": {1, "x", 2, "A:10 B:10 C:10"},
		"singles":       {catalog.Adaptive, "one", 2, "A:10 B:10 C:10"},
		"parallelism 4": {4, "x", 2, "A:40 B:40 C:40"},
		"by weight":     {1, "x", 8, "A:20 B:5 C:5"},
	} {
		t.Run(name, func(t *testing.T) {
			c := st.New(t, "A B C")
			c.Set("A", st.Weight(tc.weight))
			for i := range 30 {
				c.Create(fmt.Sprint("j", i), tc.policy, tc.graph)
			}
			require.Equal(t, tc.want, c.Loads())
		})
	}
}

func TestSinglesOfOneJobSpread(t *testing.T) {
	c := st.New(t, "A B C")
	var singles []string
	for i := range 30 {
		singles = append(singles, fmt.Sprint("one", i))
	}
	c.Create("j", catalog.Adaptive, singles...)
	require.Equal(t, "A:10 B:10 C:10", c.Loads())
}

func TestCountsFollowWeights(t *testing.T) {
	c := st.New(t, "A B C")
	c.Set("A", st.Weight(8))
	c.Create("j", 6, "x")
	require.Equal(t, "A:4 B:1 C:1", c.Counts("j/x"))
}

func TestActorsSpreadOverZones(t *testing.T) {
	c := st.New(t)
	c.Set("A1 A2 A3", st.Zone("a"))
	c.Set("B1 B2 B3", st.Zone("b"))
	c.Create("singles", 1, "one1", "one2")
	require.Equal(t, "A1:1 B1:1", c.Loads())
	c.Create("j", 2, "x")
	require.Equal(t, "A2:1 B2:1", c.Counts("j/x"))
}

func TestGroupsShareATightCap(t *testing.T) {
	c := st.New(t)
	c.Set("A B", st.Weight(8), st.Cap(7))
	plan := c.Create("j", catalog.Adaptive, "x = y > z ! one")
	require.Len(t, c.Fragment("j/x").Layout.Actors(), 4)
	require.Len(t, c.Fragment("j/z").Layout.Actors(), 5)
	require.Equal(t, "A:7 B:7", c.Loads())
	require.Contains(t, plan.Notes, "this plan gives j/x only 4 actors, since max_actors leaves no room for more")
}

func TestLargeGroupsArePackedFirst(t *testing.T) {
	c := st.New(t)
	c.Set("A B", st.Cap(3))
	c.Create("j", 1, "p > q > r > x = y = z")
	require.Equal(t, "A:3 B:3", c.Loads())
}

func TestATightFitIsPackedIfSpreadingFails(t *testing.T) {
	c := st.New(t)
	c.Set("A", st.Cap(4))
	c.Set("B", st.Cap(3))
	c.Create("j", 1, "a = b = c > p = q > x = y")
	require.Equal(t, "B:1", c.Counts("j/a"))
	require.Equal(t, "A:4 B:3", c.Loads())
}

func TestAFollowerMustFitBesideItsPartner(t *testing.T) {
	for says, edit := range map[string]st.Edit{
		"is cordoned":      st.Cordon,
		"has max_actors 3": st.Cap(3),
		"does not match":   st.Zone("b"),
	} {
		c := st.New(t)
		c.Set("A B", st.Zone("a"))
		c.Create("up", 4, "x")
		c.Set("B", edit)
		spec := st.Spec("down", catalog.Unset, "up/x = y")
		spec.Placement = catalog.Labels{"zone": "a"}
		_, err := scale.Create(c.Cluster, spec)
		require.ErrorContains(t, err, "worker B "+says)
		require.ErrorContains(t, err, "down/y, which must run beside its no_shuffle partner up/x")
	}
}

func TestJoiningTwoGroupsAlignsThem(t *testing.T) {
	c := st.New(t, "A B C")
	c.Create("left", 4, "x")
	c.Create("right", 4, "src = y")
	c.Feed("right/src", st.Splits(8)...)
	onA := c.Fragment("right/y").Layout.Actors()[0]

	plan := c.Create("join", catalog.Unset, "left/x = j", "right/y = j")
	require.Equal(t, []string{"right/src", "right/y", "join/j"}, changed(plan))
	require.Equal(t, "join", plan.Jobs[len(plan.Jobs)-1].Name)
	require.Contains(t, plan.Notes, "this plan gives right/y the layout of its no_shuffle partner left/x")
	require.Equal(t, onA.ID, c.Fragment("right/y").Layout.Actors()[0].ID)
	require.Len(t, c.Apply(c.Reschedule("right/src:[C:+1]", false)).Changes, 4)
}
