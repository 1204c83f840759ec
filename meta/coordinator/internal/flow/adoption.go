package flow

import (
	"fmt"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/tally"
	"github.com/metad/metad/workerslot"
)

// An adoption is how a new leader takes over a running dataflow without restarting it. If the last
// leader left a checkpoint in flight, that checkpoint's stages follow.
type adoption struct{}

func (f *Dataflow) beginAdoption() {
	m := f.set.members
	for _, j := range f.jobs {
		j.unconfirmed = true
	}
	for _, j := range f.jobs {
		if i := slices.IndexFunc(j.hosts, m.IsLost); i >= 0 {
			f.fail(fault{kind: tally.WorkerLost, cause: fmt.Sprintf("worker %s is lost", m.Name(j.hosts[i]))})
			return
		}
	}
	r := &round{set: f.set, op: adoption{}, flows: []*Dataflow{f}, jobs: f.jobs}
	r.begin()
}

func (adoption) stages() []stage { return []stage{reporting, confirming} }

func (adoption) complete(r *round) {
	if r.epoch != 0 {
		checkpoint{}.complete(r)
	}
}

// adopting reports whether a worker's report may still change. A worker that missed its Welcome does not
// know this term, and can take a barrier from a deposed leader. Only its confirmation rules that out.
func (r *round) adopting() bool {
	_, is := r.op.(adoption)
	return is && (r.stage == reporting || r.stage == confirming)
}

// takeReport decides, from what one worker has, whether a job can go on as the last leader left it.
// The report is nil if the worker does not have the job's current run.
func (r *round) takeReport(j *Job, w workerslot.WorkerID, h *metadv1.HostedJob) {
	committed, epoch := r.set.head.Job(j.id).Committed, catalog.Epoch(h.GetEpoch())
	name := r.set.members.Name(w)
	j.unconfirmed = j.unconfirmed && h == nil
	switch {
	case h.GetError() != "":
		cause := fmt.Sprintf("failed on worker %s: %s", name, j.quote(w, h.GetError()))
		j.flow.fail(fault{kind: tally.JobFailed, cause: cause, own: true, evidence: evidenceOf(w, h.GetBlame())})
	case h == nil || epoch < committed:
		j.flow.fail(fault{kind: tally.LeaderChanged, cause: fmt.Sprintf("worker %s was not running it when a new leader took over", name)})
	case h.GetStopping() || (epoch > committed && h.GetEpochHasChange()):
		j.flow.fail(fault{kind: tally.LeaderChanged, cause: "the leader changed in the middle of a change"})
	default:
		if epoch > committed && r.epoch == 0 {
			r.epoch, r.remaining = epoch, slices.Concat(r.remaining, checkpoint{}.stages())
		}
		if r.stage == reporting {
			r.answered(j, w)
		}
	}
}
