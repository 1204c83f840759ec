package scale_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	st "github.com/metad/metad/scale/scaletest"
)

// planned returns a cluster, a plan that adds two actors on C, and the cluster that it was made for.
func planned(t *testing.T, edits ...st.Edit) (*st.Cluster, scale.Plan, scale.Cluster) {
	c := st.New(t, "A B")
	c.Create("j", 4, "src > x")
	c.Feed("j/src", st.Splits(8)[:4]...)
	c.Set("C", edits...)
	basis := c.Cluster
	basis.Catalog = c.Catalog.Clone()
	plan, err := c.Reschedule("j/src:[A:-2,C:+2]", false)
	require.NoError(t, err)
	return c, plan, basis
}

func TestARebasedPlanTakesFreshIDsAndTheSplitsAsTheyAre(t *testing.T) {
	c, plan, basis := planned(t)
	c.Create("other", 3, "y") // It uses the ids that the plan drew.
	c.Feed("j/src", st.Splits(8)[4:]...)

	rebased, stands := scale.Rebase(plan, basis, c.Cluster)
	require.True(t, stands)
	c.Apply(rebased, nil) // This checks that the ids are fresh, and that each split has a reader.
	require.Equal(t, "B:2 C:2", c.Counts("j/src"))
	require.Len(t, c.Fragment("j/src").Source.Splits, 8)
}

func TestAPlanDoesNotStandOnceWhatItReadHasChanged(t *testing.T) {
	for name, change := range map[string]func(*st.Cluster){
		"the job is rescheduled":    func(c *st.Cluster) { c.Catalog.Revise(c.Apply(c.Reschedule("j/x:[A:+1]", false)).Jobs...) },
		"another job reads it":      func(c *st.Cluster) { c.Create("reader", 4, "j/src = y") },
		"its new worker is lost":    func(c *st.Cluster) { c.Set("C", st.Lose) },
		"its new worker is drained": func(c *st.Cluster) { c.Set("C", st.Drain) },
		"the room there is taken":   func(c *st.Cluster) { c.Create("other", 2, "y") },
	} {
		t.Run(name, func(t *testing.T) {
			c, plan, basis := planned(t, st.Cap(2))
			_, stands := scale.Rebase(plan, basis, c.Cluster)
			require.True(t, stands)
			change(c)
			_, stands = scale.Rebase(plan, basis, c.Cluster)
			require.False(t, stands)
		})
	}
}

func TestTwoPlansCannotCreateOneName(t *testing.T) {
	c := st.New(t, "A")
	basis := c.Cluster
	basis.Catalog = c.Catalog.Clone()
	plan, err := scale.Create(basis, st.Spec("j", catalog.Adaptive, "x"))
	require.NoError(t, err)
	c.Create("j", 1, "y")
	_, stands := scale.Rebase(plan, basis, c.Cluster)
	require.False(t, stands)
}
