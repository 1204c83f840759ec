package sim

import (
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/workerslot"
)

// storage is what the engine's workers share. Nothing fences it: a zombie writes like any other.
type storage struct {
	files map[fragmentEpoch]*file
	// saved has the epochs of each fragment that have not been deleted.
	saved map[protocol.FragmentID][]protocol.Epoch
	// aligning holds the runs that have been given a barrier.
	aligning map[jobEpoch][]*run
}

type fragmentEpoch struct {
	fragment protocol.FragmentID
	epoch    protocol.Epoch
}

type jobEpoch struct {
	job   protocol.JobID
	epoch protocol.Epoch
}

// A file is a fragment's state and output as of one epoch, as far as it has been saved.
type file struct {
	run      protocol.RunNumber
	previous protocol.Epoch
	// base is the state that it adds to, which is zero if there is none.
	base    protocol.Origin
	deleted bool
	shares  []share
	// owned says which vnodes have been saved, and vnodes how many.
	owned  []bool
	vnodes int
	reads  map[string]read
}

// A share is one worker's part of a file.
type share struct {
	*stage
	worker    workerslot.WorkerID
	published bool
}

// A read is the records of one split that fall in an epoch.
type read struct {
	actor    workerslot.ActorID
	from, to int
}

func newStorage() storage {
	return storage{files: map[fragmentEpoch]*file{}, saved: map[protocol.FragmentID][]protocol.Epoch{}, aligning: map[jobEpoch][]*run{}}
}

// file returns nil if nothing has been saved. A nil file has no shares.
func (s storage) file(id protocol.FragmentID, epoch protocol.Epoch) *file {
	return s.files[fragmentEpoch{id, epoch}]
}

// offset follows the chain of epochs back to where a split was last read.
func (s storage) offset(at protocol.Origin, split string) int {
	for f := s.file(at.Fragment, at.Epoch); f != nil; f = s.file(f.base.Fragment, f.base.Epoch) {
		if read, found := f.reads[split]; found {
			return read.to
		}
	}
	return 0
}

// stateAt returns the zero Origin, which has no file, if the fragment has no state as of the epoch.
func stateAt(f protocol.Fragment, epoch protocol.Epoch) protocol.Origin {
	if at, saved := f.StateAt(epoch); saved {
		return at
	}
	return protocol.Origin{}
}

func (r *run) save(s *stage, b protocol.Barrier) *file {
	f := r.storage.file(s.ID, b.Epoch)
	if f == nil {
		f = &file{run: r.id.Number, previous: b.Previous, base: stateAt(s.Fragment, b.Previous), owned: make([]bool, s.Layout.VNodeCount())}
		r.storage.files[fragmentEpoch{s.ID, b.Epoch}] = f
		r.storage.saved[s.ID] = append(r.storage.saved[s.ID], b.Epoch)
	}
	r.audit.saving(r, f, b)
	for _, a := range s.Actors {
		for v := range a.VNodes.All() {
			if f.owned[v] {
				r.audit.failf(oneOwner, "vnode %d of fragment %d has a second owner in epoch %d: actor %d", v, s.ID, b.Epoch, a.ID)
			}
			f.owned[v] = true
			f.vnodes++
		}
	}
	f.shares = append(f.shares, share{stage: s, worker: r.id.Worker})
	return f
}

func (r *run) saveOffset(f *file, s *stage, rd *reader, from int) {
	if other, taken := f.reads[rd.split]; taken {
		r.audit.failf(oneOwner, "split %s of fragment %d is read by actors %d and %d in one epoch", rd.split, s.ID, other.actor, rd.actor)
	}
	if f.reads == nil {
		f.reads = map[string]read{}
	}
	f.reads[rd.split] = read{actor: rd.actor, from: from, to: rd.offset}
}

func (f *file) whole() bool { return f != nil && f.vnodes == len(f.owned) }

func (f *file) shareOf(w workerslot.WorkerID) *share {
	for i := 0; f != nil && i < len(f.shares); i++ {
		if f.shares[i].worker == w {
			return &f.shares[i]
		}
	}
	return nil
}

const everyWorker workerslot.WorkerID = 0

func (f *file) publish(w workerslot.WorkerID) {
	for i := 0; f != nil && i < len(f.shares); i++ {
		if w == everyWorker || f.shares[i].worker == w {
			f.shares[i].published = true
		}
	}
}

func (f *file) pending() bool {
	for i := 0; f != nil && i < len(f.shares); i++ {
		if !f.shares[i].published {
			return true
		}
	}
	return false
}
