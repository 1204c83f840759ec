package scale

import (
	"maps"
	"slices"
)

// improve shares out each group again, and reports whether any changed. A job's hosts count as less
// loaded, as they do when it is created, so it takes on another worker only if that is clearly emptier.
// The worker that an actor leaves is always a host, so no move makes the true loads less even.
func improve(groups []*Group, tolerance float64) (changed bool) {
	var c chooser
	for siblings := range byJob(groups) {
		c.hosts = hostsOf(siblings[0], siblings)
		for _, g := range siblings {
			if c.mayImprove(g, tolerance) && c.reshare(g, tolerance) {
				c.hosts, changed = hostsOf(g, siblings), true
			}
		}
	}
	return changed
}

// reshare places a group's actors afresh, and reports whether any moved. Without room for all, none does.
func (c *chooser) reshare(g *Group, tolerance float64) bool {
	g.respread(g.total)
	c.reset(g, tolerance)
	for g.short() {
		if !c.place() {
			g.setCounts(g.home)
		}
	}
	return !maps.Equal(g.counts, g.home)
}

// mayImprove is false only if reshare would move nothing, and costs a small part of it. Each actor
// on a worker or in a zone makes the next one there rank worse. So if no one actor has a better
// place than its own, no set of actors has.
func (c *chooser) mayImprove(g *Group, tolerance float64) bool {
	g.Aim(g.total)
	c.turnTo(g, tolerance)
	if c.size < g.total && g.onAny(g.unfit) {
		return true
	}
	// A move within a zone leaves the zone's count alone, so it is rated apart from those across zones.
	across, within := trade{}, make([]trade, len(c.zoneCounts))
	for _, tier := range c.candidates.tiers {
		zone := tier[0].zone.index
		from, to, overfull := c.extremes(tier)
		if overfull {
			return true
		}
		if from.node != nil {
			across.leave(c.rank(from, int(c.zoneCounts[zone])-1))
			within[zone].leave(c.rank(from, 0))
		}
		if to.node != nil {
			across.take(c.rank(to, int(c.zoneCounts[zone])))
			within[zone].take(c.rank(to, 0))
		}
	}
	return across.pays() || slices.ContainsFunc(within, trade.pays)
}

// extremes returns the worst place that the group has in a tier, and the best that it could add.
// Overfull says that it has an actor which its worker has no room for.
func (c *chooser) extremes(t tier) (worst, best place, overfull bool) {
	cost := c.group.cost()
	for _, n := range t {
		count := int(c.counts[n.index])
		if count > 0 {
			overfull = overfull || n.room() < 0
			if p := (place{n, count - 1, n.actors - cost, true}); worst.node == nil || c.emptier(worst, p) {
				worst = p
			}
		}
		if p := (place{n, count, n.actors, false}); (best.node == nil || c.emptier(p, best)) && c.open(n) {
			best = p
		}
	}
	return worst, best, overfull
}

func (c *chooser) emptier(p, other place) bool {
	return p.count < other.count || p.count == other.count && c.burden(p) < c.burden(other)
}

// A trade is the worst place that a group could leave, and the best that it could take instead.
type trade struct {
	worst, best fullRank
	offered     bool
}

func (t *trade) leave(r fullRank) {
	if less(&t.worst, &r) {
		t.worst = r
	}
}

func (t *trade) take(r fullRank) {
	if !t.offered || less(&r, &t.best) {
		t.best, t.offered = r, true
	}
}

func (t trade) pays() bool { return t.offered && less(&t.best, &t.worst) }
