package server

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// A mappingFeed is what one reader has been told of a fragment.
type mappingFeed struct {
	layout  *workerslot.Layout
	runs    []vnode.Run[workerslot.Owner]
	workers []workerslot.WorkerID
	told    map[workerslot.WorkerID]string
}

// next returns what the reader has not been told yet: at first, everything.
func (m *mappingFeed) next(c *catalog.Catalog, f *catalog.Fragment) *metadv1.MappingUpdate {
	update := &metadv1.MappingUpdate{
		VnodeCount: uint32(f.Layout.VNodeCount()), FragmentId: uint32(f.ID), Hash: metadv1.HashOf(c.JobOf(f.ID).Hash),
		Revision: uint64(c.Header().Revision), Snapshot: m.layout == nil,
	}
	if f.Layout != m.layout {
		runs := f.Layout.Mapping().Runs()
		update.Runs = changedRuns(m.runs, runs)
		m.layout, m.runs, m.workers = f.Layout, runs, f.Layout.Counts().Workers()
		told := make(map[workerslot.WorkerID]string, len(m.workers))
		for id, address := range m.told {
			if _, stays := slices.BinarySearch(m.workers, id); stays {
				told[id] = address
			}
		}
		m.told = told
	}
	for _, id := range m.workers {
		address, known := m.told[id]
		if w := c.Worker(id); !known || (w != nil && w.Address != address) {
			worker := addressOf(c, id)
			update.Workers, m.told[id] = append(update.Workers, worker), worker.GetAddress()
		}
	}
	return update
}

// changedRuns returns the parts of the new runs whose owner differs in the old, of which there may be none.
func changedRuns(before, after []vnode.Run[workerslot.Owner]) (changed []*metadv1.MappingRun) {
	for _, run := range after {
		emit := func(first, last vnode.ID) {
			changed = append(changed, &metadv1.MappingRun{
				First: uint32(first), Last: uint32(last),
				ActorId: uint32(run.Owner.Actor), WorkerId: uint32(run.Owner.Slot.Worker), Slot: uint32(run.Owner.Slot.Index),
			})
		}
		first := run.First
		for len(before) > 0 && before[0].First <= run.Last {
			old := before[0]
			if old.Owner == run.Owner {
				if first < old.First {
					emit(first, old.First-1)
				}
				first = old.Last + 1
			}
			if old.Last > run.Last {
				break // it reaches into the next run too
			}
			before = before[1:]
		}
		if first <= run.Last {
			emit(first, run.Last)
		}
	}
	return changed
}

// addressOf describes a worker, which a finished job's layout may name long after it was removed.
func addressOf(c *catalog.Catalog, id workerslot.WorkerID) *metadv1.WorkerAddress {
	address := &metadv1.WorkerAddress{Id: uint32(id)}
	if w := c.Worker(id); w != nil {
		address.Name, address.Address = w.Name, w.Address
	}
	return address
}
