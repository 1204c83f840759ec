package catalog

import (
	"cmp"
	"slices"

	"github.com/metad/metad/workerslot"
)

// A Source is how far a fragment's listing has come, and its unfinished splits.
type Source struct {
	// Cursor is opaque, and says where the next batch starts.
	Cursor string
	// Ended says that there is no next batch.
	Ended bool
	// Endless says that the listing, or one of its splits, has said that it never ends.
	Endless bool
	// Finished counts the splits that were read to their end, and forgotten.
	Finished int
	// Splits are in id order.
	Splits []Split
}

// A Split is a piece of a source that one actor reads.
type Split struct {
	ID    SplitID
	Actor workerslot.ActorID
	// Data is opaque.
	Data string
	// Size is the work in it, or zero if unknown.
	Size uint64
	// Preferred names the worker that should read it, if any should.
	Preferred string
	Endless   bool
	// Withdrawn splits keep their actor until it has reported them finished.
	Withdrawn bool
}

// Find returns the index in s.Splits of the split with this id, and whether there is one.
func (s *Source) Find(id SplitID) (int, bool) {
	return slices.BinarySearchFunc(s.Splits, id, func(s Split, id SplitID) int { return cmp.Compare(s.ID, id) })
}

// Finish returns the source without these splits. Ids that it does not have are ignored.
func (s *Source) Finish(ids []SplitID) *Source {
	finished := make(map[SplitID]bool, len(ids))
	for _, id := range ids {
		finished[id] = true
	}
	next := *s
	next.Splits = slices.DeleteFunc(slices.Clone(s.Splits), func(s Split) bool { return finished[s.ID] })
	next.Finished += len(s.Splits) - len(next.Splits)
	return &next
}

// Exhausted reports whether every split there will ever be has been read.
func (s *Source) Exhausted() bool { return s.Ended && len(s.Splits) == 0 }

// Phase says whether a source is being fed.
type Phase int

// The phases of a source.
const (
	Waiting Phase = iota
	Reading
	Done
)

// Phases returns the phase of each of the job's sources. They follow from what is stored, and so
// outlast any failure: a source holds a turn until it is exhausted, or proves endless.
func (j *Job) Phases() map[FragmentID]Phase {
	phases := map[FragmentID]Phase{}
	turns := cmp.Or(j.MaxConcurrent, len(j.Fragments))
	for _, f := range j.Fragments {
		switch {
		case f.Source == nil:
		case f.Source.Exhausted():
			phases[f.ID] = Done
		case f.Source.Endless:
			phases[f.ID] = Reading
		case turns > 0:
			phases[f.ID] = Reading
			turns--
		default:
			phases[f.ID] = Waiting
		}
	}
	return phases
}
