package scale

import (
	"cmp"
	"maps"
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// Fill adds actors to groups of one draft until each has what it aims for. Where max_actors is tight
// they take turns, and adaptive ones make way for those in need. If a group is still short, Fill
// returns an ErrNoRoom error that says what stands in the way, and the draft is of no more use.
func Fill(groups []*Group) error {
	if len(groups) == 0 {
		return nil
	}
	if err := groups[0].draft.checkSize(); err != nil {
		return err
	}
	start := make([]workerslot.Counts, len(groups))
	for i, g := range groups {
		start[i] = maps.Clone(g.counts)
	}
	fill(groups)
	short := slices.IndexFunc(groups, (*Group).short)
	if short < 0 {
		return nil
	}
	refusal := groups[short].refuseRoom()
	for i, g := range groups {
		g.setCounts(start[i])
	}
	pack(groups)
	if fill(groups); slices.ContainsFunc(groups, (*Group).short) {
		return refusal
	}
	return nil
}

// pack is the second try, for when spreading actors out has left room only in pieces too small for
// a group. It fills up the workers with the least room first, and so keeps the large gaps whole.
func pack(groups []*Group) {
	for _, c := range slices.Concat(byDifficulty(choosers(groups, (*Group).short))...) {
		g, nodes := c.group, slices.Concat(c.candidates.tiers...)
		slices.SortFunc(nodes, func(a, b *node) int { return cmp.Or(cmp.Compare(a.room(), b.room()), cmp.Compare(a.ID, b.ID)) })
		for _, n := range nodes {
			if fit := min(g.need-g.total, n.room()/g.cost()); fit > 0 {
				g.add(n, fit)
			}
		}
	}
}

func (g *Group) short() bool { return g.total < g.need }

func (g *Group) belowTarget() bool { return g.total < g.want }

func fill(groups []*Group) {
	// An adaptive group that has grown elsewhere can give up a place that was its only one.
	for again := true; again; {
		for _, class := range byDifficulty(choosers(groups, (*Group).short)) {
			takeTurns(class, (*Group).short)
		}
		evicted := evictFor(groups)
		growing := choosers(groups, (*Group).belowTarget)
		grew := takeTurns(growing, (*Group).belowTarget)
		again = (evicted || grew) && slices.ContainsFunc(groups, (*Group).short)
		for _, c := range growing {
			c.group.capped = c.group.Adaptive() && c.group.belowTarget() && c.hasFreeSlot()
		}
	}
}

func choosers(groups []*Group, lacks func(*Group) bool) []*chooser {
	var all []*chooser
	hosts := map[*catalog.Job]*hostSet{} // shared by the groups of one job
	for _, g := range groups {
		if lacks(g) {
			c := &chooser{}
			if g.candidates().workers > fewWorkers {
				if hosts[g.decider] == nil {
					hosts[g.decider] = hostsOf(g, groups)
				}
				c.hosts = hosts[g.decider]
			}
			c.reset(g, anyLoad)
			all = append(all, c)
		}
	}
	return all
}

// byDifficulty sorts groups into classes, the hardest to fit first: those with the fewest workers
// to choose from, then those with the most members.
func byDifficulty(all []*chooser) (classes [][]*chooser) {
	harder := func(a, b *chooser) int {
		return cmp.Or(cmp.Compare(a.candidates.workers, b.candidates.workers), cmp.Compare(b.group.cost(), a.group.cost()))
	}
	slices.SortStableFunc(all, harder)
	start := 0
	for i, c := range all {
		if i+1 == len(all) || harder(c, all[i+1]) != 0 {
			classes, start = append(classes, all[start:i+1]), i+1
		}
	}
	return classes
}

// takeTurns adds an actor to the smallest group that lacks one, for as long as there is room.
// It reports whether it added any.
func takeTurns(all []*chooser, lacks func(*Group) bool) (added bool) {
	all = slices.Clone(all)
	for size := 0; len(all) > 0; size++ {
		all = slices.DeleteFunc(all, func(c *chooser) bool {
			if c.group.total > size {
				return false
			}
			placed := lacks(c.group) && c.place()
			added = added || placed
			return !placed
		})
	}
	return added
}

// evictFor gives the groups that are short the room of adaptive ones, a worker at a time.
// It reports whether that placed any actor.
func evictFor(groups []*Group) (placed bool) {
	for _, g := range groups {
		if !g.short() {
			continue
		}
		donors := slices.DeleteFunc(slices.Clone(groups), func(o *Group) bool { return o == g || !o.Adaptive() })
		queue := slices.Clone(g.draft.allNodes())
		for ; len(queue) > 0 && g.short(); queue = queue[1:] {
			if n := queue[0]; g.mayUse(n) && evict(donors, n, g.cost()) {
				g.add(n, 1)
				queue, placed = append(queue, n), true
			}
		}
	}
	return placed
}

// evict makes this much room on a node by shrinking the largest donors, or changes nothing.
func evict(donors []*Group, n *node, room int) bool {
	spare := func(g *Group) int { return max(0, min(g.counts[n.ID], g.total-g.need)) }
	possible := n.room()
	for _, g := range donors {
		possible += spare(g) * g.cost()
	}
	if possible < room {
		return false
	}
	for n.room() < room {
		slices.MaxFunc(donors, func(a, b *Group) int {
			return cmp.Or(cmp.Compare(min(spare(a), 1), min(spare(b), 1)), cmp.Compare(a.total, b.total))
		}).add(n, -1)
	}
	return true
}

// Shed takes actors of these groups off the workers that are above their max_actors: first what
// adaptive groups can spare, then from the group that has the most there.
func Shed(groups []*Group) {
	over := map[workerslot.WorkerID]*node{}
	for _, g := range groups {
		for id := range g.counts {
			if n := g.draft.node(id); n.room() < 0 {
				over[id] = n
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(over)) {
		expendable := func(g *Group) int {
			if g.Adaptive() && g.total > 1 {
				return min(g.counts[id], 1)
			}
			return 0
		}
		for over[id].room() < 0 {
			g := slices.MaxFunc(groups, func(a, b *Group) int {
				return cmp.Or(cmp.Compare(expendable(a), expendable(b)), cmp.Compare(a.counts[id], b.counts[id]))
			})
			if g.counts[id] == 0 {
				break
			}
			g.add(over[id], -1)
		}
	}
}
