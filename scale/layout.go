package scale

import (
	"maps"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// A layouter derives a group's layouts, once its counts are final.
type layouter struct {
	group *Group
	draft *Draft
	// moves is set if the group keeps its actors. It has the next worker of each that moves, by its first vnode.
	moves map[vnode.ID]workerslot.WorkerID
}

func newLayouter(g *Group) layouter {
	l := layouter{group: g, draft: g.draft}
	if g.keepActors {
		l.moves = relocations(g.leader.Layout, g.counts)
	}
	return l
}

// layOut gives the group's members the layouts that its counts ask for.
func (l layouter) layOut() error {
	g, d := l.group, l.draft
	lead, err := l.lead()
	if err != nil {
		return errors.Wrapf(err, "laying out %s", g.name())
	}
	if err := l.follow(lead); err != nil {
		return err
	}
	// The splits have been shared out by count, which is only a start where their load is known.
	for _, f := range g.sources() {
		if g.byLoad() && !d.evenCounts && !g.keepActors {
			if m := d.measureSplits(f); m.Loads != nil {
				d.giveSplits(f, m.Solve())
			}
		}
	}
	return nil
}

// follow gives the leader its next layout, and the other members the same.
func (l layouter) follow(lead *workerslot.Layout) (err error) {
	g, d := l.group, l.draft
	d.setLayout(g.leader.ID, lead)
	for _, f := range g.members {
		var layout *workerslot.Layout
		switch {
		case f == g.leader:
			continue
		case g.keepActors:
			layout = f.Layout.Relocate(l.moves)
		case g.joined && f.Layout != nil && !g.follows(f):
			layout, err = align(f.Layout, lead, d.next.Actor)
		default:
			layout, err = f.Layout.Follow(g.leader.Layout, lead, d.next.Actor)
		}
		if err != nil {
			return errors.Wrapf(err, "laying out %s", d.catalog.FragmentName(f.ID))
		}
		d.setLayout(f.ID, layout)
	}
	return nil
}

// lead returns the leader's next layout.
func (l layouter) lead() (*workerslot.Layout, error) {
	g, d := l.group, l.draft
	switch before := g.leader.Layout; {
	case before == nil:
		return workerslot.Spread(g.decider.VNodes, g.counts, d.next.Actor)
	case g.keepActors:
		return before.Relocate(l.moves), nil
	case g.joined && maps.Equal(g.counts, g.before):
		return before, nil
	case g.byLoad() && !d.evenCounts:
		m := g.measureVNodes()
		return before.Reshape(g.counts, d.next.Actor, m.Loads, m.Bytes)
	default:
		return before.Rebalance(g.counts, d.next.Actor)
	}
}

// relocations sends the actors that a worker has too many of to the workers with too few.
func relocations(before *workerslot.Layout, counts workerslot.Counts) map[vnode.ID]workerslot.WorkerID {
	places := maps.Clone(counts)
	var surplus []workerslot.Actor
	for _, a := range before.Actors() {
		if places[a.Worker] > 0 {
			places[a.Worker]--
		} else {
			surplus = append(surplus, a)
		}
	}
	moves := make(map[vnode.ID]workerslot.WorkerID, len(surplus))
	for _, id := range places.Workers() {
		for range places[id] {
			moves[surplus[len(moves)].VNodes.First()] = id
		}
	}
	return moves
}

// follows reports whether a member that has a layout is the leader's partner.
func (g *Group) follows(f *catalog.Fragment) bool {
	_, err := f.Layout.Follow(g.leader.Layout, g.leader.Layout, g.draft.next.Actor)
	return err == nil
}

// align makes l a partner of lead, whatever it was before. Slot by slot, its actors keep their ids.
func align(l, lead *workerslot.Layout, next workerslot.ActorID) (*workerslot.Layout, error) {
	ids := map[workerslot.WorkerID][]workerslot.ActorID{}
	for _, a := range l.Actors() {
		ids[a.Worker] = append(ids[a.Worker], a.ID)
	}
	fresh, err := (*workerslot.Layout)(nil).Follow(nil, lead, next)
	if err != nil {
		return nil, err
	}
	aligned := slices.Clone(fresh.Actors())
	for i, a := range aligned {
		if kept := ids[a.Worker]; len(kept) > 0 {
			aligned[i].ID, ids[a.Worker] = kept[0], kept[1:]
		}
	}
	return workerslot.NewLayout(lead.VNodeCount(), aligned)
}

// setLayout gives a fragment its next layout, and moves the splits that must move with it.
func (d *Draft) setLayout(id catalog.FragmentID, layout *workerslot.Layout) {
	f := *d.fragment(id)
	if f.Layout == layout {
		return
	}
	if f.Source != nil && len(f.Source.Splits) > 0 {
		f.Source = d.reassign(f.Source, f.Layout, layout)
	}
	f.Layout = layout
	d.next.Actor = max(d.next.Actor, layout.Actors()[len(layout.Actors())-1].ID+1)
	d.put(&f)
}
