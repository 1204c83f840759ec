package scale

import (
	"math"
	"slices"
)

// What decides where a group's next actor goes, the weightiest first.
const (
	byQuota    = iota // workers below their share of the group rounded down, then up, then the rest
	byShare           // the group's actors on the worker, for its weight
	byStaying         // where an actor already is, unless the worker is overloaded
	byZone            // the group's actors in the zone, for its weight
	byLoad            // all actors on the worker, for its weight; less if it hosts the job already
	byHome            // where an actor already is
	byZoneLoad        // all actors in the zone, for its weight
	byID
	criteria
)

// anyLoad is the tolerance that never moves an actor for its worker's load.
const anyLoad = math.MaxFloat64

// A chooser gives a group one actor at a time, each on the best worker that has room.
type chooser struct {
	group      *Group
	candidates *candidates
	// tolerance is the load, in actors for each unit of weight, above which a worker is overloaded.
	tolerance float64
	// size is how many of the group's actors the candidates are to share.
	size int
	// The group's actors on candidates, by the indexes of nodes and of zones.
	counts, homes, zoneCounts []int32
	hosts                     *hostSet
	// known is how many of its members the heaps have been told of.
	known int

	// An actor on one worker changes the rank of its whole zone, but not the order within a tier.
	// So each tier has a heap of its own, and only their best workers are compared in full.
	workers []lazyHeap[*node, score]
	tiers   lazyHeap[*lazyHeap[*node, score], fullRank]
}

// A place is where one actor of the group could be.
type place struct {
	*node
	// count is the group's other actors on the worker, and others is all that it has besides.
	count, others int
	// home says that the actor is already there.
	home bool
}

// turnTo reads a group's counts, into the same memory: Rebalance turns a chooser to every group there is.
func (c *chooser) turnTo(g *Group, tolerance float64) {
	c.group, c.candidates, c.tolerance, c.size = g, g.candidates(), tolerance, g.want-g.total
	c.counts, c.zoneCounts = zeroed(c.counts, len(c.candidates.positions)), zeroed(c.zoneCounts, len(c.candidates.zoneSlots))
	for id, count := range g.counts {
		if n := g.draft.node(id); c.candidates.contains(n) {
			c.counts[n.index] = int32(count)
			c.zoneCounts[n.zone.index] += int32(count)
			c.size += count
		}
	}
}

// reset makes the chooser ready to place a group's actors.
func (c *chooser) reset(g *Group, tolerance float64) {
	c.turnTo(g, tolerance)
	c.homes = zeroed(c.homes, len(c.counts))
	for id, count := range g.home {
		if n := g.draft.node(id); c.candidates.contains(n) {
			c.homes[n.index] = int32(count)
		}
	}
	c.workers = slices.Grow(c.workers[:0], len(c.candidates.tiers))[:len(c.candidates.tiers)]
	heaps := make([]*lazyHeap[*node, score], len(c.workers))
	for i, tier := range c.candidates.tiers {
		heaps[i] = &c.workers[i]
		heaps[i].reset(tier, c.rankInTier)
	}
	c.tiers.reset(heaps, c.rankTier)
	c.known = c.hosts.size()
}

func zeroed(s []int32, size int) []int32 { return append(s[:0], make([]int32, size)...) }

// place adds one actor, and reports whether there was room.
func (c *chooser) place() bool {
	c.catchUp()
	tier, ok := c.tiers.best()
	if !ok {
		return false
	}
	n, _ := tier.best()
	c.counts[n.index]++
	c.zoneCounts[n.zone.index]++
	c.group.add(n, 1)
	if c.hosts.add(n) {
		c.known++
	}
	return true
}

// catchUp tells the heaps of the workers that the job's other groups have made its hosts.
func (c *chooser) catchUp() {
	for ; c.known < c.hosts.size(); c.known++ {
		if s := c.candidates.positions[c.hosts.members[c.known].index]; s.listed {
			c.workers[s.tier].raise(int(s.index))
			c.tiers.raise(int(s.tier))
		}
	}
}

// open reports whether the group may have one more actor on one of its candidates.
func (c *chooser) open(n *node) bool {
	return n.room() >= c.group.cost() && (int(c.counts[n.index]) < n.weight || !c.group.Adaptive())
}

// hasFreeSlot reports whether a candidate has fewer of the group's actors than its weight.
func (c *chooser) hasFreeSlot() bool {
	free := func(n *node) bool { return int(c.counts[n.index]) < n.weight }
	return slices.ContainsFunc(c.candidates.tiers, func(t tier) bool { return slices.ContainsFunc(t, free) })
}

func (c *chooser) next(n *node) place {
	count := c.counts[n.index]
	return place{node: n, count: int(count), others: n.actors, home: count < c.homes[n.index]}
}

func (c *chooser) stays(p place) bool {
	return p.home && ratio(p.others+c.group.cost(), p.weight) <= c.tolerance
}

// burden, over the worker's weight, follows what the actor adds to the sum of load²/weight, which is
// least when loads follow weights.
func (c *chooser) burden(p place) int {
	if c.hosts.contains(p.node) {
		return hostLoad * (2*p.others + c.group.cost())
	}
	return fullLoad * (2*p.others + c.group.cost())
}

// rankInTier orders the workers of one tier as rank does, at a fraction of its cost. What sets them
// apart is all whole numbers, which serve as the digits of one.
func (c *chooser) rankInTier(n *node) (score, bool) {
	p := c.next(n)
	share, load := float64(2*p.count)+unless(c.stays(p)), float64(2*c.burden(p))+unless(p.home)
	return score{share*(1<<34) + load}, c.open(n)
}

func (c *chooser) rankTier(tier *lazyHeap[*node, score]) (fullRank, bool) {
	n, ok := tier.best()
	if !ok {
		return fullRank{}, false
	}
	return c.rank(c.next(n), int(c.zoneCounts[n.zone.index])), true
}

// rank rates a place, in a zone that has this many other actors of the group.
func (c *chooser) rank(p place, inZone int) (r fullRank) {
	switch share, slots := int64(c.size)*int64(p.weight), int64(c.candidates.slots); {
	case int64(p.count+1)*slots <= share:
		r[byShare] = ratio(2*p.count+1, p.weight)
	case int64(p.count)*slots < share:
		r[byQuota] = 1
	default:
		r[byQuota], r[byShare] = 2, ratio(2*p.count+1, p.weight)
	}
	r[byStaying] = unless(c.stays(p))
	r[byZone] = ratio(inZone, c.candidates.zoneSlots[p.zone.index])
	r[byLoad] = ratio(c.burden(p), p.weight)
	r[byHome] = unless(p.home)
	r[byZoneLoad] = ratio(p.zone.actors, p.zone.weight)
	r[byID] = float64(p.index)
	return r
}

func unless(good bool) float64 {
	if good {
		return 0
	}
	return 1
}
