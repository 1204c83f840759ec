package scale

import (
	"math"
	"slices"
)

// What decides where a group's next actor goes, the weightiest first.
const (
	byQuota    = iota // workers below their share of the group rounded down, then up, then the rest
	byShare           // the group's actors on the worker, for its weight
	bySettled         // where an actor already is, unless the worker is overloaded
	byZone            // the group's actors in the zone, for its weight
	byLoad            // all actors on the worker, for its weight; less if it is in the job's company
	byHome            // where an actor already is
	byZoneLoad        // all actors in the zone, for its weight
	byID
	criteria
)

// anyLoad is the tolerance that never moves an actor for its worker's load.
const anyLoad = math.MaxFloat64

// A chooser gives a group one actor at a time, each on the best worker that has room.
type chooser struct {
	group *Group
	reach *reach
	// tolerance is the load, in actors for each unit of weight, above which a worker is overloaded.
	tolerance float64
	// size is how many of the group's actors the workers in reach are to share.
	size int
	// The group's actors in reach, by the indexes of nodes and of zones.
	counts, homes, zoneCounts []int32
	company                   *company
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
	c.group, c.reach, c.tolerance, c.size = g, g.reach(), tolerance, g.want-g.total
	c.counts, c.zoneCounts = zeroed(c.counts, len(c.reach.seats)), zeroed(c.zoneCounts, len(c.reach.zoneSlots))
	for id, count := range g.counts {
		if n := g.draft.node(id); c.reach.contains(n) {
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
		if n := g.draft.node(id); c.reach.contains(n) {
			c.homes[n.index] = int32(count)
		}
	}
	c.workers = slices.Grow(c.workers[:0], len(c.reach.tiers))[:len(c.reach.tiers)]
	heaps := make([]*lazyHeap[*node, score], len(c.workers))
	for i, tier := range c.reach.tiers {
		heaps[i] = &c.workers[i]
		heaps[i].reset(tier, c.rankInTier)
	}
	c.tiers.reset(heaps, c.rankTier)
	c.known = c.company.size()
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
	if c.company.admit(n) {
		c.known++
	}
	return true
}

// catchUp tells the heaps of the workers that the job's other groups have brought into its company.
func (c *chooser) catchUp() {
	for ; c.known < c.company.size(); c.known++ {
		if s := c.reach.seats[c.company.members[c.known].index]; s.taken {
			c.workers[s.tier].raise(int(s.index))
			c.tiers.raise(int(s.tier))
		}
	}
}

// open reports whether the group may have one more actor on a worker in its reach.
func (c *chooser) open(n *node) bool {
	return n.room() >= c.group.cost() && (int(c.counts[n.index]) < n.weight || !c.group.Adaptive())
}

// hasFreeSlot reports whether a worker in reach has fewer of the group's actors than its weight.
func (c *chooser) hasFreeSlot() bool {
	free := func(n *node) bool { return int(c.counts[n.index]) < n.weight }
	return slices.ContainsFunc(c.reach.tiers, func(t tier) bool { return slices.ContainsFunc(t, free) })
}

func (c *chooser) next(n *node) place {
	count := c.counts[n.index]
	return place{node: n, count: int(count), others: n.actors, home: count < c.homes[n.index]}
}

func (c *chooser) settled(p place) bool {
	return p.home && ratio(p.others+c.group.cost(), p.weight) <= c.tolerance
}

// burden, over the worker's weight, follows what the actor adds to the sum of load²/weight, which is
// least when loads follow weights.
func (c *chooser) burden(p place) int {
	if c.company.contains(p.node) {
		return companyLoad * (2*p.others + c.group.cost())
	}
	return fullLoad * (2*p.others + c.group.cost())
}

// rankInTier orders the workers of one tier as rank does, at a fraction of its cost. What sets them
// apart is all whole numbers, which serve as the digits of one.
func (c *chooser) rankInTier(n *node) (score, bool) {
	p := c.next(n)
	share, load := float64(2*p.count)+unless(c.settled(p)), float64(2*c.burden(p))+unless(p.home)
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
	switch share, slots := int64(c.size)*int64(p.weight), int64(c.reach.slots); {
	case int64(p.count+1)*slots <= share:
		r[byShare] = ratio(2*p.count+1, p.weight)
	case int64(p.count)*slots < share:
		r[byQuota] = 1
	default:
		r[byQuota], r[byShare] = 2, ratio(2*p.count+1, p.weight)
	}
	r[bySettled] = unless(c.settled(p))
	r[byZone] = ratio(inZone, c.reach.zoneSlots[p.zone.index])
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
