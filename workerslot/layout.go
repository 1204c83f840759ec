package workerslot

import (
	"cmp"
	"math"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/vnode"
)

// WorkerID identifies a worker.
type WorkerID uint32

// ActorID identifies an actor. Zero is no actor.
type ActorID uint32

// Slot is an actor's place on its worker. Within one fragment, a worker's
// actors in id order have the indexes 0, 1, 2...
type Slot struct {
	Worker WorkerID
	Index  int
}

// Actor is one parallel instance of a fragment.
type Actor struct {
	ID     ActorID
	Worker WorkerID
	VNodes vnode.Bitmap
}

// Owner is the actor that owns a vnode, and where it runs.
type Owner struct {
	Actor ActorID
	Slot  Slot
}

// Layout is the actors of one fragment. It is immutable, so equal pointers
// mean that nothing has changed.
type Layout struct {
	vnodes int
	actors []Actor // by id
}

// NewLayout checks that the actors, given in any order, have distinct non-zero
// ids and at least one vnode each, and that every vnode has exactly one of
// them. They need not be even. It neither changes nor keeps the slice.
func NewLayout(vnodes int, actors []Actor) (*Layout, error) {
	if err := checkVNodeCount(vnodes); err != nil {
		return nil, err
	}
	l := sorted(vnodes, slices.Clone(actors))
	for i, a := range l.actors {
		switch {
		case a.ID == 0:
			return nil, errors.New("actor id 0 is not allowed")
		case i > 0 && a.ID == l.actors[i-1].ID:
			return nil, errors.Newf("actor %d is given twice", a.ID)
		case a.VNodes.Len() == 0:
			return nil, errors.Newf("actor %d has no vnodes", a.ID)
		}
	}
	if err := l.checkOneOwner(); err != nil {
		return nil, err
	}
	return l, nil
}

// sorted makes a layout of actors, which it keeps and puts in id order.
func sorted(vnodes int, actors []Actor) *Layout {
	slices.SortFunc(actors, func(a, b Actor) int { return cmp.Compare(a.ID, b.ID) })
	return &Layout{vnodes: vnodes, actors: actors}
}

func checkVNodeCount(vnodes int) error {
	_, err := vnode.FromRanges(vnodes)
	return err
}

func (l *Layout) checkOneOwner() error {
	owners := make([]ActorID, l.vnodes)
	for _, a := range l.actors {
		for v := range a.VNodes.All() {
			if int(v) >= l.vnodes {
				return errors.Newf("actor %d has vnode %d, which is out of range for %d vnodes", a.ID, v, l.vnodes)
			}
			if owners[v] != 0 {
				return errors.Newf("vnode %d has two actors: %d and %d", v, owners[v], a.ID)
			}
			owners[v] = a.ID
		}
	}
	if v := slices.Index(owners, 0); v >= 0 {
		return errors.Newf("vnode %d has no actor", v)
	}
	return nil
}

// checkNewIDs checks that n ids from next are fit to join l, which may be nil.
// They must sort last, or adding actors would reorder partners' slots.
func checkNewIDs(l *Layout, next ActorID, n int) error {
	var highest ActorID
	if l != nil {
		highest = l.actors[len(l.actors)-1].ID
	}
	switch {
	case n == 0:
		return nil
	case next <= highest:
		return errors.Newf("the next actor id is %d, but must be above %d", next, highest)
	case uint64(next)+uint64(n) > math.MaxUint32: // the caller's next free id must fit too
		return errors.Newf("actor ids are exhausted: %d more are needed from %d", n, next)
	}
	return nil
}

// VNodeCount returns the number of vnodes that the actors share.
func (l *Layout) VNodeCount() int { return l.vnodes }

// Actors returns the actors in id order. The caller must not change them.
func (l *Layout) Actors() []Actor { return slices.Clip(l.actors) }

// Actor returns the actor with the given id, if l has it. A nil layout has none.
func (l *Layout) Actor(id ActorID) (Actor, bool) {
	if l == nil {
		return Actor{}, false
	}
	i, ok := slices.BinarySearchFunc(l.actors, id, func(a Actor, id ActorID) int { return cmp.Compare(a.ID, id) })
	if !ok {
		return Actor{}, false
	}
	return l.actors[i], true
}

// likelyWorkers bounds the room that a map by worker starts with. Growing one costs more than filling it.
const likelyWorkers = 256

// Counts returns the number of actors on each worker that has any, in a new map.
func (l *Layout) Counts() Counts {
	counts := make(Counts, min(len(l.actors), likelyWorkers))
	for _, a := range l.actors {
		counts[a.Worker]++
	}
	return counts
}

// Mapping derives the owner of each vnode, afresh on each call.
func (l *Layout) Mapping() vnode.Mapping[Owner] {
	runs := make([]vnode.Run[Owner], 0, len(l.actors))
	seen := Counts{}
	for _, a := range l.actors {
		owner := Owner{Actor: a.ID, Slot: Slot{Worker: a.Worker, Index: seen[a.Worker]}}
		seen[a.Worker]++
		for r := range a.VNodes.Ranges() {
			runs = append(runs, vnode.Run[Owner]{Range: r, Owner: owner})
		}
	}
	mapping, _ := vnode.NewMapping(runs) // cannot fail: a layout gives every vnode one actor
	return mapping
}
