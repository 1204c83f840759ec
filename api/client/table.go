package client

import (
	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/vnode"
)

// table is one immutable version of a mapping.
type table struct {
	places   []place // by vnode
	workers  map[uint32]*metadv1.WorkerAddress
	revision uint64
	hash     vnode.Hash
}

type place struct{ actor, worker, slot uint32 }

func (t *table) owner(v vnode.ID) Owner {
	p := t.places[v]
	w := t.workers[p.worker]
	return Owner{ActorID: p.actor, WorkerID: p.worker, Slot: p.slot, WorkerName: w.GetName(), Address: w.GetAddress()}
}

// with returns the table after an update. The receiver is nil before the first.
func (t *table) with(update *metadv1.MappingUpdate) (*table, error) {
	if update.VnodeCount < 1 || update.VnodeCount > vnode.MaxCount {
		return nil, errors.Newf("the daemon sent a mapping of %d vnodes", update.VnodeCount)
	}
	hash, known := update.Hash.Decode()
	if !known {
		return nil, errors.Newf("the job has the hash %d, which this client does not know", update.Hash)
	}
	if t == nil || update.Snapshot {
		t = &table{}
	}
	next := &table{
		places:   make([]place, update.VnodeCount),
		workers:  map[uint32]*metadv1.WorkerAddress{},
		revision: update.Revision,
		hash:     hash,
	}
	copy(next.places, t.places)
	for _, r := range update.Runs {
		if r.Last >= update.VnodeCount {
			return nil, errors.Newf("the daemon sent vnode %d in a mapping of %d", r.Last, update.VnodeCount)
		}
		for v := r.First; v <= r.Last; v++ {
			next.places[v] = place{r.ActorId, r.WorkerId, r.Slot}
		}
	}
	for _, p := range next.places {
		next.workers[p.worker] = t.workers[p.worker]
	}
	for _, w := range update.Workers {
		next.workers[w.Id] = w
	}
	return next, nil
}
