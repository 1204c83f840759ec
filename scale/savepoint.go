package scale

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/metad/metad/catalog"
)

// Restore gives a job, as a plan has it, the state, splits and cursors of a savepoint's job, as of an
// epoch; 0 stands for that of the barrier that creates it. Fragments are matched by name. One without
// a match starts empty, and so does one that has become a source or has stopped being one.
//
// It comes after [Rebase], which gives a plan the splits as they are now.
func Restore(c Cluster, planned, saved *catalog.Job, epoch catalog.Epoch) *catalog.Job {
	d, job := NewDraft(c), planned.With()
	for i, f := range planned.Fragments {
		next := *f
		next.FirstEpoch, next.Origin = epoch, catalog.Origin{}
		if was := Predecessor(saved, f); was != nil {
			next.Origin = was.StateAt(saved.Committed)
			if was.Source != nil {
				next.Source = d.redeal(was.Source, f)
			}
		}
		job.Fragments[i] = &next
	}
	return job
}

// Predecessor returns the saved fragment whose state a fragment takes over, or nil.
func Predecessor(saved *catalog.Job, f *catalog.Fragment) *catalog.Fragment {
	if was := saved.FragmentNamed(f.Name); was != nil && (was.Source == nil) == (f.Source == nil) {
		return was
	}
	return nil
}

// redeal shares a saved source's splits among a fragment's actors. All of them count as new, so
// the shares are even, whichever actors have come or gone since.
func (d *Draft) redeal(saved *catalog.Source, f *catalog.Fragment) *catalog.Source {
	source := *saved
	source.Splits = slices.Clone(saved.Splits)
	d.deal(source.Splits, nil, f.Layout)
	return &source
}

// Clone is [Create] for a job that will be given a saved job's state by [Restore]. It refuses a job
// that could not take that state, or that would leave some behind unless that is allowed.
func Clone(c Cluster, spec catalog.Spec, savepoint string, saved *catalog.Job, allowStateLoss bool) (Plan, error) {
	if spec.VNodes != saved.VNodes {
		return Plan{}, catalog.Refuse(catalog.ErrForbidden, "state is kept by vnode: give the same count, or leave it out",
			"vnodes: job %s has %d in savepoint %s, and cannot change to %d", saved.Name, saved.VNodes, savepoint, spec.VNodes)
	}
	if spec.Hash != saved.Hash {
		return Plan{}, catalog.Refuse(catalog.ErrForbidden, "state is kept by vnode: give the same hash, or leave it out",
			"hash: job %s has %s in savepoint %s, and cannot change to %s", saved.Name, saved.Hash, savepoint, spec.Hash)
	}
	plan, err := create(c, spec, true)
	if err != nil {
		return Plan{}, err
	}
	job := plan.Jobs[len(plan.Jobs)-1]
	var empty, behind []string
	for _, f := range job.Fragments {
		if Predecessor(saved, f) == nil {
			empty = append(empty, f.Name)
		}
	}
	for _, was := range saved.Fragments {
		if Predecessor(job, was) == nil {
			behind = append(behind, saved.Name+"/"+was.Name)
		}
	}
	if len(behind) > 0 && !allowStateLoss {
		return Plan{}, catalog.Refuse(catalog.ErrForbidden, "fragments are matched by name, and a source only with a source; to go ahead without it, pass --allow-state-loss",
			"job %s would leave behind the state of %s in savepoint %s", job.Name, abridge(behind), savepoint)
	}
	notef := func(format string, args ...any) { plan.Notes = append(plan.Notes, fmt.Sprintf(format, args...)) }
	notef("job %s starts from the state of %s in savepoint %s, as of epoch %d", job.Name, saved.Name, savepoint, saved.Committed)
	if len(empty) > 0 {
		notef("the savepoint has no state for these fragments, which start empty: %s", abridge(empty))
	}
	if len(behind) > 0 {
		notef("this plan leaves behind the state of %s", abridge(behind))
	}
	if i := slices.IndexFunc(job.Edges, func(e catalog.Edge) bool { return job.Fragment(e.From) == nil }); i >= 0 {
		notef("job %s gets only what %s sends from now on", job.Name, c.Catalog.FragmentName(job.Edges[i].From))
	}
	return plan, nil
}

// SavedJob returns the job of a savepoint that a spec is to start from: the one with a name, if that
// is given; or else the one with the spec's name; or else the one with most of its fragments.
func SavedJob(s *catalog.Savepoint, name string, spec catalog.Spec) (*catalog.Job, error) {
	if i := slices.Index(s.JobNames(), cmp.Or(name, spec.Name)); i >= 0 {
		return s.Jobs[i], nil
	}
	hint := "say which, as in: --from " + s.Name + "/" + s.Jobs[0].Name
	if name != "" {
		return nil, catalog.Refuse(catalog.ErrNotFound, hint, "savepoint %s has no job %.200q, but %s", s.Name, name, abridge(s.JobNames()))
	}
	wanted := make(map[string]bool, len(spec.Fragments))
	for _, f := range spec.Fragments {
		wanted[f.Name] = true
	}
	var best []*catalog.Job
	most := 0
	for _, j := range s.Jobs {
		shared := len(slices.DeleteFunc(slices.Clone(j.Fragments), func(f *catalog.Fragment) bool { return !wanted[f.Name] }))
		if shared > most {
			best, most = nil, shared
		}
		if shared == most {
			best = append(best, j)
		}
	}
	if len(best) > 1 {
		return nil, catalog.Refuse(catalog.ErrInvalid, hint,
			"savepoint %s has the jobs %s, and the fragments' names do not tell which one job %.200q is to start from", s.Name, abridge(s.JobNames()), spec.Name)
	}
	return best[0], nil
}
