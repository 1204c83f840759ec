package scale

import (
	"cmp"
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// A drain is one group's move off the draining workers. It sees to the actors that find no room elsewhere.
type drain struct {
	group *Group
	// lifted is how many actors were taken off each of those workers.
	lifted workerslot.Counts
}

func (dr drain) stuck() bool { return dr.group.short() && len(dr.lifted) > 0 }

// drainOrder sorts draining nodes, the first to be emptied first. A leaving one has little time.
func drainOrder(nodes []*node) []*node {
	urgency := func(n *node) int {
		if n.Leaving || n.Lost {
			return 0
		}
		return 1
	}
	slices.SortFunc(nodes, func(a, b *node) int { return cmp.Or(cmp.Compare(urgency(a), urgency(b)), cmp.Compare(a.ID, b.ID)) })
	return nodes
}

func (d *Draft) drainingAmong(counts workerslot.Counts) []*node {
	var nodes []*node
	for id := range counts {
		if n := d.node(id); n.Draining() {
			nodes = append(nodes, n)
		}
	}
	return drainOrder(nodes)
}

// putBack returns the actors that found no room to the draining workers that they came from.
// An adaptive group that found none at all stays whole.
func (dr drain) putBack() {
	g := dr.group
	left := g.need - g.total
	if g.Adaptive() {
		left, g.capped = dr.lifted.Total(), false
	}
	for _, n := range slices.Backward(g.draft.drainingAmong(dr.lifted)) {
		back := min(left, dr.lifted[n.ID])
		g.add(n, back)
		left -= back
	}
}

// consolidate packs actors that max_actors keeps on draining workers onto as few of those as can
// hold them all, so that the other drains finish. Actors only move later in the drain order, so they
// never come back, and never to an empty worker, whose drain is over.
func (d *Draft) consolidate(stuck []drain) {
	for moved := len(stuck) > 0; moved; {
		moved = false
		lastHosts := d.lastHosts()
		for _, dr := range stuck {
			moved = slices.ContainsFunc(d.allNodes(), dr.group.mayUse) && dr.moveTo(lastHosts) || moved
		}
	}
}

// lastHosts returns the last draining workers that can hold the actors of all, or nil if none can.
func (d *Draft) lastHosts() []*node {
	hosts := drainOrder(slices.DeleteFunc(slices.Clone(d.allNodes()), func(n *node) bool { return !n.Draining() || n.actors == 0 }))
	unplaced := 0
	for _, n := range hosts {
		unplaced += n.actors
	}
	for i, n := range slices.Backward(hosts) {
		if n.Leaving || n.Lost {
			break
		}
		if unplaced -= n.actors + max(n.room(), 0); unplaced <= 0 {
			return hosts[i:]
		}
	}
	return nil
}

// moveTo moves the group's actors from other draining workers to those that stay longest, and reports whether any moved.
func (dr drain) moveTo(lastHosts []*node) (moved bool) {
	g, open := dr.group, lastHosts
	for _, from := range g.draft.drainingAmong(g.counts) {
		if len(lastHosts) == 0 || slices.Contains(lastHosts, from) {
			break
		}
		for len(open) > 0 && g.counts[from.ID] > 0 {
			to := open[len(open)-1]
			count := min(g.counts[from.ID], to.room()/g.cost())
			if count <= 0 || !g.Admits(to.Worker) {
				open = open[:len(open)-1]
				continue
			}
			g.add(from, -count)
			g.add(to, count)
			g.lastHosts, moved = append(g.lastHosts, to), true
		}
	}
	return moved
}

// refuseToDrain names all that must stay, since it is shown for each of those workers.
func (d *Draft) refuseToDrain(stuck []drain) error {
	var groups, hosts []string
	kept := workerslot.Counts{}
	for _, dr := range stuck {
		g := dr.group
		groups = append(groups, g.name())
		for _, n := range d.drainingAmong(g.counts) {
			kept[n.ID] += g.counts[n.ID]
		}
	}
	for _, n := range d.drainingAmong(kept) {
		hosts = append(hosts, n.Name)
	}
	reason, hint := stuck[0].group.obstacle()
	return catalog.Refuse(catalog.ErrNoRoom, hint, "%s must keep %s on %s: %s", abridge(groups), actors(kept.Total()), abridge(hosts), reason)
}
