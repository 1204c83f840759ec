package scale_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	st "github.com/metad/metad/scale/scaletest"
	"github.com/metad/metad/workerslot"
)

// reading returns what each actor has to read, in ascending order. A split without a size is 1.
func reading(f *catalog.Fragment) []int {
	loads := map[workerslot.ActorID]int{}
	for _, s := range f.Source.Splits {
		loads[s.Actor] += max(int(s.Size), 1)
	}
	var all []int
	for _, a := range f.Layout.Actors() {
		all = append(all, loads[a.ID])
	}
	slices.Sort(all)
	return all
}

func movedSplits(change scale.Change) (moved int) {
	for i, s := range change.After.Source.Splits {
		if s.Actor != change.Before.Source.Splits[i].Actor {
			moved++
		}
	}
	return moved
}

func splitsByWorker(c *st.Cluster) (counts []int) {
	for w := range c.Catalog.Workers() {
		counts = append(counts, c.Catalog.Load(w.ID).Splits)
	}
	return counts
}

func TestSplitsAreEvenAcrossBatches(t *testing.T) {
	c := st.New(t, "A B C")
	c.Create("j", 6, "src")
	c.Feed("j/src", st.Splits(2)...)
	require.Equal(t, []int{1, 1, 0}, splitsByWorker(c))
	for batch := range slices.Chunk(st.Splits(1001), 500) {
		c.Feed("j/src", batch...)
	}
	require.Equal(t, []int{166, 167, 167, 167, 167, 167}, reading(c.Fragment("j/src")))
}

func TestAssignIgnoresWhatItHas(t *testing.T) {
	c := st.New(t, "A")
	c.Create("j", 2, "src > x")
	c.Feed("j/src", catalog.Split{ID: "m", Data: "first"})
	before := c.Fragment("j/src").Source
	c.Feed("j/src", catalog.Split{ID: "m", Data: "again"}, catalog.Split{ID: "a", Data: "first", Actor: 1}, catalog.Split{ID: "a"})
	require.Equal(t, []catalog.Split{{ID: "a", Data: "first", Actor: 2}, {ID: "m", Data: "first", Actor: 1}}, c.Fragment("j/src").Source.Splits)
	require.Len(t, before.Splits, 1)
	require.Nil(t, scale.Assign(c.Cluster, c.Fragment("j/x").ID, st.Splits(1)))
	require.Nil(t, scale.Assign(c.Cluster, 99, st.Splits(1)))
}

func TestSplitsAreEvenAcrossTheCluster(t *testing.T) {
	for _, policy := range []catalog.Policy{1, catalog.Adaptive} {
		c := st.New(t, "A B C")
		for i := range 30 {
			c.Create(fmt.Sprint("j", i), policy, "src")
			c.Feed(fmt.Sprint("j", i, "/src"), catalog.Split{ID: "only", Endless: true})
		}
		require.Equal(t, []int{10, 10, 10}, splitsByWorker(c))
	}
}

func TestSplitsAreEvenBySize(t *testing.T) {
	c := st.New(t, "A")
	c.Create("j", 2, "src")
	splits := st.Splits(5)
	for i, size := range []uint64{10, 10, 20, 20, 60} {
		splits[i].Size = size
	}
	c.Feed("j/src", splits...)
	require.Equal(t, []int{60, 60}, reading(c.Fragment("j/src")))
	c.Apply(c.Reschedule("j/src:[A:+1]", false))
	require.Equal(t, []int{30, 30, 60}, reading(c.Fragment("j/src")))
}

func TestHugeAndUnknownSizesStillSpread(t *testing.T) {
	c := st.New(t, "A B")
	c.Create("j", 2, "src")
	splits := st.Splits(8)
	splits[0].Size, splits[1].Size = math.MaxUint64, math.MaxUint64
	c.Feed("j/src", splits...)
	require.Equal(t, []int{4, 4}, splitsByWorker(c))
}

func TestScalingMovesTheFewestSplits(t *testing.T) {
	for _, tc := range []struct{ splits, from, to, moved int }{
		{8, 4, 8, 4}, {8, 8, 4, 4}, {2, 2, 6, 0}, {12, 3, 4, 3}, {7, 2, 3, 2}, {5000, 100, 250, 3000},
	} {
		c := st.New(t)
		c.Set("A B", st.Weight(50))
		c.Create("j", catalog.Policy(tc.from), "src")
		c.Feed("j/src", st.Splits(tc.splits)...)
		plan := c.Apply(scale.SetPolicy(c.Cluster, 1, 0, catalog.Policy(tc.to)))
		require.Equal(t, tc.moved, movedSplits(plan.Changes[0]), "%+v", tc)
		loads := reading(c.Fragment("j/src"))
		require.LessOrEqual(t, slices.Max(loads)-slices.Min(loads), 1, "%+v", tc)
	}
}

func TestShrinkingKeepsSplitsOnTheirWorkers(t *testing.T) {
	for _, splits := range []int{3, 6, 8, 13} {
		c := st.New(t, "A B C")
		c.Create("j", 6, "src")
		c.Feed("j/src", st.Splits(splits)...)
		change := c.Apply(scale.SetPolicy(c.Cluster, 1, 0, 3)).Changes[0]
		for i, s := range change.After.Source.Splits {
			from, _ := change.Before.Layout.Actor(change.Before.Source.Splits[i].Actor)
			to, _ := change.After.Layout.Actor(s.Actor)
			require.Equal(t, from.Worker, to.Worker, "split %s of %d", s.ID, splits)
		}
	}
}

func TestASourceThatShrinksUnevenlyStillReadsEvenly(t *testing.T) {
	c := st.New(t, "A B C")
	c.Create("j", 6, "src")
	c.Feed("j/src", st.Splits(13)...)
	c.Apply(c.Reschedule("j/src:[A:-1,B:-2]", false))
	require.Equal(t, []int{4, 4, 5}, reading(c.Fragment("j/src")))
}

func TestSplitsGoToTheirPreferredWorker(t *testing.T) {
	c := st.New(t, "A B")
	c.Create("j", 2, "src")
	splits := st.Splits(6)
	for i := range 4 {
		splits[i+2].Preferred = "A"
	}
	splits[0].Preferred = "nobody"
	c.Feed("j/src", splits...)
	require.Equal(t, []int{4, 2}, splitsByWorker(c))

	c.Apply(c.Reschedule("j/src:[A:+1,B:+1]", false))
	require.Equal(t, []int{4, 2}, splitsByWorker(c))
	require.Equal(t, []int{1, 1, 2, 2}, reading(c.Fragment("j/src")))

	c.Apply(c.Reschedule("j/src:[A:-2]", false))
	require.Equal(t, []int{0, 6}, splitsByWorker(c))
	c.Apply(c.Reschedule("j/src:[A:+1]", false))
	require.Equal(t, []int{4, 2}, splitsByWorker(c))
}
