package load

import (
	"cmp"
	"maps"
	"slices"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// A Fragment is the latest figures of one fragment. Its methods are not safe for concurrent use.
type Fragment struct {
	Layout *workerslot.Layout
	// Actors has an entry for each of Layout.Actors, in that order.
	Actors []Actor
	// LagUnit is what the lag of its actors and splits counts.
	LagUnit metadv1.LagUnit

	// These two are by vnode, and nil until an actor reports them. An entry counts only if its
	// owner's flag for that kind of figure is set.
	vnodeLoads, vnodeBytes []Figure
	// splits has the splits of each actor that reported any. A list is replaced, never changed.
	splits map[workerslot.ActorID][]Split
}

// An Actor is the figures of one actor.
type Actor struct {
	// Busy and Blocked are shares of time, from 0 to 1.
	Busy, Blocked Figure
	// RecordsIn, RecordsOut and Load are for each second. Load is that of the actor's vnodes, or
	// else of its splits, or else RecordsIn.
	RecordsIn, RecordsOut, Load Figure
	StateBytes, Lag             Figure

	hasVNodeLoads, hasVNodeBytes bool
	// reported is when the figures came, in Unix nanoseconds, or 0 if there are none.
	reported int64
}

// A Split is the figures of one split. Load is for each second.
type Split struct {
	ID        catalog.SplitID
	Actor     workerslot.ActorID
	Load, Lag Figure
}

var silentActor = Actor{
	Busy: Unknown, Blocked: Unknown, RecordsIn: Unknown, RecordsOut: Unknown, Load: Unknown, StateBytes: Unknown, Lag: Unknown,
}

// Reporting reports whether the actor has a report that is not stale.
func (a Actor) Reporting() bool { return a.reported != 0 }

// NewFragment returns a fragment of which nothing is known.
func NewFragment(layout *workerslot.Layout) *Fragment {
	return &Fragment{Layout: layout, Actors: slices.Repeat([]Actor{silentActor}, len(layout.Actors()))}
}

// Clone returns a copy that later reports leave alone.
func (f *Fragment) Clone() *Fragment {
	clone := *f
	clone.Actors, clone.splits = slices.Clone(f.Actors), maps.Clone(f.splits)
	clone.vnodeLoads, clone.vnodeBytes = slices.Clone(f.vnodeLoads), slices.Clone(f.vnodeBytes)
	return &clone
}

// Follow takes on a new layout. Only actors that keep their worker and their vnodes keep their figures.
func (f *Fragment) Follow(layout *workerslot.Layout) {
	if layout == f.Layout {
		return
	}
	actors := NewFragment(layout).Actors
	for i, before := range f.Layout.Actors() {
		at, stays := indexOf(layout, before.ID)
		if stays && layout.Actors()[at].Worker == before.Worker && layout.Actors()[at].VNodes.Equal(before.VNodes) {
			actors[at] = f.Actors[i]
		} else {
			delete(f.splits, before.ID)
		}
	}
	f.Layout, f.Actors = layout, actors
}

// Expire forgets the figures that came before a time.
func (f *Fragment) Expire(before time.Time) {
	cutoff := before.UnixNano()
	for i := range f.Actors {
		if a := &f.Actors[i]; a.Reporting() && a.reported < cutoff {
			f.forget(i)
		}
	}
}

func (f *Fragment) forget(actor int) {
	f.Actors[actor] = silentActor
	delete(f.splits, f.Layout.Actors()[actor].ID)
}

// VNodeLoads returns the load of each vnode of the actor at this index, for each second and in
// ascending order of vnodes. It returns nil if they are unknown.
func (f *Fragment) VNodeLoads(actor int) []Figure {
	if !f.Actors[actor].hasVNodeLoads {
		return nil
	}
	return pick(f.vnodeLoads, f.Layout.Actors()[actor].VNodes)
}

// VNodeStateBytes is like VNodeLoads, for the size of each vnode's state.
func (f *Fragment) VNodeStateBytes(actor int) []Figure {
	if !f.Actors[actor].hasVNodeBytes {
		return nil
	}
	return pick(f.vnodeBytes, f.Layout.Actors()[actor].VNodes)
}

// Splits returns the splits that were reported: those furthest behind first, and then by load.
func (f *Fragment) Splits() []Split {
	splits := slices.Concat(slices.Collect(maps.Values(f.splits))...)
	slices.SortFunc(splits, func(a, b Split) int {
		return cmp.Or(cmp.Compare(b.Lag, a.Lag), cmp.Compare(b.Load, a.Load), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Actor, b.Actor))
	})
	return splits
}

func pick(byVNode []Figure, vnodes vnode.Bitmap) []Figure {
	picked := make([]Figure, 0, vnodes.Len())
	for v := range vnodes.All() {
		picked = append(picked, byVNode[v])
	}
	return picked
}

func indexOf(layout *workerslot.Layout, id workerslot.ActorID) (int, bool) {
	return slices.BinarySearchFunc(layout.Actors(), id, func(a workerslot.Actor, id workerslot.ActorID) int { return cmp.Compare(a.ID, id) })
}
