package scale

import (
	"maps"
	"slices"
	"time"

	"github.com/metad/metad/catalog"
)

// Rollback gives the jobs of a savepoint, one of which is named, the definitions that they have there.
// [Restore] then gives them its state. Fragments are matched by name, and keep the ids and the actors
// that they have now, as far as the saved parallelism and placement allow, and their workers can load an origin.
//
// It refuses if some other job would miss records or get them twice, or if one of the jobs needs
// another that is gone. A finished job runs again. It reports whether any fragment or edge changes.
func Rollback(c Cluster, named *catalog.Job, s *catalog.Savepoint) (plan Plan, redefined bool, err error) {
	r := rollback{Draft: NewDraft(c), savepoint: s, now: c.Catalog, ids: map[catalog.FragmentID]catalog.FragmentID{}}
	r.catalog = c.Catalog.Clone()
	if err := r.findJobs(named); err != nil {
		return Plan{}, false, err
	}
	for _, step := range []func() error{r.checkAlone, r.redefine, r.checkAlone, r.place} {
		if err := step(); err != nil {
			return Plan{}, false, err
		}
	}
	for _, saved := range r.jobs {
		was, job := r.now.Job(saved.ID), r.edited[saved.ID]
		redefined = redefined || !SameGraph(was, job) || was.State == catalog.Finished
		r.noteChanges(was, job)
	}
	plan, err = r.Plan()
	return plan, redefined, err
}

// A rollback is a draft whose catalog gets the saved definitions.
type rollback struct {
	*Draft
	savepoint *catalog.Savepoint
	now       *catalog.Catalog
	// jobs are those of the savepoint that still exist, and state is the one that they will share.
	jobs  []*catalog.Job
	state catalog.State
	// ids has the id that each of their fragments will have.
	ids map[catalog.FragmentID]catalog.FragmentID
}

func (r *rollback) findJobs(named *catalog.Job) error {
	s := r.savepoint
	if s.Job(named.ID) == nil {
		why := "but of " + abridge(s.JobNames())
		if slices.Contains(s.JobNames(), named.Name) {
			why = "but of an earlier job of that name, which was dropped"
		}
		return catalog.Refuse(catalog.ErrForbidden, "start a new job from it with: metad job create -f FILE --from "+s.Name,
			"savepoint %s is not of job %s, %s", s.Name, named.Name, why)
	}
	var kept, gone []string
	byState := map[catalog.State][]string{}
	for _, saved := range s.Jobs {
		if job := r.now.Job(saved.ID); job == nil {
			gone = append(gone, saved.Name)
		} else {
			r.jobs, kept, byState[job.State] = append(r.jobs, saved), append(kept, job.Name), append(byState[job.State], job.Name)
		}
	}
	if running, suspended := byState[catalog.Running], byState[catalog.Suspended]; len(suspended) > 0 {
		if r.state = catalog.Suspended; len(running) > 0 {
			return catalog.Refuse(catalog.ErrForbidden, "suspend or resume them all first",
				"of the jobs in savepoint %s, some are running (%s) and some suspended (%s)", s.Name, abridge(running), abridge(suspended))
		}
	}
	r.notef("this plan takes the state, splits and cursors of %s back to savepoint %s, of %s; output since then is made again",
		abridge(kept), s.Name, s.Time.UTC().Format(time.RFC3339))
	if len(gone) > 0 {
		r.notef("these jobs of the savepoint have been dropped, and stay so: %s", abridge(gone))
	}
	return nil
}

// checkAlone refuses if the draft has the jobs joined to one that is not in the savepoint.
func (r *rollback) checkAlone() error {
	others := map[string]bool{}
	for _, saved := range r.jobs {
		for _, e := range r.catalog.LiveEdges(r.catalog.Job(saved.ID)) {
			for _, end := range []*catalog.Job{r.catalog.JobOf(e.From), r.catalog.JobOf(e.To)} {
				if r.savepoint.Job(end.ID) == nil {
					others[end.Name] = true
				}
			}
		}
	}
	if len(others) == 0 {
		return nil
	}
	return catalog.Refuse(catalog.ErrForbidden, "drop those jobs, or remove the edges with: metad job update",
		"the dataflow has jobs that savepoint %s does not, so records between them would be repeated or missed: %s",
		r.savepoint.Name, abridge(slices.Sorted(maps.Keys(others))))
}

// redefine puts the saved definitions in the draft.
func (r *rollback) redefine() error {
	for _, saved := range r.jobs {
		job, err := r.withFragments(saved)
		if err != nil {
			return err
		}
		r.edited[job.ID], r.loadsOrigins[job.ID] = job, true
	}
	for _, saved := range r.jobs {
		job := r.edited[saved.ID]
		for _, e := range saved.Edges {
			from, ours := r.ids[e.From]
			if !ours {
				if from = e.From; r.now.JobOf(from) == nil {
					return r.refuseInput(saved, from)
				}
			}
			job.Edges = append(job.Edges, catalog.Edge{From: from, To: r.ids[e.To], Type: e.Type})
		}
		r.catalog.PutJob(job)
	}
	return r.checkReaders()
}

