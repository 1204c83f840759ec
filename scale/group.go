package scale

import (
	"cmp"
	"maps"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// A Group is a no_shuffle group in a draft. Its counts are those of each of its members, so one
// more actor of the group costs a worker as many actors as the group has members.
type Group struct {
	draft   *Draft
	members []*catalog.Fragment
	roots   []catalog.FragmentID
	decider *catalog.Job
	asks    constraints
	policy  catalog.Policy
	// leader is the member whose layout the others follow.
	leader *catalog.Fragment

	counts workerslot.Counts
	total  int
	// before is the counts in the catalog, and home those to stay close to. Neither map is ever edited.
	before, home workerslot.Counts
	// Fill must reach need actors, and goes on to want if there is room.
	need, want int

	// touched says that counts may differ from before.
	touched bool
	// joined says that some members are new, or not yet the leader's partners.
	joined bool
	// keepActors says to move actors whole, with their ids and vnodes.
	keepActors bool
	// capped says that max_actors has kept an adaptive group from what it wants.
	capped bool
	// lastHosts are the draining workers that may gain actors; see consolidate.
	lastHosts []*node
}

// open adds a group to the draft. It starts as it is, and aims to keep its size.
func (d *Draft) open(group catalog.Group) *Group {
	g := &Group{draft: d, roots: group.Roots, decider: d.catalog.JobOf(group.Roots[0]), policy: group.Policy}
	g.asks = d.constraintsOf(group.Members)
	for _, id := range group.Members {
		f := d.catalog.JobOf(id).Fragment(id)
		if g.leader == nil || g.leader.Layout == nil && f.Layout != nil {
			g.leader = f
		}
		g.members = append(g.members, f)
		d.groupOf[id] = g
	}
	g.before = countsOf(g.leader.Layout)
	g.home, g.counts, g.total = g.before, maps.Clone(g.before), g.before.Total()
	g.Aim(g.total)
	d.groups = append(d.groups, g)
	return g
}

func countsOf(l *workerslot.Layout) workerslot.Counts {
	if l == nil {
		return workerslot.Counts{}
	}
	return l.Counts()
}

func (g *Group) name() string { return g.draft.catalog.FragmentName(g.roots[0]) }

func (g *Group) cost() int { return len(g.members) }

func (g *Group) changed() bool { return g.joined || g.touched && !maps.Equal(g.counts, g.before) }

// Adaptive reports whether the group's size follows the cluster.
func (g *Group) Adaptive() bool { return g.policy == catalog.Adaptive && !g.leader.Single }

// Actors returns how many actors each member has so far.
func (g *Group) Actors() int { return g.total }

// Aim sets the size that [Fill] brings the group to. An adaptive group makes do with fewer.
func (g *Group) Aim(actors int) {
	g.need, g.want = actors, actors
	if g.Adaptive() {
		g.need = 1
	}
}

// KeepActors makes the group's actors move whole, with their ids, vnodes and splits.
// The group must keep its size.
func (g *Group) KeepActors() { g.keepActors = true }

// Admits reports whether a worker has the labels and the capabilities that all the members' jobs need.
func (g *Group) Admits(w *catalog.Worker) bool {
	return g.asks.excludedBy(w) == nil && g.asks.unmetBy(w) == nil
}

// mayUse reports whether the group may add actors to a node that has room.
func (g *Group) mayUse(n *node) bool { return n.Schedulable() && g.Admits(n.Worker) }

// unfit reports whether the group's actors should leave a worker.
func (g *Group) unfit(w *catalog.Worker) bool { return w.Lost || w.Draining() || !g.Admits(w) }

// onAny reports whether the group has an actor on such a worker.
func (g *Group) onAny(such func(*catalog.Worker) bool) bool {
	for id := range g.counts {
		if such(g.draft.worker(id)) {
			return true
		}
	}
	return false
}

func (g *Group) add(n *node, actors int) {
	if g.counts[n.ID] += actors; actors <= 0 && g.counts[n.ID] == 0 {
		delete(g.counts, n.ID)
	}
	g.total, g.touched = g.total+actors, true
	n.carry(actors * g.cost())
}

func (g *Group) setCounts(counts workerslot.Counts) {
	g.Vacate(func(*catalog.Worker) bool { return true })
	for id, count := range counts {
		g.add(g.draft.node(id), count)
	}
}

// Vacate takes the group's actors off the workers that leave says, and returns how many each had.
func (g *Group) Vacate(leave func(*catalog.Worker) bool) workerslot.Counts {
	removed := workerslot.Counts{}
	for id, count := range g.counts {
		if n := g.draft.node(id); leave(n.Worker) {
			removed[id] = count
			g.add(n, -count)
		}
	}
	return removed
}

// adapt cuts the group down to its workers' weights, and aims for every slot.
func (g *Group) adapt() {
	for id, count := range g.counts {
		if n := g.draft.node(id); count > n.weight && !n.Lost {
			g.add(n, n.weight-count)
		}
	}
	g.want = g.maxAdaptive()
}

// respread lifts the group's actors, for Fill to share out this many. Cordoned workers keep
// theirs, or their part of them if the group shrinks. So then do workers above their max_actors,
// which could take none back.
func (g *Group) respread(actors int) {
	before := g.total
	g.home = maps.Clone(g.counts)
	g.Vacate(func(w *catalog.Worker) bool {
		return g.unfit(w) || w.Schedulable() && (actors >= before || !g.draft.aboveCap(w))
	})
	g.need, g.want = actors, actors
	if actors >= before {
		return
	}
	had, kept := 0, 0
	for _, id := range g.counts.Workers() {
		had += g.counts[id]
		keep := had*actors/before - kept // rounding the running sum loses less than one actor in all
		kept += keep
		g.add(g.draft.node(id), keep-g.counts[id])
	}
}

// obey aims the group at what its policy asks for.
func (g *Group) obey() error {
	switch {
	case g.leader.Single:
		g.respread(1)
	case g.Adaptive():
		g.Vacate(g.unfit)
		g.need = 1
		g.adapt()
	case g.policy == catalog.Custom:
		g.Aim(cmp.Or(g.total, 1))
	case g.policy == catalog.ByLoad:
		g.respread(g.withinBounds(g.total))
	case int(g.policy) > g.decider.VNodes:
		return g.refuseAboveVNodes(int64(g.policy))
	default:
		g.respread(int(g.policy))
	}
	return nil
}

// override sets the policy of the members in the deciding job.
func (g *Group) override(policy catalog.Policy) {
	for _, member := range g.members {
		if f := g.draft.job(g.decider.ID).Fragment(member.ID); f != nil && f.Policy != policy {
			changed := *f
			changed.Policy = policy
			g.draft.put(&changed)
		}
	}
	g.policy = cmp.Or(policy, g.draft.job(g.decider.ID).Policy)
}
