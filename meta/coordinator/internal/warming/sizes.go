package warming

import (
	"iter"
	"maps"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

const (
	// smallState is the most that a change loads without warming. It takes about as long as the last
	// epochs' changes would, which are loaded in any case.
	smallState = 1 << 20
	// maxBytes bounds a size that a worker reports, so that sums of them cannot overflow.
	maxBytes = 1 << 46
)

// sizes holds how much saved state each worker last said that it has of each fragment.
type sizes map[catalog.FragmentID]map[workerslot.WorkerID]uint64

func (s sizes) take(head *catalog.Catalog, w workerslot.WorkerID, reported *metadv1.StateSize) {
	id := catalog.FragmentID(reported.GetFragmentId())
	if head.JobOf(id) == nil {
		return
	}
	if s[id] == nil {
		s[id] = map[workerslot.WorkerID]uint64{}
	}
	s[id][w] = min(reported.GetBytes(), maxBytes)
}

// prune forgets the fragments and the workers that are gone.
func (s sizes) prune(head *catalog.Catalog) {
	for id, byWorker := range s {
		if head.JobOf(id) == nil {
			delete(s, id)
		}
		maps.DeleteFunc(byWorker, func(w workerslot.WorkerID, bytes uint64) bool { return bytes == 0 || head.Worker(w) == nil })
	}
}

// A need is the vnodes of one fragment that a plan brings to one worker.
type need struct {
	job      catalog.JobID
	fragment catalog.FragmentID
	worker   workerslot.WorkerID
	vnodes   vnode.Bitmap
	// estimate is their size, if each worker's state is spread evenly over its vnodes.
	estimate uint64
}

func (n need) same(other need) bool {
	return n.fragment == other.fragment && n.worker == other.worker && n.vnodes.Equal(other.vnodes)
}

// needs returns the copies that a plan calls for, and the workers that give up that state. It returns
// none if those workers have little state in all. The estimates do not decide that, since one vnode
// may hold it all.
func (s sizes) needs(head *catalog.Catalog, plan scale.Plan) (needs []need, givers []workerslot.WorkerID) {
	var atStake uint64
	for _, change := range plan.Changes {
		if change.Before == nil || change.Before.Layout == change.After.Layout || len(s[change.Before.ID]) == 0 {
			continue
		}
		id, before := change.Before.ID, change.Before.Layout
		owners, held := make([]workerslot.WorkerID, before.VNodeCount()), map[workerslot.WorkerID]uint64{}
		for v, w := range hostsOf(before) {
			owners[v] = w
			held[w]++
		}
		gained, estimates := map[workerslot.WorkerID][]vnode.Range{}, map[workerslot.WorkerID]uint64{}
		giving := map[workerslot.WorkerID]bool{}
		for v, to := range hostsOf(change.After.Layout) {
			if from := owners[v]; from != to && s[id][from] > 0 {
				gained[to], giving[from] = append(gained[to], vnode.Range{First: v, Last: v}), true
				estimates[to] += s[id][from] / held[from]
			}
		}
		for w := range giving {
			givers, atStake = append(givers, w), atStake+s[id][w]
		}
		for _, w := range slices.Sorted(maps.Keys(gained)) {
			vnodes, _ := vnode.FromRanges(before.VNodeCount(), gained[w]...) // a layout's vnodes are in range
			needs = append(needs, need{job: head.JobOf(id).ID, fragment: id, worker: w, vnodes: vnodes, estimate: estimates[w]})
		}
	}
	if atStake <= smallState {
		return nil, nil
	}
	slices.Sort(givers)
	return needs, slices.Compact(givers)
}

// hostsOf yields each vnode of a layout, and its worker.
func hostsOf(l *workerslot.Layout) iter.Seq2[vnode.ID, workerslot.WorkerID] {
	return func(yield func(vnode.ID, workerslot.WorkerID) bool) {
		for _, a := range l.Actors() {
			for v := range a.VNodes.All() {
				if !yield(v, a.Worker) {
					return
				}
			}
		}
	}
}
