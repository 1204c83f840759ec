package recovery_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/recovery"
	"github.com/metad/metad/scale"
	st "github.com/metad/metad/scale/scaletest"
	"github.com/metad/metad/workerslot"
)

const graph = "src = x > y = z"

// populate returns a cluster whose jobs each have 400 actors.
func populate(b *testing.B, workers, jobs int) *st.Cluster {
	c := st.New(b)
	for i := range workers {
		c.Set(fmt.Sprint("w", i), st.Weight(4), st.Zone(fmt.Sprint("z", i%3)))
	}
	for i := range jobs {
		plan, err := scale.Create(c.Cluster, st.Spec(fmt.Sprint("j", i), 100, graph))
		require.NoError(b, err)
		c.Catalog.PutJob(plan.Jobs[0])
		c.Next = plan.Next
	}
	return c
}

func bench(b *testing.B, name string, planner func() (scale.Plan, error)) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, err := planner(); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkPlanners(b *testing.B) {
	for _, size := range []struct{ workers, jobs int }{{100, 1}, {1000, 2500}} {
		b.Run(fmt.Sprintf("%d workers", size.workers), func(b *testing.B) {
			c := populate(b, size.workers, size.jobs)
			deltas := scale.Deltas{}
			for _, name := range []string{"j0/src", "j0/y"} {
				actors := c.Fragment(name).Layout.Actors()
				deltas[c.Fragment(name).ID] = workerslot.Counts{actors[0].Worker: -1, actors[1].Worker: 1}
			}
			bench(b, "reschedule", func() (scale.Plan, error) { return scale.Reschedule(c.Cluster, deltas, false) })
			bench(b, "create", func() (scale.Plan, error) { return scale.Create(c.Cluster, st.Spec("new", 100, graph)) })
			bench(b, "settle idle", func() (scale.Plan, error) { return scale.Settle(c.Cluster, 1, true) })
			bench(b, "rebalance idle", func() (scale.Plan, error) { return scale.Rebalance(c.Cluster, false) })
			for i := range size.workers / 100 {
				c.Set(fmt.Sprint("new", i), st.Weight(4), st.Zone(fmt.Sprint("z", i%3)))
			}
			bench(b, "rebalance after growth", func() (scale.Plan, error) { return scale.Rebalance(c.Cluster, false) })
			c.Set("w0", st.Lose)
			bench(b, "recover", func() (scale.Plan, error) { return recovery.Plan(c.Cluster, []catalog.JobID{1}) })
		})
	}
}

// BenchmarkWideSource should take about ten times as long for ten times the actors and splits.
func BenchmarkWideSource(b *testing.B) {
	for _, actors := range []int{400, 4000} {
		c := st.New(b)
		for i := range 20 {
			c.Set(fmt.Sprint("w", i), st.Weight(200))
		}
		spec := st.Spec("j", catalog.Policy(actors/2), "src > x")
		spec.VNodes = 4096
		c.Apply(scale.Create(c.Cluster, spec))
		c.Feed("j/src", st.Splits(actors*5/4)...)
		bench(b, fmt.Sprint(actors), func() (scale.Plan, error) { return scale.SetPolicy(c.Cluster, 1, 0, catalog.Policy(actors)) })
	}
}
