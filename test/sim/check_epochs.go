package sim

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/workerslot"
)

// epochLedger follows epochs from their saves to their publishing.
type epochLedger struct {
	committed map[jobEpoch]bool
	// switchers are the workers that have passed a barrier with a change.
	switchers map[jobEpoch][]workerslot.WorkerID
	// waived are the epochs of which a caller was warned that they may be unpublished.
	waived map[jobEpoch]bool
	// unforgotten are the fragments whose state is yet to be deleted, some day.
	unforgotten map[catalog.FragmentID]bool
}

func newEpochLedger() epochLedger {
	return epochLedger{
		committed: map[jobEpoch]bool{}, switchers: map[jobEpoch][]workerslot.WorkerID{},
		waived: map[jobEpoch]bool{}, unforgotten: map[catalog.FragmentID]bool{},
	}
}

func lastEpoch(j *catalog.Job) jobEpoch {
	return jobEpoch{protocol.JobID(j.ID), protocol.Epoch(j.Committed)}
}

func (a *audit) fileOf(f *catalog.Fragment, epoch catalog.Epoch) *file {
	return a.storage.file(protocol.FragmentID(f.ID), protocol.Epoch(epoch))
}

func (a *audit) saving(r *run, f *file, b protocol.Barrier) {
	if f.run != r.id.Number || f.previous != b.Previous {
		a.failf(freshEpochs, "epoch %d of job %d is saved by run %d after %d, and by run %d after %d",
			b.Epoch, r.job, f.run, f.previous, r.id.Number, b.Previous)
	}
	if w := a.store.catalog.Worker(r.id.Worker); w != nil && (w.Lost || w.Nonce != r.spec.Nonce) {
		a.note("zombie saved state", r.name)
	}
}

func (a *audit) switched(r *run, epoch protocol.Epoch) {
	key := jobEpoch{r.id.Job, epoch}
	a.switchers[key] = append(a.switchers[key], r.id.Worker)
}

// used checks an epoch that a worker is about to publish or load.
func (a *audit) used(r *run, epoch protocol.Epoch) {
	if !a.committed[jobEpoch{r.id.Job, epoch}] {
		a.failf(epochChain, "%s publishes epoch %d of job %d, which is not committed", r.name, epoch, r.job)
	}
}

func (a *audit) loaded(r *run, f protocol.Fragment, epoch protocol.Epoch, saved *file) {
	if f.OriginAt == epoch && !slices.Contains(r.spec.Capabilities, metadv1.CapabilityOrigin) {
		a.failf(protocolKept, "%s cannot load an origin, but is to start fragment %d from one", r.name, f.ID)
	}
	if !saved.whole() {
		a.failf(epochChain, "%s loads fragment %d as of %d, and state is missing", r.name, f.ID, epoch)
	}
}

func (a *audit) forgot(id protocol.FragmentID) {
	a.note("fragment forgotten", "")
	if delete(a.unforgotten, catalog.FragmentID(id)); a.store.catalog.Fragment(catalog.FragmentID(id)) != nil {
		a.failf(epochChain, "the state of fragment %d is deleted while it exists", id)
	}
}

// checkCommit holds a newly committed epoch against what the engine has saved.
func (a *audit) checkCommit(w *write, was, is *catalog.Job) {
	a.note("commit", is.Name)
	a.committed[lastEpoch(is)], a.lastCommit[is.ID] = true, a.store.writes
	if was == nil {
		a.restarts.establish(is.ID, 1)
		// A recovery in the same write may have moved it since.
		if hosts, passed := is.Hosts(), a.switchers[lastEpoch(is)]; is.Run == 1 && len(passed) < len(hosts) {
			a.failf(savedFirst, "job %s is created when only %v of %v have passed its barrier", is.Name, passed, hosts)
		}
		return
	}
	if is.Committed < was.Committed {
		a.failf(freshEpochs, "job %s goes back from epoch %d to %d", is.Name, was.Committed, is.Committed)
	}
	if catalog.Term(is.Committed/1e9) < w.after.Header().Term {
		a.note("barrier finished by the next leader", is.Name)
	}
	for _, f := range was.Fragments {
		saved := a.fileOf(f, is.Committed)
		switch {
		case !saved.whole():
			a.failf(savedFirst, "epoch %d commits before all of %s/%s is saved", is.Committed, is.Name, f.Name)
			continue
		case catalog.Epoch(saved.previous) != was.Committed || catalog.Run(saved.run) != was.Run:
			a.failf(epochChain, "job %s commits what run %d saved after %d, on top of run %d at %d", is.Name, saved.run, saved.previous, was.Run, was.Committed)
		case slices.ContainsFunc(saved.shares, func(s share) bool { return !sameLayout(s.Layout, f.Layout) }):
			a.failf(oneOwner, "epoch %d of %s/%s was saved by a layout other than the stored one", is.Committed, is.Name, f.Name)
		case a.fileOf(f, was.Committed).pending():
			a.failf(published, "epoch %d of %s/%s is followed by another, unpublished", was.Committed, is.Name, f.Name)
		}
		a.checkReads(f, saved)
	}
}

// checkPublished has no fragment stop for good, or for long, with output pending and no warning.
func (a *audit) checkPublished(w *write, was, is *catalog.Job) {
	if is != nil && is.Revision == was.Revision {
		return
	}
	last := was
	if is != nil {
		last = is
	}
	if slices.ContainsFunc(w.applied, func(r applied) bool { return r.actsOn(was.ID) && len(r.outcome.GetWarnings()) > 0 }) {
		a.note("warned of unpublished output", was.Name)
		a.waived[lastEpoch(last)] = true
	}
	for _, f := range was.Fragments {
		gone := layoutIn(is, f.ID) == nil
		if gone {
			a.unforgotten[f.ID] = true
		}
		if (gone || is.State != catalog.Running) && a.fileOf(f, last.Committed).pending() && !a.waived[lastEpoch(last)] {
			a.failf(published, "%s/%s has stopped with epoch %d unpublished, and no warning", was.Name, f.Name, last.Committed)
		}
	}
}
