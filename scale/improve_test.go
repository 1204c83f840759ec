package scale

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// TestMayImproveForetellsReshare holds the short cut against the work that it saves.
func TestMayImproveForetellsReshare(t *testing.T) {
	outcomes := map[bool]int{}
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		c := Cluster{Catalog: catalog.New(), Next: catalog.IDs{Job: 1, Fragment: 1, Actor: 1}}
		var jobs []catalog.JobID
		for i := range 8 {
			c.Catalog.PutWorker(&catalog.Worker{
				ID: workerslot.WorkerID(i + 1), Name: fmt.Sprint("w", i), Parallelism: 1 + r.IntN(3),
				MaxActors: r.IntN(2) * r.IntN(12), Labels: catalog.Labels{zoneLabel: fmt.Sprint(r.IntN(3))},
			})
			plan, err := Create(c, catalog.Spec{
				Name: fmt.Sprint("j", i), Settings: catalog.Settings{Policy: catalog.Policy(1 + r.IntN(8)), VNodes: 16, SplitBatch: 1},
				Fragments: []catalog.FragmentSpec{{Name: "x"}},
			})
			if err == nil {
				c.Catalog.PutJob(plan.Jobs[0])
				c.Next, jobs = plan.Next, append(jobs, plan.Jobs[0].ID)
			}
		}
		d := NewDraft(c)
		groups, ch := d.Groups(jobs...), chooser{}
		for _, tolerance := range []float64{d.meanLoad(), 0} {
			for _, g := range groups {
				foretold := ch.mayImprove(g, tolerance)
				require.Equal(t, ch.reshare(g, tolerance), foretold, "seed %d, %s", seed, g.name())
				outcomes[foretold]++
			}
		}
	}
	require.Greater(t, min(outcomes[true], outcomes[false]), 300)
}
