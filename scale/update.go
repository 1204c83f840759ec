package scale

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/metad/metad/catalog"
)

// Update changes the job with the spec's name. Fragments are matched by name, and keep their state.
// The job must restart if its fragments, operators, configs, sources or edges change.
//
// A parallelism that the spec leaves out stays as it is, and so does one that equals the job's,
// custom groups included. One that differs is applied as by [SetPolicy], even if it undoes a
// reschedule or an earlier SetPolicy, and the plan's notes say so.
func Update(c Cluster, spec catalog.Spec, allowStateLoss bool) (plan Plan, restart bool, err error) {
	old, err := c.Catalog.FindJob(spec.Name)
	if err != nil {
		return Plan{}, false, err
	}
	if old.State == catalog.Finished {
		return Plan{}, false, refuseFinished(old)
	}
	job, next, err := c.Catalog.Rebuild(spec, c.Next)
	if err != nil {
		return Plan{}, false, err
	}
	if err := checkStateLoss(old, job); err != nil && !allowStateLoss {
		return Plan{}, false, err
	}
	job = inheritPolicies(c.Catalog, old, job)
	if sameJob(old, job) {
		return Plan{Next: c.Next}, false, nil
	}
	if err := checkSenders(c.Catalog, job); err != nil {
		return Plan{}, false, err
	}
	d := NewDraft(c)
	groups := d.define(job, next)
	for _, g := range groups {
		if err := g.update(!maps.Equal(old.Placement, job.Placement)); err != nil {
			return Plan{}, false, err
		}
	}
	Shed(groups)
	if err := Fill(groups); err != nil {
		return Plan{}, false, err
	}
	if restart = !SameGraph(old, job); restart {
		d.noteRestart(old, job)
	}
	plan, err = d.Plan()
	return plan, restart && err == nil, err
}

// noteRestart says what an update does that no change of a layout shows.
func (d *Draft) noteRestart(old, job *catalog.Job) {
	if old.State == catalog.Running {
		jobs := slices.Concat(d.cluster.Catalog.Dataflow(job.ID), d.catalog.Dataflow(job.ID))
		slices.Sort(jobs)
		var names []string
		for _, id := range slices.Compact(jobs) {
			names = append(names, d.catalog.Job(id).Name)
		}
		d.notef("this plan restarts %s from a fresh checkpoint", abridge(names))
	}
	for _, f := range old.Fragments {
		switch now := job.Fragment(f.ID); {
		case now == nil:
			d.notef("this plan removes %s/%s, with its state", job.Name, f.Name)
		case f.Source != nil && now.Source != nil && (f.Config != now.Config || f.Operator != now.Operator):
			d.notef("%s/%s keeps its splits and its place in their listing, which does not start again", job.Name, f.Name)
		}
	}
}

// update aims a group of an updated job at its policy, and clears the workers that it must leave.
func (g *Group) update(newPlacement bool) error {
	was := g.draft.cluster.Catalog
	if g.leader.Layout == nil {
		return g.obey()
	}
	policy, single := was.Group(g.leader.ID).Policy, was.Fragment(g.leader.ID).Single
	if policy != g.policy && !g.leader.Single {
		g.draft.notef("this plan changes the parallelism of %s from %s to %s", g.name(), policy, g.policy)
	}
	outOfBounds := g.policy == catalog.ByLoad && !single && g.withinBounds(g.total) != g.total
	if policy != g.policy && !single || outOfBounds || single != g.leader.Single || newPlacement && g.Adaptive() {
		if err := g.obey(); err != nil {
			return err
		}
	}
	g.Vacate(func(w *catalog.Worker) bool { return !g.Admits(w) || g.joined && !w.Schedulable() })
	return nil
}

func checkStateLoss(old, job *catalog.Job) error {
	const hint = "to go ahead and lose it, pass --allow-state-loss"
	for _, f := range old.Fragments {
		switch now := job.Fragment(f.ID); {
		case now == nil:
			return catalog.Refuse(catalog.ErrForbidden, hint, "removing fragment %s/%s would lose its state", old.Name, f.Name)
		case f.Source != nil && now.Source == nil:
			return catalog.Refuse(catalog.ErrForbidden, hint,
				"fragment %s/%s would stop being a source, and lose its state of how far it has read", old.Name, f.Name)
		}
	}
	return nil
}

// inheritPolicies returns the job with the policies that its spec is silent about taken from old.
func inheritPolicies(c *catalog.Catalog, old, job *catalog.Job) *catalog.Job {
	job = job.With()
	if job.Policy = cmp.Or(job.Policy, old.Policy); job.Policy != old.Policy {
		return job
	}
	scratch := c.Clone()
	scratch.PutJob(job)
	var inherited []*catalog.Fragment
	for _, group := range scratch.Groups(job) {
		own := slices.DeleteFunc(group.Members, func(id catalog.FragmentID) bool { return job.Fragment(id) == nil })
		stated := catalog.Unset
		for _, id := range own {
			stated = cmp.Or(stated, job.Fragment(id).Policy)
		}
		for _, id := range own {
			f, was := *job.Fragment(id), old.Fragment(id)
			if was != nil && was.Policy != catalog.Unset && was.Single == f.Single {
				f.Policy = cmp.Or(stated, was.Policy)
				inherited = append(inherited, &f)
			}
		}
	}
	return job.With(inherited...)
}

func sameJob(old, job *catalog.Job) bool {
	a, b := *old, *job
	a.Placement, b.Placement = nil, nil // nil and empty are the same
	return maps.Equal(old.Placement, job.Placement) && reflect.DeepEqual(a, b)
}

// SameGraph reports whether the actors of one version of a job can go on as those of the next.
func SameGraph(old, job *catalog.Job) bool {
	differs := func(f *catalog.Fragment) bool {
		was := old.Fragment(f.ID)
		return was == nil || was.Operator != f.Operator || was.Config != f.Config || was.Single != f.Single ||
			(was.Source == nil) != (f.Source == nil)
	}
	return len(old.Fragments) == len(job.Fragments) && !slices.ContainsFunc(job.Fragments, differs) &&
		slices.Equal(old.Edges, job.Edges)
}
