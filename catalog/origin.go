package catalog

import (
	"slices"

	"github.com/tidwall/btree"
)

// An Origin names saved state: that of a fragment, which may be gone, as of an epoch. The zero Origin
// is the empty state.
type Origin struct {
	Fragment FragmentID
	Epoch    Epoch
}

// StateAt returns where the fragment's state as of a committed epoch was saved.
func (f *Fragment) StateAt(epoch Epoch) Origin {
	if epoch == f.FirstEpoch {
		return f.Origin
	}
	return Origin{Fragment: f.ID, Epoch: epoch}
}

// Origins returns the state that a job would start from and has not saved itself. After a rollback or
// a creation from a savepoint it has some, until its first checkpoint.
func (j *Job) Origins() (origins []Origin) {
	for _, f := range j.Fragments {
		if f.FirstEpoch == j.Committed && f.Origin != (Origin{}) {
			origins = append(origins, f.Origin)
		}
	}
	return origins
}

// pinIndex counts the owners of each pinned state. An owner is a savepoint, a job with origins, or a
// backup that has either in it. A fragment's epochs are sorted, and repeat once for each owner.
type pinIndex struct {
	epochs *btree.Map[FragmentID, []Epoch]
}

func (p pinIndex) of(id FragmentID) []Epoch {
	epochs, _ := p.epochs.Get(id)
	return epochs
}

func (p pinIndex) add(states []Origin) {
	for _, s := range states {
		epochs := p.of(s.Fragment)
		i, _ := slices.BinarySearch(epochs, s.Epoch)
		p.epochs.Set(s.Fragment, slices.Concat(epochs[:i], []Epoch{s.Epoch}, epochs[i:]))
	}
}

func (p pinIndex) remove(states []Origin) {
	for _, s := range states {
		if epochs := p.of(s.Fragment); len(epochs) == 1 {
			p.epochs.Delete(s.Fragment)
		} else {
			i := slices.Index(epochs, s.Epoch)
			p.epochs.Set(s.Fragment, slices.Concat(epochs[:i], epochs[i+1:]))
		}
	}
}

// Kept returns, oldest first, the epochs of a job that engines must not delete: those of backups, of
// savepoints, and of jobs that have yet to checkpoint after starting from one. It must only be read.
func (c *Catalog) Kept(j *Job) []Epoch {
	if c.pins.epochs.Len() == 0 {
		return j.Keep
	}
	kept := slices.Clone(j.Keep)
	var last []Epoch
	for _, f := range j.Fragments {
		if epochs := c.pins.of(f.ID); !slices.Equal(epochs, last) { // most have the same as their neighbour
			kept, last = append(kept, epochs...), epochs
		}
	}
	slices.Sort(kept)
	return slices.Compact(kept)
}
