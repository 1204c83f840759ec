package scale_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	st "github.com/metad/metad/scale/scaletest"
	"github.com/metad/metad/workerslot"
)

// A shape is a cluster whose jobs each have four fragments of 100 actors.
type shape struct {
	name          string
	workers, jobs int
	// pools is how many placements share out the workers and the jobs, if any do.
	pools  int
	policy catalog.Policy
}

func (s shape) join(c *st.Cluster, i int) {
	c.Set(fmt.Sprint("w", i), st.Weight(1), func(w *catalog.Worker) {
		w.Labels = catalog.Labels{"zone": fmt.Sprint(i % 3), "pool": fmt.Sprint(i % max(s.pools, 1))}
	})
}

func (s shape) job(i int) catalog.Spec {
	spec := st.Spec(fmt.Sprint("j", i), s.policy, "a > b > c > d")
	if s.pools > 0 {
		spec.Placement = catalog.Labels{"pool": fmt.Sprint(i % s.pools)}
	}
	return spec
}

func (s shape) build(b *testing.B) *st.Cluster {
	c := st.New(b)
	for i := range s.workers {
		s.join(c, i)
	}
	for i := range s.jobs {
		plan, err := scale.Create(c.Cluster, s.job(i))
		require.NoError(b, err)
		c.Catalog.PutJob(plan.Jobs[0])
		c.Next = plan.Next
	}
	return c
}

func measure(b *testing.B, name string, planner func() (scale.Plan, error)) {
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, err := planner(); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkCluster times one call of each planner. A reschedule should cost the same in every shape.
func BenchmarkCluster(b *testing.B) {
	for _, s := range []shape{
		{"small", 100, 1, 0, 100},
		{"spread", 1000, 2500, 0, 100},
		{"pools", 1000, 2500, 10, 100},
		{"adaptive", 1000, 2500, 10, catalog.Adaptive},
	} {
		b.Run(s.name, func(b *testing.B) {
			c, deltas := s.build(b), scale.Deltas{}
			for _, f := range c.Job("j0").Fragments {
				deltas[f.ID] = workerslot.Counts{f.Layout.Actors()[0].Worker: 1}
			}
			measure(b, "reschedule", func() (scale.Plan, error) { return scale.Reschedule(c.Cluster, deltas, false) })
			measure(b, "create", func() (scale.Plan, error) { return scale.Create(c.Cluster, s.job(s.jobs)) })
			rebalance := func() (scale.Plan, error) { return scale.Rebalance(c.Cluster, false) }
			measure(b, "rebalance", rebalance)

			s.join(c, s.workers)
			measure(b, "rebalance after a join", rebalance)
			measure(b, "settle all after a join", func() (scale.Plan, error) {
				for job := range c.Catalog.Jobs() {
					if plan, err := scale.Settle(c.Cluster, job.ID, true); err != nil {
						return plan, err
					}
				}
				return scale.Plan{}, nil
			})
		})
	}
}

func BenchmarkWideJob(b *testing.B) {
	c := st.New(b)
	c.Set("A B C D E F G H I J", st.Weight(100))
	spec := st.Spec("j", 1000, "a > b > c > d > e > f > g > h > i > j")
	spec.VNodes = 1024
	measure(b, "create", func() (scale.Plan, error) { return scale.Create(c.Cluster, spec) })
}
