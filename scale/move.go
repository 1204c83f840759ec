package scale

import (
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// A Transfer hands vnodes, splits or both to an actor of a fragment.
type Transfer struct {
	Fragment catalog.FragmentID
	VNodes   []vnode.Range
	Splits   []catalog.SplitID
	Worker   workerslot.WorkerID
	// Actor is one of the fragment's on that worker. If it is zero, what is not on the worker yet goes
	// to its least loaded actors.
	Actor workerslot.ActorID
}

// Move makes exactly these transfers. no_shuffle partners follow. It adds and removes no actor, and
// changes no policy.
func Move(c Cluster, transfers []Transfer) (Plan, error) {
	m := move{Draft: NewDraft(c), vnodes: map[*Group]*handover{}, splits: map[catalog.FragmentID]*handover{}}
	for _, t := range transfers {
		if err := m.add(t); err != nil {
			return Plan{}, err
		}
	}
	for _, g := range m.groups {
		if err := m.apply(g); err != nil {
			return Plan{}, err
		}
	}
	return m.Plan()
}

// A move gathers the transfers of each group's vnodes, and of each source's splits.
type move struct {
	*Draft
	vnodes map[*Group]*handover
	splits map[catalog.FragmentID]*handover
}

// A handover is the next owners of some vnodes or splits, as indexes in a layout's actors.
type handover struct {
	measured
	layout *workerslot.Layout
	owners []int
	named  []bool
	// totals is each actor's load, or its count of items if the load is unknown.
	totals []float64
}

func newHandover(m measured, layout *workerslot.Layout) *handover {
	h := &handover{measured: m, layout: layout, owners: slices.Clone(m.Owners), named: make([]bool, len(m.Owners)), totals: make([]float64, len(m.Workers))}
	for item, owner := range h.owners {
		h.totals[owner] += h.weight(item)
	}
	return h
}

func (h *handover) weight(item int) float64 {
	if h.Loads == nil {
		return 1
	}
	return h.Loads[item]
}

// to returns a function that hands an item to the least loaded of these actors, unless one of them has
// it. That reports false for an item that has been named before.
func (h *handover) to(takers []int) func(item int) bool {
	idlest := newLazyHeap(takers, func(i int) (rank, bool) { return rank{h.totals[i]}, true })
	return func(item int) bool {
		if h.named[item] {
			return false
		}
		h.named[item] = true
		if _, stays := slices.BinarySearch(takers, h.owners[item]); !stays {
			taker, _ := idlest.best()
			h.totals[h.owners[item]] -= h.weight(item)
			h.totals[taker] += h.weight(item)
			h.owners[item] = taker
		}
		return true
	}
}

func (m move) add(t Transfer) error {
	if err := checkNames(m.catalog, t.Fragment, workerslot.Counts{t.Worker: 0}); err != nil {
		return err
	}
	g, f := m.group(t.Fragment), m.catalog.Fragment(t.Fragment)
	if len(t.VNodes)+len(t.Splits) == 0 {
		return catalog.Refuse(catalog.ErrInvalid, "name vnodes as in 0-15,224", "the move in %s names no vnode and no split", m.catalog.FragmentName(f.ID))
	}
	takers, err := g.takers(f, t)
	if err != nil {
		return err
	}
	if err := m.addVNodes(g, f, t.VNodes, takers); err != nil {
		return err
	}
	return m.addSplits(f, t.Splits, takers)
}

// takers returns the indexes of a member's actors that a transfer may go to.
func (g *Group) takers(f *catalog.Fragment, t Transfer) (takers []int, err error) {
	name, w := g.draft.catalog.FragmentName(f.ID), g.draft.worker(t.Worker)
	for i, a := range f.Layout.Actors() {
		if a.Worker == t.Worker && (t.Actor == 0 || t.Actor == a.ID) {
			takers = append(takers, i)
		}
	}
	switch {
	case len(takers) == 0 && t.Actor != 0:
		return nil, catalog.Refuse(catalog.ErrNotFound, "see where its actors are with: metad mapping "+name,
			"%s has no actor %d on worker %s", name, t.Actor, w.Name)
	case len(takers) == 0:
		return nil, catalog.Refuse(catalog.ErrForbidden, "choose a worker that has one, or first put one there with: metad reschedule",
			"%s has no actor on worker %s", name, w.Name)
	case g.unfit(w):
		return nil, catalog.Refuse(catalog.ErrForbidden, "choose another worker",
			"the actors of %s must leave worker %s, which is lost or draining, or does not match the placement", name, w.Name)
	}
	return takers, nil
}

func (m move) addVNodes(g *Group, f *catalog.Fragment, ranges []vnode.Range, takers []int) error {
	if len(ranges) == 0 {
		return nil
	}
	if m.vnodes[g] == nil {
		m.vnodes[g] = newHandover(g.measureVNodes(), g.leader.Layout)
	}
	h, name := m.vnodes[g], m.catalog.FragmentName(f.ID)
	// Partners share their vnodes, though not the order of their ids.
	partners := make([]int, len(takers))
	for i, taker := range takers {
		partners[i] = h.Owners[f.Layout.Actors()[taker].VNodes.First()]
	}
	slices.Sort(partners)
	hand := h.to(partners)
	for _, r := range ranges {
		if _, err := vnode.FromRanges(len(h.owners), r); err != nil {
			return catalog.Refuse(catalog.ErrInvalid, "see its vnodes with: metad mapping "+name, "%s: %v", name, err)
		}
		for v := r.First; v <= r.Last; v++ {
			if !hand(int(v)) {
				return catalog.Refuse(catalog.ErrInvalid, "name each once; no_shuffle partners move together", "vnode %d of %s is named twice", v, name)
			}
		}
	}
	return nil
}

func (m move) addSplits(f *catalog.Fragment, ids []catalog.SplitID, takers []int) error {
	if len(ids) == 0 {
		return nil
	}
	name := m.catalog.FragmentName(f.ID)
	if f.Source == nil {
		return catalog.Refuse(catalog.ErrInvalid, "move its vnodes instead", "%s is not a source, so it has no splits", name)
	}
	if m.splits[f.ID] == nil {
		m.splits[f.ID] = newHandover(m.measureSplits(f), f.Layout)
	}
	hand := m.splits[f.ID].to(takers)
	for _, id := range ids {
		switch i, found := f.Source.Find(id); {
		case !found || f.Source.Splits[i].Withdrawn:
			return catalog.Refuse(catalog.ErrNotFound, "see its splits with: metad job show -o json "+m.catalog.JobOf(f.ID).Name,
				"%s has no split %.200q left to read", name, id)
		case !hand(i):
			return catalog.Refuse(catalog.ErrInvalid, "name each once", "split %.200q of %s is named twice", id, name)
		}
	}
	return nil
}

// apply puts the group's handovers in the draft.
func (m move) apply(g *Group) error {
	before := len(m.balances)
	if h := m.vnodes[g]; h != nil {
		keeps := make([]bool, len(h.totals))
		for _, owner := range h.owners {
			keeps[owner] = true
		}
		if i := slices.Index(keeps, false); i >= 0 {
			a := h.layout.Actors()[i]
			return catalog.Refuse(catalog.ErrInvalid, "leave it one, or remove the actor with: metad reschedule",
				"actor %d of %s, on worker %s, would be left with no vnodes", a.ID, m.catalog.FragmentName(g.leader.ID), m.worker(a.Worker).Name)
		}
		if err := g.assign(h.measured, h.owners); err != nil {
			return err
		}
	}
	for _, f := range g.sources() {
		if h := m.splits[f.ID]; h != nil {
			m.assignSplits(f, h.measured, h.owners)
		}
	}
	if len(m.balances) > before && g.byLoad() {
		m.notef("job %s has balance: load, so metad may move these again if they leave an actor overloaded", g.decider.Name)
	}
	return nil
}
