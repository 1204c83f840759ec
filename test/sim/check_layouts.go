package sim

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// placementLedger dates things by the store's count of writes. A change at a barrier is stored a
// while after it is planned, and is held to what was true at some time since its job's last commit.
type placementLedger struct {
	lastCommit map[catalog.JobID]int
	// When each worker was last schedulable, last drained, and last began a new incarnation.
	lastOpen, lastDrained, lastBorn map[workerslot.WorkerID]int
}

func newPlacementLedger() placementLedger {
	return placementLedger{
		lastCommit: map[catalog.JobID]int{}, lastOpen: map[workerslot.WorkerID]int{},
		lastDrained: map[workerslot.WorkerID]int{}, lastBorn: map[workerslot.WorkerID]int{},
	}
}

// checkWorkers notes what a write says of workers, and what was true of them in the course of it.
func (a *audit) checkWorkers(w *write) {
	now := a.store.writes
	for is := range w.after.Workers() {
		was := w.before.Worker(is.ID)
		if is.Schedulable() || was == nil || was.Schedulable() || w.mentions(is.Name, "worker_uncordoned", "worker_returned", "worker_restarted") > 0 {
			a.lastOpen[is.ID] = now
		}
		if is.Drained || was != nil && was.Drained {
			a.lastDrained[is.ID] = now
		}
		if was == nil || was.Incarnation != is.Incarnation {
			a.lastBorn[is.ID] = now
		}
	}
	for was := range w.before.Workers() {
		if w.after.Worker(was.ID) == nil && w.after.Load(was.ID).Actors > 0 {
			a.failf(placed, "worker %s is removed while it hosts actors", was.Name)
		}
	}
	a.restarts.checkLosses(w)
}

func (a *audit) checkLayouts(w *write, was, is *catalog.Job) {
	for _, f := range is.Fragments {
		if before := layoutIn(was, f.ID); before == nil || !sameLayout(before, f.Layout) {
			a.checkMovement(w, is, before, f)
			a.checkGains(w, is, before, f)
		}
	}
	for _, e := range w.after.LiveEdges(is) {
		if joins := is.Fragment(e.From) == nil; joins && e.Type == catalog.NoShuffle {
			a.note("jobs joined by no_shuffle", is.Name)
		} else if joins {
			a.note("jobs joined", is.Name)
		}
		if e.Type == catalog.NoShuffle && !partners(w.after.Fragment(e.From).Layout, w.after.Fragment(e.To).Layout) {
			a.failf(paired, "%s and %s differ", w.after.FragmentName(e.From), w.after.FragmentName(e.To))
		}
	}
}

func partners(a, b *workerslot.Layout) bool {
	unpaired := func(x workerslot.Actor) bool {
		return !slices.ContainsFunc(b.Actors(), func(y workerslot.Actor) bool { return x.Worker == y.Worker && x.VNodes.Equal(y.VNodes) })
	}
	return len(a.Actors()) == len(b.Actors()) && !slices.ContainsFunc(a.Actors(), unpaired)
}

func (a *audit) checkMovement(w *write, j *catalog.Job, before *workerslot.Layout, f *catalog.Fragment) {
	if a.checkUneven(w, j, before, f) {
		return
	}
	actors := f.Layout.Actors()
	floor := j.VNodes / len(actors)
	if slices.ContainsFunc(actors, func(a workerslot.Actor) bool { return a.VNodes.Len() < floor || a.VNodes.Len() > floor+1 }) {
		a.failf(leastMovement, "the actors of %s/%s differ by more than one vnode", j.Name, f.Name)
	}
	sameVNodes := func(a, b workerslot.Actor) bool { return a.ID == b.ID && a.VNodes.Equal(b.VNodes) }
	switch {
	case before == nil || w.mentions(j.Name) > 1 || w.mentions(j.Name, "job_rolled_back") > 0: // it is new, or changed twice
	case w.mentions(j.Name, "recovery") > 0 && slices.EqualFunc(before.Actors(), actors, sameVNodes):
		a.note("actors moved whole", j.Name)
	case slices.ContainsFunc(w.applied, func(r applied) bool { return r.actsOn(j.ID) && mayJoinGroups(r) }):
	default:
		moved := 0
		for _, move := range workerslot.Moves(before, f.Layout) {
			moved += move.VNodes
		}
		a.note("movement measured", j.Name)
		if least := workerslot.LeastMovement(before, f.Layout.Counts()); moved != least {
			a.failf(leastMovement, "%s/%s moves %d vnodes where %d would do", j.Name, f.Name, moved, least)
		}
	}
}

// mayJoinGroups reports whether a request has no_shuffle edges, by which a fragment may have to take another's layout.
func mayJoinGroups(r applied) bool {
	request, hasSpec := r.request.(defining)
	return hasSpec && slices.ContainsFunc(request.GetSpec().GetEdges(), func(e *metadv1.EdgeSpec) bool {
		return e.GetType() == metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE
	})
}

// checkGains checks each worker that gains actors of a fragment.
func (a *audit) checkGains(w *write, j *catalog.Job, before *workerslot.Layout, f *catalog.Fragment) {
	had, has, planned := workerslot.Counts{}, f.Layout.Counts(), a.plannedSince(w, j)
	if before != nil {
		had = before.Counts()
	}
	for _, id := range has.Workers() {
		worker := w.after.Worker(id)
		switch load := w.after.Load(id).Actors; {
		case has[id] <= had[id]:
		case worker == nil:
			a.failf(placed, "%s/%s gains actors on worker %d, which does not exist", j.Name, f.Name, id)
		case a.lastOpen[id] < planned && (a.lastDrained[id] < planned || w.mentions(j.Name, "drain") == 0):
			a.failf(placed, "%s/%s gains actors on %s, which is closed to them", j.Name, f.Name, worker.Name)
		case a.lastBorn[id] >= planned: // it was planned for the cap and labels of another process
		case worker.MaxActors > 0 && load > worker.MaxActors:
			a.failf(placed, "%s/%s takes %s to %d actors, past its cap of %d", j.Name, f.Name, worker.Name, load, worker.MaxActors)
		case !worker.Labels.Match(j.Placement):
			a.failf(placed, "%s/%s gains actors on %s, against its placement", j.Name, f.Name, worker.Name)
		}
	}
}

// plannedSince returns the earliest write in whose time a job's change can have been planned.
func (a *audit) plannedSince(w *write, j *catalog.Job) int {
	since := a.store.writes
	if was := w.before.Job(j.ID); was != nil && was.Committed != j.Committed {
		return a.lastCommit[j.ID]
	}
	for _, r := range w.applied {
		if r.actsOn(j.ID) {
			since = min(since, r.since)
		}
	}
	return since
}
