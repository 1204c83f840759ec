package scale

import (
	"maps"
	"math"
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// Rebase carries a plan over from the cluster that it was made for to that cluster as it is now.
// It reports false if the plan may no longer be valid: one of its dataflows has changed, or a worker
// that it relies on has changed or has lost the room. Checkpoints, restarts in place, new splits and
// changes to other jobs do not stand in the way.
//
// The result has the same layouts, with ids from now.Next and the splits as they are now. The plan
// may be a part of a larger one, so long as it has all that one's changes to each of its dataflows.
func Rebase(plan Plan, planned, now Cluster) (Plan, bool) {
	if !sameDataflows(plan, planned.Catalog, now.Catalog) || !stillFits(plan, planned.Catalog, now) || !stillPlaced(plan, planned.Catalog, now.Catalog) {
		return Plan{}, false
	}
	r := rebase{Draft: NewDraft(now), planned: planned.Catalog}
	for _, job := range plan.Jobs {
		if checkSenders(now.Catalog, job) != nil || !r.carry(job) {
			return Plan{}, false
		}
	}
	rebased, err := r.Plan()
	rebased.Notes, rebased.Capped, rebased.Balances = plan.Notes, plan.Capped, plan.Balances
	return rebased, err == nil
}

// sameDataflows reports whether every job that the planner can have read is as it was.
func sameDataflows(plan Plan, was, is *catalog.Catalog) bool {
	var read []catalog.JobID
	for _, job := range plan.Jobs {
		if was.Job(job.ID) != nil {
			read = append(read, job.ID)
		} else if is.JobNamed(job.Name) != nil {
			return false
		}
		for _, e := range job.Edges {
			if job.Fragment(e.From) == nil {
				read = append(read, was.JobOf(e.From).ID)
			}
		}
	}
	checked := map[catalog.JobID]bool{}
	for _, start := range read {
		if checked[start] {
			continue
		}
		for _, id := range was.Dataflow(start) {
			before, now := was.Job(id), is.Job(id)
			if now == nil || now.Revision != before.Revision || !slices.Equal(was.Readers(before), is.Readers(now)) {
				return false
			}
			// A finished reader is in no dataflow, until a rollback has it run again.
			if slices.ContainsFunc(is.Readers(now), func(reader catalog.JobID) bool {
				return was.Job(reader).State == catalog.Finished && is.Job(reader).State != catalog.Finished
			}) {
				return false
			}
			checked[id] = true
		}
	}
	return true
}

// stillFits reports whether each worker that gains actors is as it was, and has room for them.
func stillFits(plan Plan, was *catalog.Catalog, now Cluster) bool {
	var net workerslot.Counts // needed only where there are caps
	for _, change := range plan.Changes {
		had := workerslot.Counts{}
		if change.Before != nil {
			had = change.Before.Layout.Counts()
		}
		for id, count := range change.After.Layout.Counts() {
			if count <= had[id] {
				continue
			}
			w := now.Catalog.Worker(id)
			if w != was.Worker(id) { // records are replaced, never edited
				return false
			}
			if w.Draining() && now.Catalog.Header().Revision != was.Header().Revision {
				return false // It was chosen because other actors had to stay there, and those may have gone.
			}
			if w.MaxActors > 0 && net == nil {
				net = netGains(plan.Jobs, was)
			}
			if w.MaxActors > 0 && now.Catalog.Load(id).Actors+now.Prepared[id]+net[id] > w.MaxActors {
				return false
			}
		}
	}
	return true
}

// stillPlaced reports whether the hosts of a job that gets a new placement still have the labels for it.
func stillPlaced(plan Plan, was, is *catalog.Catalog) bool {
	for _, job := range plan.Jobs {
		if before := was.Job(job.ID); before == nil || maps.Equal(before.Placement, job.Placement) {
			continue
		}
		for _, id := range job.Hosts() {
			if then, now := was.Worker(id), is.Worker(id); then != nil && now != nil && !maps.Equal(then.Labels, now.Labels) {
				return false
			}
		}
	}
	return true
}

// netGains returns how many more actors each worker has in these versions of some jobs than in the catalog's.
func netGains(jobs []*catalog.Job, c *catalog.Catalog) workerslot.Counts {
	net := workerslot.Counts{}
	count := func(job *catalog.Job, sign int) {
		for _, f := range job.Fragments {
			for _, a := range f.Layout.Actors() {
				net[a.Worker] += sign
			}
		}
	}
	for _, job := range jobs {
		count(job, +1)
		if before := c.Job(job.ID); before != nil && before.State != catalog.Finished {
			count(before, -1)
		}
	}
	return net
}

// A rebase is a draft that copies a plan's jobs.
type rebase struct {
	*Draft
	planned *catalog.Catalog
}

// carry puts a planned job in the draft. It reports false if the ids have run out.
func (r rebase) carry(job *catalog.Job) bool {
	// What a plan does not decide, such as the run and the committed epoch, is taken as it is now.
	next := *job
	if r.planned.Job(job.ID) != nil {
		next = *r.catalog.Job(job.ID)
	} else if next.ID = draw(&r.next.Job); next.ID == 0 {
		return false
	}
	next.Settings, next.Fragments, next.Edges = job.Settings, slices.Clone(job.Fragments), slices.Clone(job.Edges)
	renamed := map[catalog.FragmentID]catalog.FragmentID{}
	for i, f := range job.Fragments {
		if next.Fragments[i] = r.carryFragment(f); next.Fragments[i] == nil {
			return false
		}
		renamed[f.ID] = next.Fragments[i].ID
	}
	for i, e := range next.Edges {
		if from, own := renamed[e.From]; own {
			next.Edges[i].From = from
		}
		next.Edges[i].To = renamed[e.To]
	}
	r.edited[next.ID] = &next
	return true
}

func (r rebase) carryFragment(f *catalog.Fragment) *catalog.Fragment {
	next, was := *f, r.planned.Fragment(f.ID)
	if was == nil {
		next.ID, next.Layout = draw(&r.next.Fragment), r.renumber(nil, f.Layout)
	} else if f.Layout != was.Layout {
		next.Layout = r.renumber(was.Layout, f.Layout)
	}
	if next.ID == 0 || next.Layout == nil {
		return nil
	}
	if was != nil && was.Source != nil && f.Source != nil {
		switch source := r.catalog.Fragment(f.ID).Source; {
		case source == was.Source && next.Layout == f.Layout: // the plan's own assignment holds
		case len(source.Splits) == 0:
			next.Source = source
		case slices.Equal(source.Splits, was.Source.Splits) || sameActors(was.Layout, f.Layout):
			next.Source = repeatMoves(source, was, f, next.Layout)
		default:
			next.Source = r.reassign(source, was.Layout, next.Layout)
		}
	}
	return &next
}

func sameActors(a, b *workerslot.Layout) bool {
	return a == b || slices.EqualFunc(a.Actors(), b.Actors(), func(x, y workerslot.Actor) bool { return x.ID == y.ID })
}

// repeatMoves moves the splits of a source as a plan did, as far as they are still to be read. The layout
// is the planned one, renumbered. It returns the same source if none moves.
func repeatMoves(source *catalog.Source, was, planned *catalog.Fragment, layout *workerslot.Layout) *catalog.Source {
	next := *source
	next.Splits = slices.Clone(source.Splits)
	for i, s := range planned.Source.Splits {
		at, found := source.Find(s.ID)
		if !found || s.Actor == was.Source.Splits[i].Actor {
			continue
		}
		if _, readerStays := layout.Actor(next.Splits[at].Actor); !readerStays || !next.Splits[at].Withdrawn {
			next.Splits[at].Actor = layout.Actors()[actorIndex(planned.Layout, s.Actor)].ID
		}
	}
	if slices.Equal(next.Splits, source.Splits) {
		return source
	}
	return &next
}

// renumber gives the actors that a layout adds the next free ids, in their order. It returns the same
// layout if they have those already, and nil if there are not enough.
func (r rebase) renumber(before, after *workerslot.Layout) *workerslot.Layout {
	var actors []workerslot.Actor
	for i, a := range after.Actors() {
		if _, old := before.Actor(a.ID); old {
			continue
		}
		id := draw(&r.next.Actor)
		if id != a.ID && actors == nil {
			actors = slices.Clone(after.Actors())
		}
		if actors != nil {
			actors[i].ID = id
		}
	}
	if actors == nil {
		return after
	}
	renumbered, _ := workerslot.NewLayout(after.VNodeCount(), actors) // only an id of 0 can be wrong with it
	return renumbered
}

// draw takes the next id. It returns 0, which is nothing's id, if none is left.
func draw[ID ~uint32](next *ID) ID {
	if *next == math.MaxUint32 {
		return 0
	}
	*next++
	return *next - 1
}
