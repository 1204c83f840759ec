package scale

// candidates are the workers that a group may add actors to. Groups with equal constraints share them.
type candidates struct {
	// positions is by the nodes' indexes, and zoneSlots by the zones'.
	positions      []position
	zoneSlots      []int
	workers, slots int
	tiers          []tier
}

// A tier is workers of one zone and weight, in id order. Only their loads tell them apart.
type tier []*node

// A position is where a node is among the tiers, if it is a candidate.
type position struct {
	listed      bool
	tier, index int32
}

func (g *Group) candidates() *candidates {
	d, key := g.draft, g.asks.key()
	if d.byPlacement[key] == nil {
		d.byPlacement[key] = newCandidates(g)
	}
	return d.byPlacement[key]
}

func newCandidates(g *Group) *candidates {
	nodes := g.draft.allNodes()
	r := &candidates{positions: make([]position, len(nodes)), zoneSlots: make([]int, len(g.draft.zones))}
	tierOf := map[[2]int32]int{}
	for _, n := range nodes {
		if !g.mayUse(n) {
			continue
		}
		r.workers++
		r.slots += n.weight
		r.zoneSlots[n.zone.index] += n.weight
		kind := [2]int32{int32(n.zone.index), int32(n.weight)}
		i, known := tierOf[kind]
		if !known {
			i = len(r.tiers)
			tierOf[kind], r.tiers = i, append(r.tiers, nil)
		}
		r.positions[n.index] = position{listed: true, tier: int32(i), index: int32(len(r.tiers[i]))}
		r.tiers[i] = append(r.tiers[i], n)
	}
	return r
}

func (r *candidates) contains(n *node) bool { return !n.Lost && r.positions[n.index].listed }

// hasFreeSlot reports whether the group has fewer actors than its weight on a worker that it may use.
// Unlike finding its candidates, that needs no worker's load.
func (g *Group) hasFreeSlot() bool {
	for w := range g.draft.catalog.Workers() {
		if w.Schedulable() && g.Admits(w) && g.counts[w.ID] < weightOf(w) {
			return true
		}
	}
	return false
}
