package catalog

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGroups(t *testing.T) {
	c := newCluster(t)
	c.create(job("a", "x = y, y > n, n = m", jobPolicy(3)))
	c.add("b", "a/y = z, root = z, z > own")

	for _, ref := range []string{"a/x", "a/y", "b/z", "b/root"} {
		g := c.Group(c.fragment(ref).ID)
		require.Equal(t, "a/x a/y b/z b/root", c.names(g.Members))
		require.Equal(t, "a/x b/root", c.names(g.Roots))
		require.Equal(t, Policy(3), g.Policy)
	}
	groups := c.Groups(c.JobNamed("a"))
	require.Len(t, groups, 2)
	require.Equal(t, "a/n a/m", c.names(groups[1].Members))

	c.editFragment("b/z", func(f *Fragment) { f.Policy = 9 })
	require.Equal(t, Policy(3), c.Groups(c.JobNamed("b"))[0].Policy, "a follower does not decide")
	c.editFragment("a/y", func(f *Fragment) { f.Policy = Custom })
	require.Equal(t, Custom, c.Groups(c.JobNamed("b"))[0].Policy)

	c.setState("a", Finished)
	g := c.Group(c.fragment("b/z").ID)
	require.Equal(t, "b/z b/root", c.names(g.Members))
	require.Equal(t, "b/root", c.names(g.Roots))
	require.Equal(t, Policy(9), g.Policy)
	require.Equal(t, "a/x a/y", c.names(c.Group(c.fragment("a/x").ID).Members))
}

func TestDataflowsMergeAndSplit(t *testing.T) {
	c := newCluster(t)
	a, b := c.add("a", "x > y"), c.add("b", "x")
	require.Equal(t, []JobID{a.ID}, c.Dataflow(a.ID))

	join := c.add("join", "a/x > z, a/y > z, b/x * z")
	require.Equal(t, []JobID{a.ID, b.ID, join.ID}, c.Dataflow(b.ID))
	require.Equal(t, []JobID{join.ID}, c.Readers(a))
	require.Equal(t, []Edge{{1, 2, Hash}, {1, 4, Hash}, {2, 4, Hash}}, c.LiveEdges(a))

	c.setState("join", Finished)
	require.Equal(t, []JobID{b.ID}, c.Dataflow(b.ID))
	require.Equal(t, []JobID{join.ID}, c.Dataflow(join.ID))
	require.Equal(t, []JobID{join.ID}, c.Readers(a), "a finished job still reads")

	c.setState("join", Running)
	c.update(sketch("join", "b/x * z"))
	require.Equal(t, []JobID{b.ID, join.ID}, c.Dataflow(b.ID))
	require.Empty(t, c.Readers(a))

	c.DeleteJob(join.ID)
	require.Equal(t, []JobID{b.ID}, c.Dataflow(b.ID))
}
