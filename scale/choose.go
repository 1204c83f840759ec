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
	byLoad            // all actors on the worker, for its weight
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
	// tolerance is the load, in actors for each unit of weight, above which a worker is overloaded.
	tolerance float64
	// The workers that the group may use have weight in all, and share size of its actors.
	size, weight int
	options      []option
	allZones     []*zoneOption
	zones        lazyHeap[*zoneOption]
}

// An option is a worker that the group may use.
type option struct {
	*node
	count, home int
}

// A zoneOption keeps a zone's workers together, since an actor on one changes the rank of all.
type zoneOption struct {
	count, weight int
	members       []*option
	workers       lazyHeap[*option]
}

// reset turns the chooser to a group, in the same memory: Rebalance turns one to every group there is.
func (c *chooser) reset(g *Group, tolerance float64) {
	nodes := g.draft.allNodes()
	c.group, c.tolerance, c.size, c.weight = g, tolerance, g.want-g.total, 0
	c.options = slices.Grow(c.options[:0], len(nodes))
	for len(c.allZones) < len(g.draft.zones) {
		c.allZones = append(c.allZones, new(zoneOption))
	}
	for _, z := range c.allZones {
		z.count, z.weight, z.members = 0, 0, z.members[:0]
	}
	for _, n := range nodes {
		if g.mayUse(n) {
			c.options = append(c.options, option{node: n, count: g.counts[n.ID], home: g.home[n.ID]})
			o, z := &c.options[len(c.options)-1], c.allZones[n.zone.index]
			z.count, z.weight, z.members = z.count+o.count, z.weight+n.weight(), append(z.members, o)
			c.size, c.weight = c.size+o.count, c.weight+n.weight()
		}
	}
	for _, z := range c.allZones {
		z.workers.reset(z.members, c.rankWorker)
	}
	c.zones.reset(c.allZones, c.rankZone)
}

// place adds one actor, and reports whether there was room.
func (c *chooser) place() bool {
	z, ok := c.zones.best()
	if !ok {
		return false
	}
	o, _ := z.item.workers.best()
	o.item.count++
	z.item.count++
	c.group.add(o.item.node, 1)
	return true
}

// wanted reports whether the group would add an actor to the worker, given room.
func (c *chooser) wanted(o *option) bool { return !c.group.Adaptive() || o.count < o.weight() }

func (c *chooser) rankWorker(o *option) (r rank, ok bool) {
	cost, weight := c.group.cost(), o.weight()
	if o.room() < cost || !c.wanted(o) {
		return r, false
	}
	switch share := int64(c.size) * int64(weight); {
	case int64(o.count+1)*int64(c.weight) <= share:
		r[byShare] = ratio(2*o.count+1, weight)
	case int64(o.count)*int64(c.weight) < share:
		r[byQuota] = 1
	default:
		r[byQuota], r[byShare] = 2, ratio(2*o.count+1, weight)
	}
	if o.count >= o.home {
		r[bySettled], r[byHome] = 1, 1
	} else if ratio(o.actors+cost, weight) > c.tolerance {
		r[bySettled] = 1
	}
	// This is what the actor adds to the sum of load²/weight, which is least when loads follow weights.
	r[byLoad] = ratio(2*o.actors+cost, weight)
	r[byID] = float64(o.ID)
	return r, true
}

func (c *chooser) rankZone(z *zoneOption) (rank, bool) {
	o, ok := z.workers.best()
	if ok {
		o.rank[byZone] = ratio(z.count, z.weight)
		o.rank[byZoneLoad] = ratio(o.item.zone.actors, o.item.zone.weight)
	}
	return o.rank, ok
}
