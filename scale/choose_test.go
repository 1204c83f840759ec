package scale

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// TestHeapsFindTheBestWorker holds the heaps against a look at every worker, while a job's groups
// change each other's ranks.
func TestHeapsFindTheBestWorker(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		c := Cluster{Catalog: catalog.New(), Next: catalog.IDs{Job: 1, Fragment: 1, Actor: 1}, Prepared: workerslot.Counts{}}
		for id := workerslot.WorkerID(1); id <= 2*fewWorkers; id++ {
			weight := 1 + r.IntN(3)
			c.Catalog.PutWorker(&catalog.Worker{
				ID: id, Name: fmt.Sprint("w", id), Parallelism: weight, Labels: catalog.Labels{zoneLabel: fmt.Sprint(r.IntN(3))},
			})
			c.Prepared[id] = 50*weight + r.IntN(10)
		}
		job, next, err := c.Catalog.Build(catalog.Spec{
			Name: "j", Settings: catalog.Settings{Policy: catalog.Policy(1 + r.IntN(80)), VNodes: 256, SplitBatch: 1},
			Fragments: []catalog.FragmentSpec{{Name: "x"}, {Name: "y"}, {Name: "z"}},
		}, c.Next)
		require.NoError(t, err)
		d := NewDraft(c)
		groups := d.define(job, next)
		for _, g := range groups {
			require.NoError(t, g.obey())
		}
		all := choosers(groups, (*Group).short)
		for range 60 {
			ch := all[r.IntN(len(all))]
			rankOf := func(n *node) *fullRank { return new(ch.rank(ch.next(n), int(ch.zoneCounts[n.zone.index]))) }
			best := d.allNodes()[0]
			for _, n := range d.allNodes() {
				if less(rankOf(n), rankOf(best)) {
					best = n
				}
			}
			had := ch.counts[best.index]
			require.True(t, ch.place())
			require.Equal(t, had+1, ch.counts[best.index], "seed %d", seed)
		}
	}
}
