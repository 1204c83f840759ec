package legacy

import (
	"github.com/cockroachdb/errors"

	format0 "github.com/metad/metad/migrations/legacy/internal/format0/v1"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

const uncompressed = 1

func (im *importer) layout(s *stage, job *format0.Job) (*workerslot.Layout, error) {
	if n := len(s.old.Actors); s.Single && n != 1 {
		return nil, errors.Newf("it is single, but has %d actors", n)
	}
	var actors []workerslot.Actor
	for _, old := range s.old.Actors {
		a, err := im.actor(s, old, job.Statuses[old.Id].GetUnit())
		if err != nil {
			return nil, errors.Wrapf(err, "actor %d", old.Id)
		}
		actors = append(actors, a)
	}
	return workerslot.NewLayout(s.job.VNodes, actors)
}

func (im *importer) actor(s *stage, old *format0.Actor, unit *format0.Unit) (a workerslot.Actor, err error) {
	switch err := checkID("actor", old.Id); {
	case err != nil:
		return a, err
	case im.homes[old.Id] != nil:
		return a, errors.Newf("fragment %d already has an actor with that id", im.homes[old.Id].ID)
	case unit == nil:
		return a, errors.New("it has no parallel unit")
	}
	im.homes[old.Id] = s
	a = workerslot.Actor{ID: workerslot.ActorID(old.Id), Worker: im.workerOf(unit)}
	if uint32(a.Worker) != unit.Worker {
		im.moved++
	}
	if s.Single {
		a.VNodes = vnode.Full(s.job.VNodes)
	} else if a.VNodes, err = bitmap(old.Bitmap, s.job.VNodes); err != nil {
		return a, err
	}
	return a, checkID("worker", uint32(a.Worker))
}

// bitCount returns the length of a bitmap, or 0 if its body is malformed.
func bitCount(body []byte) int {
	if len(body) < 2 || body[0] >= 8 {
		return 0
	}
	return 8*(len(body)-1) - (8-int(body[0]))%8
}

func bitmap(old *format0.Bitmap, vnodes int) (vnode.Bitmap, error) {
	switch {
	case old == nil:
		return vnode.Bitmap{}, errors.New("it has no bitmap")
	case old.Compression != uncompressed:
		return vnode.Bitmap{}, errors.Newf("its bitmap's compression %d is unknown", old.Compression)
	case bitCount(old.Body) != vnodes:
		return vnode.Bitmap{}, errors.Newf("its bitmap has %d bits, but the job has %d vnodes", bitCount(old.Body), vnodes)
	}
	var owned []vnode.Range
	for v := range vnodes {
		if old.Body[1+v/8]>>(v%8)&1 == 1 {
			owned = append(owned, vnode.Range{First: vnode.ID(v), Last: vnode.ID(v)})
		}
	}
	return vnode.FromRanges(vnodes, owned...)
}

// checkMapping shows that nothing is lost with the stored mapping: the derived one puts every vnode
// on the same worker. Their slots may differ, as those now follow the actors' ids.
func (im *importer) checkMapping(s *stage, job *format0.Job) error {
	stored := s.old.Mapping
	if stored == nil {
		return nil
	}
	if n := len(stored.Lasts); n == 0 || n != len(stored.Units) || int(stored.Lasts[n-1]) != s.job.VNodes-1 {
		return errors.Newf("its stored mapping does not give each of %d vnodes a parallel unit", s.job.VNodes)
	}
	// The actors know the workers of their units, even of those whose records have expired.
	own := map[uint32]workerslot.WorkerID{}
	for _, a := range s.old.Actors {
		unit := job.Statuses[a.Id].Unit
		own[unit.Id] = workerslot.WorkerID(unit.Worker)
	}
	derived, v := s.Layout.Mapping(), uint32(0)
	for i, last := range stored.Lasts {
		unit := stored.Units[i]
		worker, known := own[unit]
		if !known {
			worker = im.units[unit]
		}
		if worker = im.workerOf(&format0.Unit{Id: unit, Worker: uint32(worker)}); worker == 0 {
			return errors.Newf("its stored mapping names parallel unit %d, which no worker has", unit)
		}
		if last < v || int(last) >= s.job.VNodes {
			return errors.New("the runs of its stored mapping are out of order")
		}
		for ; v <= last; v++ {
			if owner := derived.Owner(vnode.ID(v)); owner.Slot.Worker != worker && unit != noUnit {
				return errors.Newf("its stored mapping has vnode %d on worker %d, but actor %d has it on worker %d",
					v, worker, owner.Actor, owner.Slot.Worker)
			}
		}
	}
	im.mappings++
	return nil
}
