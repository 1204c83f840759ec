package scale

import (
	"cmp"
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// Settle moves the groups that a job decides for off draining workers and, with autoScale, lets the
// adaptive ones follow the cluster. Without it they keep their size as far as free slots allow.
//
// It does what it can: the plan holds even if waiting, an ErrNoRoom error, says why some actors must
// stay. Once the plan is applied, the next is empty. If max_actors lets only some of the draining
// workers empty, those that must stay anyway take actors from the others.
func Settle(c Cluster, job catalog.JobID, autoScale bool) (plan Plan, waiting error) {
	d := NewDraft(c)
	groups := d.Groups(job)
	if !slices.ContainsFunc(groups, func(g *Group) bool { return g.mayChange(autoScale) }) {
		return Plan{Next: c.Next}, nil
	}
	drained := make([]workerslot.Counts, len(groups))
	for i, g := range groups {
		drained[i] = g.Vacate((*catalog.Worker).Draining)
		if g.Adaptive() {
			g.need = min(g.want, g.onLost()+1) // actors on lost workers are recovery's, and count for nothing here
			if autoScale {
				g.adapt()
			}
		}
	}
	fill(groups)
	var stuck []*Group
	for i, g := range groups {
		if g.short() && len(drained[i]) > 0 {
			g.putBack(drained[i])
			stuck = append(stuck, g)
		}
	}
	d.consolidate(stuck)
	plan, err := d.Plan()
	if err != nil {
		return Plan{Next: c.Next}, err
	}
	if len(stuck) > 0 {
		waiting = d.refuseToDrain(stuck)
	}
	return plan, waiting
}

// mayChange reports whether Settle may have work with the group. With most, it has none.
func (g *Group) mayChange(autoScale bool) bool {
	if !autoScale || !g.Adaptive() {
		return g.onAny((*catalog.Worker).Draining)
	}
	return g.onAny(func(w *catalog.Worker) bool { return w.Draining() || g.counts[w.ID] > weightOf(w) }) ||
		g.total < g.maxAdaptive() && g.hasFreeSlot()
}

func (g *Group) onLost() (count int) {
	for id, n := range g.counts {
		if g.draft.node(id).Lost {
			count += n
		}
	}
	return count
}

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
func (g *Group) putBack(drained workerslot.Counts) {
	left := g.need - g.total
	if g.Adaptive() {
		left, g.capped = drained.Total(), false
	}
	for _, n := range slices.Backward(g.draft.drainingAmong(drained)) {
		back := min(left, drained[n.ID])
		g.add(n, back)
		left -= back
	}
}

// consolidate packs actors that max_actors keeps on draining workers onto as few of those as can
// hold them all, so that the other drains finish. Actors only move later in the drain order, so they
// never come back, and never to an empty worker, whose drain is over.
func (d *Draft) consolidate(stuck []*Group) {
	for moved := len(stuck) > 0; moved; {
		moved = false
		lastHosts := d.lastHosts()
		for _, g := range stuck {
			moved = slices.ContainsFunc(d.allNodes(), g.mayUse) && g.moveTo(lastHosts) || moved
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
func (g *Group) moveTo(lastHosts []*node) (moved bool) {
	open := lastHosts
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
func (d *Draft) refuseToDrain(stuck []*Group) error {
	var groups, hosts []string
	kept := workerslot.Counts{}
	for _, g := range stuck {
		groups = append(groups, g.name())
		for _, n := range d.drainingAmong(g.counts) {
			kept[n.ID] += g.counts[n.ID]
		}
	}
	for _, n := range d.drainingAmong(kept) {
		hosts = append(hosts, n.Name)
	}
	reason, hint := stuck[0].obstacle()
	return catalog.Refuse(catalog.ErrNoRoom, hint, "%s must keep %s on %s: %s", abridge(groups), actors(kept.Total()), abridge(hosts), reason)
}
