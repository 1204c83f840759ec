package scale_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	st "github.com/metad/metad/scale/scaletest"
)

func TestPoliciesAsTheClusterGrows(t *testing.T) {
	c := st.New(t, "A B")
	c.Create("j", catalog.Adaptive, "x")
	require.Equal(t, "A:2 B:2", c.Counts("j/x"))

	c.Set("C")
	require.Empty(t, settle(t, c, "j", false).Jobs)
	settle(t, c, "j", true)
	require.Equal(t, "A:2 B:2 C:2", c.Counts("j/x"))

	c.Apply(scale.SetPolicy(c.Cluster, 1, 0, 3))
	require.Equal(t, "A:1 B:1 C:1", c.Counts("j/x"))
	c.Set("D")
	require.Empty(t, settle(t, c, "j", true).Jobs)
	require.Empty(t, c.Apply(scale.SetPolicy(c.Cluster, 1, 0, 3)).Jobs)

	c.Apply(c.Reschedule("j/x:[A:+1]", false))
	require.Equal(t, catalog.Custom, policyOf(c, "j/x"))
	c.Set("E")
	require.Empty(t, settle(t, c, "j", true).Jobs)

	c.Apply(scale.SetPolicy(c.Cluster, 1, 0, catalog.Adaptive))
	require.Equal(t, "A:2 B:2 C:2 D:2 E:2", c.Counts("j/x"))
}

func TestScalingPastTheSlots(t *testing.T) {
	c := st.New(t)
	c.Set("A B C", st.Weight(4))
	c.Create("j", catalog.Adaptive, "x ! one")
	require.Equal(t, []string{"j/x"}, changed(c.Apply(scale.SetPolicy(c.Cluster, 1, 0, 100))))
	require.Equal(t, "A:34 B:34 C:33", c.Loads())
	_, err := scale.SetPolicy(c.Cluster, 1, 0, 257)
	c.Refused(err, catalog.ErrInvalid, "job j cannot have parallelism 257, since it has only 256 vnodes")
}

func TestScalingDownOnAWorkerAboveItsCap(t *testing.T) {
	c := st.New(t, "A")
	for _, name := range []string{"p", "q", "r"} {
		c.Create(name, 2, "x")
	}
	c.Set("A", st.Cap(4))
	c.Apply(scale.SetPolicy(c.Cluster, 1, 0, 1))
	require.Equal(t, "A:5", c.Loads())
	_, err := scale.SetPolicy(c.Cluster, 2, 0, 3)
	c.Refused(err, catalog.ErrNoRoom, "max_actors")
}

func TestAFragmentsOwnPolicy(t *testing.T) {
	c := st.New(t, "A B")
	c.Create("j", 2, "x = y > z ! one")
	require.Equal(t, []string{"j/x", "j/y"}, changed(c.Apply(scale.SetPolicy(c.Cluster, 1, c.Fragment("j/y").ID, 6))))
	require.Equal(t, catalog.Policy(6), policyOf(c, "j/x"))
	require.Equal(t, catalog.Policy(2), policyOf(c, "j/z"))

	c.Apply(scale.SetPolicy(c.Cluster, 1, c.Fragment("j/x").ID, catalog.Unset))
	require.Equal(t, "A:1 B:1", c.Counts("j/y"))

	_, err := scale.SetPolicy(c.Cluster, 1, c.Fragment("j/one").ID, 2)
	c.Refused(err, catalog.ErrInvalid, "j/one is a single fragment")
	_, err = scale.SetPolicy(c.Cluster, 1, 99, 2)
	c.Refused(err, catalog.ErrNotFound, "job j has no fragment 99")
	_, err = scale.SetPolicy(c.Cluster, 9, 0, 2)
	c.Refused(err, catalog.ErrNotFound, "there is no job 9")
	_, err = scale.SetPolicy(c.Cluster, 1, 0, catalog.Unset)
	c.Refused(err, catalog.ErrInvalid, "parallelism must be adaptive or a number")
}

func TestTheRootsJobDecides(t *testing.T) {
	c := st.New(t, "A B")
	c.Create("up", 2, "x")
	c.Create("down", catalog.Unset, "up/x = y > z")
	_, err := scale.SetPolicy(c.Cluster, 2, 0, 3)
	c.Refused(err, catalog.ErrForbidden, "job up decides")

	require.Equal(t, []string{"up/x", "down/y"}, changed(c.Apply(scale.SetPolicy(c.Cluster, 1, 0, 3))))
	require.Equal(t, []string{"down/z"}, changed(c.Apply(scale.SetPolicy(c.Cluster, 2, 0, 3))))
}

func TestCordonedWorkersKeepTheirPart(t *testing.T) {
	c := st.New(t, "A B C")
	c.Create("j", catalog.Adaptive, "x")
	c.Set("A", st.Cordon)
	require.Empty(t, settle(t, c, "j", true).Jobs)
	c.Apply(scale.SetPolicy(c.Cluster, 1, 0, 12))
	require.Equal(t, "A:2 B:5 C:5", c.Counts("j/x"))
	c.Apply(scale.SetPolicy(c.Cluster, 1, 0, 7))
	require.Equal(t, "A:1 B:3 C:3", c.Counts("j/x"))
	c.Set("B C", st.Cordon)
	c.Apply(scale.SetPolicy(c.Cluster, 1, 0, 2))
	require.Equal(t, "B:1 C:1", c.Counts("j/x"))
}
