package warming

import (
	"maps"
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/workerslot"
)

// pins are the epochs of one job that are being copied, and the workers that are to keep them.
type pins struct {
	epochs []catalog.Epoch
	hosts  []workerslot.WorkerID
}

// pinsChanged tells the hosts of a move's jobs which epochs are being copied, after its round has begun or ended.
func (r *Moves) pinsChanged(changed *move) {
	r.version++
	for _, j := range changed.jobs {
		var epochs []catalog.Epoch
		for _, m := range r.moves {
			if epoch, copying := m.epochs[j.ID]; copying {
				epochs = append(epochs, epoch)
			}
		}
		slices.Sort(epochs)
		r.pin(j.ID, slices.Compact(epochs))
	}
}

// pin replaces a job's pins, on its hosts and on those that were its hosts when they were last told.
func (r *Moves) pin(job catalog.JobID, epochs []catalog.Epoch) {
	was, is := r.pinned[job], pins{epochs: epochs}
	delete(r.pinned, job)
	if j := r.journal.Head().Job(job); j != nil && len(epochs) > 0 {
		is.hosts = j.Hosts()
		r.pinned[job] = is
	}
	for _, w := range was.hosts {
		if s := r.session(w); s != nil && !slices.Contains(is.hosts, w) {
			s.WarmPins(job, nil)
		}
	}
	for _, w := range is.hosts {
		if s := r.session(w); s != nil && (!slices.Equal(was.epochs, epochs) || !slices.Contains(was.hosts, w)) {
			s.WarmPins(job, epochs)
		}
	}
}

// repeatPins follows a Welcome, at which a worker forgets its pins.
func (r *Moves) repeatPins(s *wire.Session) {
	for _, job := range slices.Sorted(maps.Keys(r.pinned)) {
		if p := r.pinned[job]; slices.Contains(p.hosts, s.Worker) {
			s.WarmPins(job, p.epochs)
		}
	}
}
