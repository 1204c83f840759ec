package warming

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// namedJobs is how many jobs a reason names.
const namedJobs = 3

// Version grows whenever a job's progress may have changed.
func (r *Moves) Version() uint64 { return r.version }

// Progress returns that of each job whose state is being copied.
func (r *Moves) Progress() map[catalog.JobID]Progress {
	return r.progress(func(*move) bool { return true })
}

func (r *Moves) progress(of func(*move) bool) (byJob map[catalog.JobID]Progress) {
	for _, m := range r.moves {
		if !m.warming() || !of(m) {
			continue
		}
		if byJob == nil {
			byJob = map[catalog.JobID]Progress{}
		}
		for _, c := range m.copies {
			byJob[c.job] = byJob[c.job].plus(c)
		}
	}
	return byJob
}

// Waiting says which copies a worker's actors wait for before they leave it. It is empty if there are none.
func (r *Moves) Waiting(w workerslot.WorkerID) string {
	byJob := r.progress(func(m *move) bool { return slices.Contains(m.givers, w) })
	var parts []string
	for _, id := range slices.Sorted(maps.Keys(byJob)) {
		if j, p := r.journal.Head().Job(id), byJob[id]; j != nil {
			parts = append(parts, fmt.Sprintf("job %s, %.1f of %.1f MiB", j.Name, float64(p.Done)/(1<<20), float64(p.Total)/(1<<20)))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	if len(parts) > namedJobs {
		parts = append(parts[:namedJobs], fmt.Sprintf("%d more jobs", len(parts)-namedJobs))
	}
	return "state is being copied to other workers: " + strings.Join(parts, "; ")
}

// AddWaiting adds to the reasons of draining workers that of each one which waits only for copies.
func (r *Moves) AddWaiting(reasons map[workerslot.WorkerID]string) map[workerslot.WorkerID]string {
	for _, m := range r.moves {
		for _, w := range m.givers {
			if m.warming() && reasons[w] == "" && r.members.IsDraining(w) {
				reasons[w] = r.Waiting(w)
			}
		}
	}
	return reasons
}
