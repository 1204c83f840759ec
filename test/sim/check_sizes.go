package sim

import (
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/workerslot"
)

const tallied rule = "operators are shown each epoch as it was saved"

// A sizeLedger has what each worker said that it saved for an epoch, until a leader has tallied that
// epoch. A worker that gave no size has nil.
type sizeLedger map[jobEpoch]map[workerslot.WorkerID]*uint64

// savedBytes returns the size that a run gives for an epoch, and notes it. Sizes differ by worker and
// by job, and every fifth worker gives none.
func (r *run) savedBytes(epoch protocol.Epoch) (size *uint64) {
	if r.id.Worker%5 != 0 {
		size = new(uint64(r.id.Worker)*1000 + uint64(r.id.Job))
	}
	key := jobEpoch{r.id.Job, epoch}
	if r.audit.sizes[key] == nil {
		r.audit.sizes[key] = map[workerslot.WorkerID]*uint64{}
	}
	r.audit.sizes[key][r.id.Worker] = size
	return size
}

// checkTally holds the epochs of a step's tally against what the workers saved. Acknowledgements that
// are repeated, late, or sent again to a new leader must not change the sum.
func (a *audit) checkTally(epochs []coordinator.JobEpoch) {
	for _, e := range epochs {
		key := jobEpoch{protocol.JobID(e.Job), protocol.Epoch(e.Epoch)}
		var want int64
		for _, size := range a.sizes[key] {
			if size == nil {
				want = -1
				break
			}
			want += int64(*size)
		}
		switch _, saved := a.sizes[key][e.Slowest]; {
		case !saved:
			a.failf(tallied, "epoch %d of job %d is tallied twice, or worker %d did not save it", e.Epoch, e.Job, e.Slowest)
		case !a.committed[key]:
			a.failf(tallied, "epoch %d of job %d is tallied before it is stored", e.Epoch, e.Job)
		case e.SavedBytes != want:
			a.failf(tallied, "epoch %d of job %d is tallied with %d bytes, and not %d", e.Epoch, e.Job, e.SavedBytes, want)
		case want > 0:
			a.note("size of an epoch tallied", "")
		}
		delete(a.sizes, key)
	}
}
