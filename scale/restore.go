package scale

import (
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// Restore puts the group's actors back on the workers that had them earlier, lost ones included. It changes
// nothing if earlier returns nil, or if a worker cannot take its actors back. It is exported for package recovery.
func (g *Group) Restore(earlier func(*catalog.Fragment) workerslot.Counts) {
	counts := earlier(g.leader)
	if counts == nil || !g.Adaptive() && counts.Total() != g.total {
		return
	}
	for id, count := range counts {
		if n, gain := g.draft.node(id), count-g.counts[id]; gain > 0 && !n.Lost && (!g.mayUse(n) || n.room() < gain*g.cost()) {
			return
		}
	}
	g.setCounts(counts)
	g.Aim(g.total)
}
