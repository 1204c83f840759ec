package scale

import (
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
)

// maxHotNotes bounds the notes about hot vnodes in one plan.
const maxHotNotes = 5

// A Balance says what moving vnodes or splits among a group's actors does to their load.
type Balance struct {
	// Fragment is the source whose splits move, or else the member that stands for the group.
	Fragment catalog.FragmentID
	// Splits says that it is about splits, and not vnodes.
	Splits bool
	// Before and After are the busiest actor's load over the mean, and Bound is the least that could be.
	// All are 0 if the load is unknown.
	Before, After, Bound float64
}

func (m measured) balance(id catalog.FragmentID, splits bool, owners []int) Balance {
	b := Balance{Fragment: id, Splits: splits}
	if mean := m.Mean(); m.Loads != nil && mean > 0 {
		b.Before, b.After, b.Bound = m.Peak(m.Owners)/mean, m.Peak(owners)/mean, m.Bound()/mean
	}
	return b
}

// RebalanceByLoad moves vnodes and splits among the actors of these jobs, or of all if none is given,
// until each group's busiest actor is near the least that it could have. It adds and removes no actor.
// Vnodes whose load is unknown stay, and such splits are evened out by count.
func RebalanceByLoad(c Cluster, jobs []catalog.JobID) (Plan, error) {
	d := NewDraft(c)
	var unknown, unsettled []string
	var byCount []*catalog.Fragment
	for _, g := range d.groupsWith(jobs) {
		switch {
		case g.total == 1 || d.catalog.JobOf(g.leader.ID).State != catalog.Running:
			continue
		case g.onAny(g.unfit):
			unsettled = append(unsettled, g.name())
			continue
		}
		if m := g.measureVNodes(); m.Loads != nil {
			if err := g.assign(m, m.Solve()); err != nil {
				return Plan{}, err
			}
			g.noteHotVNode(m)
		} else if g.keyed() {
			unknown = append(unknown, g.name())
		}
		for _, f := range g.sources() {
			m := d.measureSplits(f)
			if m.Loads != nil {
				d.assignSplits(f, m, m.Solve())
			}
			// Counting must not undo a balance whose load is only unknown for the moment.
			if m.Loads == nil && (!g.byLoad() || c.Load.Of(f) != nil) || readsOneEach(d.fragment(f.ID)) {
				byCount = append(byCount, f)
			}
		}
	}
	for _, id := range d.evenSplits(byCount) {
		if !slices.ContainsFunc(d.balances, func(b Balance) bool { return b.Fragment == id && b.Splits }) {
			d.balances = append(d.balances, Balance{Fragment: id, Splits: true})
		}
	}
	if len(unknown) > 0 {
		d.notef("no load is known for the vnodes of %s, so they stay; metad top shows what the workers report", abridge(unknown))
	}
	if len(unsettled) > 0 {
		d.notef("nothing moves in %s until its actors have left the workers that are draining or lost", abridge(unsettled))
	}
	return d.Plan()
}

// KeepBalanced is [RebalanceByLoad] for the groups that one job decides for, when nobody has asked for
// it. It moves nothing unless every actor reports, one is surely overloaded, and the move surely helps.
func KeepBalanced(c Cluster, job catalog.JobID) (Plan, error) {
	d := NewDraft(c)
	for _, g := range d.Groups(job) {
		if !g.byLoad() || g.total == 1 || g.onAny(g.unfit) {
			continue
		}
		if m := g.measureVNodes(); m.errs != nil {
			if err := g.assign(m, m.SolveIfSure(m.errs)); err != nil {
				return Plan{}, err
			}
		}
		for _, f := range g.sources() {
			if m := d.measureSplits(f); m.errs != nil {
				d.assignSplits(f, m, m.SolveIfSure(m.errs))
			}
		}
	}
	return d.Plan()
}

// groupsWith returns the groups that have a member in one of these unfinished jobs, or all if none is given.
func (d *Draft) groupsWith(jobs []catalog.JobID) []*Group {
	if len(jobs) == 0 {
		for job := range d.catalog.Jobs() {
			d.Groups(job.ID)
		}
	}
	for _, id := range slices.Sorted(slices.Values(jobs)) {
		if job := d.catalog.Job(id); job != nil && job.State != catalog.Finished {
			for _, f := range job.Fragments {
				d.group(f.ID)
			}
		}
	}
	return slices.Clone(d.groups)
}

// byLoad reports whether the group is kept even in load, and not in its counts.
func (g *Group) byLoad() bool { return g.decider.Balance == catalog.BalanceLoad }

// sources returns the members that have splits, as the draft has them so far.
func (g *Group) sources() (sources []*catalog.Fragment) {
	for _, member := range g.members {
		if member.Source != nil && len(member.Source.Splits) > 0 {
			sources = append(sources, g.draft.fragment(member.ID))
		}
	}
	return sources
}

// assign gives the group's vnodes these owners among the actors that it has.
func (g *Group) assign(m measured, owners []int) error {
	if slices.Equal(owners, m.Owners) {
		return nil
	}
	lead, err := g.leader.Layout.Assign(owners)
	if err != nil {
		return errors.Wrapf(err, "laying out %s", g.name())
	}
	g.draft.balances = append(g.draft.balances, m.balance(g.roots[0], false, owners))
	return newLayouter(g).follow(lead)
}

// assignSplits is assign for the splits of a source, as the draft has it.
func (d *Draft) assignSplits(f *catalog.Fragment, m measured, owners []int) {
	if d.giveSplits(f, owners) {
		d.balances = append(d.balances, m.balance(f.ID, true, owners))
	}
}

// giveSplits gives splits these owners, and reports whether any moved. Withdrawn ones stay.
func (d *Draft) giveSplits(f *catalog.Fragment, owners []int) bool {
	splits := slices.Clone(f.Source.Splits)
	for i, owner := range owners {
		if !splits[i].Withdrawn {
			splits[i].Actor = f.Layout.Actors()[owner].ID
		}
	}
	if slices.Equal(splits, f.Source.Splits) {
		return false
	}
	d.setSplits(f, splits)
	return true
}

// setSplits gives a source, as the draft has it, the same splits with other readers.
func (d *Draft) setSplits(f *catalog.Fragment, splits []catalog.Split) {
	for i, s := range splits {
		if was := f.Source.Splits[i].Actor; was != s.Actor {
			from, _ := f.Layout.Actor(was)
			to, _ := f.Layout.Actor(s.Actor)
			d.node(from.Worker).splits--
			d.node(to.Worker).splits++
		}
	}
	next, source := *f, *f.Source
	next.Source, source.Splits = &source, splits
	d.put(&next)
}

// noteHotVNode says so if one vnode is what keeps the group from being even.
func (g *Group) noteHotVNode(m measured) {
	if hottest := slices.Max(m.Loads); hottest > m.Mean() && len(g.draft.notes) < maxHotNotes && len(m.Loads) >= 2*g.total {
		g.draft.notef("vnode %d has %.0f%% of the load of %s, which is more than one actor's share: it needs an actor to itself, and more actors cannot help",
			slices.Index(m.Loads, hottest), 100*hottest/m.Mean()/float64(g.total), g.name())
	}
}
