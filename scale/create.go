package scale

import (
	"slices"

	"github.com/metad/metad/catalog"
)

// Create places a new job, which is the last of the plan's. A fragment that is joined by no_shuffle
// to another job's gets that one's layout. If it joins two groups that are laid out differently,
// the one with the older fragment stays, and the other takes its layout.
func Create(c Cluster, spec catalog.Spec) (Plan, error) { return create(c, spec, false) }

func create(c Cluster, spec catalog.Spec, fromSavepoint bool) (Plan, error) {
	job, next, err := c.Catalog.Build(spec, c.Next)
	if err != nil {
		return Plan{}, err
	}
	if err := checkSenders(c.Catalog, job); err != nil {
		return Plan{}, err
	}
	d := NewDraft(c)
	d.loadsOrigins[job.ID] = fromSavepoint
	groups := slices.DeleteFunc(d.define(job, next), func(g *Group) bool { return g.leader.Layout != nil })
	for _, g := range groups {
		if err := g.obey(); err != nil {
			return Plan{}, err
		}
		if err := g.checkSlots(); err != nil {
			return Plan{}, err
		}
	}
	if err := Fill(groups); err != nil {
		return Plan{}, err
	}
	return d.Plan()
}

// checkSlots refuses a new group that asks for more than the cluster's slots, as by a slip of the hand.
func (g *Group) checkSlots() error {
	slots := g.candidates().slots
	if slots >= g.need {
		return nil
	}
	hint, cause := "lower the parallelism, or start or uncordon workers", ""
	if lacking, upgrade := g.asks.lacking(g.draft.allNodes()); lacking != "" {
		hint, cause = upgrade, ", since "+lacking
	} else if slices.ContainsFunc(g.draft.allNodes(), func(n *node) bool { return n.Schedulable() && !g.mayUse(n) }) {
		hint, cause = hint+" with those labels", ", on the workers that match "+g.asks.placements()
	} else if slots == 0 {
		_, hint = g.obstacle()
	}
	return catalog.Refuse(catalog.ErrNoRoom, hint,
		"not enough parallelism to schedule, required: %d, available: %d%s", g.need, slots, cause)
}

// define gives a job its next definition in a new draft, and returns the job's groups.
func (d *Draft) define(job *catalog.Job, next catalog.IDs) []*Group {
	d.catalog, d.next = d.catalog.Clone(), next
	d.catalog.PutJob(job)
	d.edited[job.ID] = job
	groups := d.groupsIn(job)
	for _, g := range groups {
		g.join()
	}
	return groups
}

// join counts the members that are not yet the leader's partners as if they were.
func (g *Group) join() {
	for _, f := range g.members {
		if f.Layout != nil && g.follows(f) {
			continue
		}
		g.joined = true
		if f.Layout != nil {
			g.draft.notef("this plan gives %s the layout of its no_shuffle partner %s",
				g.draft.catalog.FragmentName(f.ID), g.draft.catalog.FragmentName(g.leader.ID))
		}
		for id, count := range countsOf(f.Layout) {
			g.draft.node(id).carry(-count)
		}
		for id, count := range g.counts {
			g.draft.node(id).carry(count)
		}
	}
}
