package monitor

import (
	"math"
	"sync"
	"sync/atomic"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/meta/internal/load"
)

// A record is all that is kept of one job. The callers of its methods hold mu, unless one says otherwise.
type record struct {
	mu sync.Mutex
	// revision and run are those of the newest version of the job that the record has followed.
	revision catalog.Revision
	run      catalog.Run
	// fragments has those for which a report has come in this run.
	fragments map[catalog.FragmentID]*load.Fragment
	// vnodes is what the job holds of the monitor's room: enough for all its vnodes, or nothing.
	vnodes int64

	points      []Point
	checkpoints []coordinator.JobEpoch
}

// follow brings the record up to a version of its job. Callers read the catalog before they take the
// lock, so an older version may come after a newer one. Then follow changes nothing, and returns false.
func (r *record) follow(j *catalog.Job, vnodeRoom *atomic.Int64) bool {
	if j.Revision < r.revision || j.Run < r.run {
		return false
	}
	if j.Run != r.run || j.State != catalog.Running {
		r.fragments = nil
	}
	r.revision, r.run = j.Revision, j.Run

	wanted := int64(j.VNodes) * int64(len(j.Fragments))
	if j.State != catalog.Running {
		wanted = 0
	}
	if wanted != r.vnodes && vnodeRoom.Add(r.vnodes-wanted) < 0 {
		vnodeRoom.Add(wanted)
		wanted = 0
	}
	r.vnodes = wanted
	return true
}

// close gives the record's room back for good. It takes the lock itself.
func (r *record) close(vnodeRoom *atomic.Int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	vnodeRoom.Add(r.vnodes)
	r.vnodes, r.fragments, r.revision = 0, nil, math.MaxUint64
}

// take passes an actor's report to its fragment. The record has followed this version of the job.
func (r *record) take(period load.Period, report *metadv1.ActorReport, j *catalog.Job) load.Verdict {
	f := j.Fragment(catalog.FragmentID(report.GetFragmentId()))
	if f == nil {
		return load.Outdated
	}
	figures := r.fragments[f.ID]
	if figures == nil {
		if r.fragments == nil {
			r.fragments = map[catalog.FragmentID]*load.Fragment{}
		}
		figures = load.NewFragment(f.Layout)
		r.fragments[f.ID] = figures
	}
	figures.Follow(f.Layout)
	return figures.Take(period, report, f.Source, r.vnodes > 0)
}