// withFragments returns a job as it is now, but with the saved settings and fragments, and no edges.
func (r *rollback) withFragments(saved *catalog.Job) (*catalog.Job, error) {
	was := r.now.Job(saved.ID)
	job := *was
	job.Settings, job.State, job.Fragments, job.Edges = saved.Settings, r.state, nil, nil
	for _, f := range saved.Fragments {
		next := *f
		next.Layout = nil
		if f.Source != nil {
			next.Source = &catalog.Source{}
		}
		if now := was.FragmentNamed(f.Name); now != nil {
			if next.ID = now.ID; was.State != catalog.Finished { // or else its actors are long gone
				next.Layout = now.Layout
			}
			if f.Source != nil && now.Source != nil {
				next.Source = now.Source
			}
		} else if next.ID = draw(&r.next.Fragment); next.ID == 0 {
			return nil, catalog.Refuse(catalog.ErrNoRoom, "create the job in another cluster", "the cluster has no fragment ids left")
		}
		r.ids[f.ID], job.Fragments = next.ID, append(job.Fragments, &next)
	}
	return &job, nil
}

func (r *rollback) refuseInput(reader *catalog.Job, gone catalog.FragmentID) error {
	input := "a finished job's fragment"
	for _, saved := range r.savepoint.Jobs {
		if f := saved.Fragment(gone); f != nil {
			input = saved.Name + "/" + f.Name
		}
	}
	return catalog.Refuse(catalog.ErrForbidden, "start new jobs from it with: metad job create -f FILE --from "+r.savepoint.Name,
		"in savepoint %s, job %s reads %s, which is gone", r.savepoint.Name, reader.Name, input)
}

// checkReaders refuses to remove a fragment from which a job outside the savepoint still has an edge.
func (r *rollback) checkReaders() error {
	for _, saved := range r.jobs {
		for _, id := range r.now.Readers(r.now.Job(saved.ID)) {
			reader := r.catalog.Job(id)
			if i := slices.IndexFunc(reader.Edges, func(e catalog.Edge) bool { return r.catalog.JobOf(e.From) == nil }); i >= 0 {
				return catalog.Refuse(catalog.ErrForbidden, "first drop "+reader.Name,
					"job %s reads %s, which savepoint %s does not have", reader.Name, r.now.FragmentName(reader.Edges[i].From), r.savepoint.Name)
			}
		}
	}
	return nil
}

// place aims each group at its saved policy, as an update would.
func (r *rollback) place() error {
	actors := map[catalog.FragmentID]int{}
	var ids []catalog.JobID
	newPlacement := false
	for _, saved := range r.jobs {
		ids, newPlacement = append(ids, saved.ID), newPlacement || !maps.Equal(saved.Placement, r.now.Job(saved.ID).Placement)
		for _, f := range saved.Fragments {
			actors[r.ids[f.ID]] = len(f.Layout.Actors())
		}
	}
	groups := r.Groups(ids...)
	for _, g := range groups {
		g.join()
	}
	for _, g := range groups {
		if err := g.update(newPlacement); err != nil {
			return err
		}
		// No policy says how many actors a custom group had.
		if saved := actors[g.leader.ID]; g.policy == catalog.Custom && !g.leader.Single && saved != g.want {
			g.respread(saved)
		}
	}
	Shed(groups)
	return Fill(groups)
}

// noteChanges says how a job's definition changes. Its groups say how their parallelism does.
func (r *rollback) noteChanges(was, job *catalog.Job) {
	var added, removed, redefined []string
	for _, f := range job.Fragments {
		if old := was.Fragment(f.ID); old == nil {
			added = append(added, f.Name)
		} else if old.Operator != f.Operator || old.Config != f.Config {
			redefined = append(redefined, f.Name)
		}
	}
	for _, old := range was.Fragments {
		if job.Fragment(old.ID) == nil {
			removed = append(removed, old.Name)
		}
	}
	noteIf := func(changes bool, what string) {
		if changes {
			r.notef("in job %s, this plan %s", job.Name, what)
		}
	}
	noteIf(len(added) > 0, "brings back "+abridge(added))
	noteIf(len(removed) > 0, "removes "+abridge(removed)+", with the state")
	noteIf(len(redefined) > 0, "restores the operator or config of "+abridge(redefined))
	noteIf(!slices.Equal(was.Edges, job.Edges), "restores the edges")
	noteIf(!sameJob(&catalog.Job{Settings: was.Settings}, &catalog.Job{Settings: job.Settings}), "restores the settings")
	noteIf(was.State == catalog.Finished, "undoes the finish")
}
