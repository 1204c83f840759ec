package flow

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
)

// newJobPrepare returns the Prepare that creates a job. Its storage is the one that most of the workers
// that could run it share, and not only those of its plan: the job must be able to move.
func (r *round) newJobPrepare(after *catalog.Catalog, j *catalog.Job) *metadv1.Prepare {
	var candidates []*catalog.Worker
	for w := range after.Workers() {
		if w.Schedulable() && !w.Avoided() && j.Admits(w) {
			candidates = append(candidates, w)
		}
	}
	p := r.fullPrepare(after, j)
	p.StorageId = r.set.commonStorage(candidates)
	return p
}

// joinerPrepare returns the Prepare for a worker that joins a running job. The job's storage is that
// of its hosts. If one of them has not named it, the worker is told what state to look for instead.
func (r *round) joinerPrepare(after *catalog.Catalog, j *Job) *metadv1.Prepare {
	var hosts []*catalog.Worker
	for _, id := range j.hosts {
		if w := after.Worker(id); w != nil {
			hosts = append(hosts, w)
		}
	}
	p := r.fullPrepare(after, after.Job(j.id))
	if slices.ContainsFunc(hosts, func(w *catalog.Worker) bool { return r.set.members.StorageID(w.ID) == "" }) {
		p.RunningEpoch = uint64(r.set.head.Job(j.id).Committed)
	} else {
		p.StorageId = r.set.commonStorage(hosts)
	}
	return p
}

// commonStorage returns the storage that most of the workers name, or "" if none names any. A tie goes
// to the process that has been up longest, since a mistake is likelier in one that has just started.
func (s *Set) commonStorage(workers []*catalog.Worker) (id string) {
	votes := map[string]int{}
	for _, w := range workers {
		if named := s.members.StorageID(w.ID); named != "" {
			votes[named]++
		}
	}
	var oldest catalog.Incarnation
	for _, w := range workers {
		named := s.members.StorageID(w.ID)
		if votes[named] > votes[id] || votes[named] == votes[id] && w.Incarnation < oldest {
			id, oldest = named, w.Incarnation
		}
	}
	return id
}
