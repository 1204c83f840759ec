package workerslot

import (
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/vnode"
)

// Follow repeats in l the change that took its no_shuffle partner, the leader,
// from before to after. The result has the workers of after, and shares its
// bitmaps in memory. An actor of l survives exactly if its partner did. Added
// actors get the ids next, next+1... in the order of their partners; next must
// then be above every id in l.
//
// For a new fragment l is nil, and before is ignored. Otherwise l must be a
// partner of before. If the leader has not changed, the result is l itself.
func (l *Layout) Follow(before, after *Layout, next ActorID) (*Layout, error) {
	partners, err := l.partnersOf(before)
	if err != nil {
		return nil, err
	}
	actors := slices.Clone(after.actors)
	added := 0
	for i, a := range actors {
		id, ok := partners[a.ID]
		if !ok {
			id = next + ActorID(added)
			added++
		}
		actors[i].ID = id
	}
	if err := checkNewIDs(l, next, added); err != nil {
		return nil, err
	}
	if l == nil {
		return &Layout{vnodes: after.vnodes, actors: actors}, nil
	}
	if l.vnodes != after.vnodes {
		return nil, errors.Newf("a layout of %d vnodes cannot follow one of %d", l.vnodes, after.vnodes)
	}
	return l.successor(actors), nil
}

// partnersOf maps each actor of leader to its partner in l.
func (l *Layout) partnersOf(leader *Layout) (map[ActorID]ActorID, error) {
	if l == nil {
		return nil, nil
	}
	if leader == nil || leader.vnodes != l.vnodes {
		return nil, errors.Newf("the leader had no layout of %d vnodes", l.vnodes)
	}
	byFirst := make(map[vnode.ID]Actor, len(leader.actors))
	for _, a := range leader.actors {
		byFirst[a.VNodes.First()] = a
	}
	partners := make(map[ActorID]ActorID, len(l.actors))
	for _, a := range l.actors {
		partner := byFirst[a.VNodes.First()]
		if !paired(a, partner) {
			return nil, errors.Newf("actor %d has no partner on worker %d with vnodes %s", a.ID, a.Worker, a.VNodes)
		}
		partners[partner.ID] = a.ID
	}
	return partners, nil
}

func paired(a, b Actor) bool { return a.Worker == b.Worker && a.VNodes.Equal(b.VNodes) }

// Relocate moves whole actors to other workers, keeping their ids and bitmaps.
// An actor's key in to is its first vnode, Actor.VNodes.First(). Unlike its
// slot, that is the same for partners whatever the order of their ids, so one
// map serves a whole group. Other keys are ignored. If no actor moves, the
// result is l itself.
func (l *Layout) Relocate(to map[vnode.ID]WorkerID) *Layout {
	actors := slices.Clone(l.actors)
	for i, a := range actors {
		if w, ok := to[a.VNodes.First()]; ok {
			actors[i].Worker = w
		}
	}
	return l.successor(actors)
}
