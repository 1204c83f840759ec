package protocol

import (
	"cmp"
	"slices"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

type (
	// JobID identifies a job within a cluster.
	JobID uint32
	// FragmentID identifies a fragment within a cluster.
	FragmentID uint32
	// Epoch is a barrier's number. It only grows, and is never used twice.
	Epoch uint64
	// RunNumber counts the starts of a job.
	RunNumber uint64

	changeID uint64
)

// Run is a job's time on this worker, from its first Prepare to its Stop. It
// is immutable, and the pointer is its identity: a job that leaves the worker and
// returns gets a new Run, even with the same Number.
type Run struct {
	// Cluster is the cluster's id. Other ids, and epochs, are unique only within it.
	Cluster string
	// Worker is this worker.
	Worker workerslot.WorkerID
	Job    JobID
	Name   string
	Number RunNumber
	// Silence is how long the worker waits for a silent leader: three fifths of the
	// time that metad takes to notice a dead worker.
	Silence time.Duration
}

// Plan is a job between two changes. It is immutable.
type Plan struct {
	// Fragments are all those of the job, hosted here or not, in id order.
	Fragments []Fragment
	// Edges are all those that start or end in the job.
	Edges []Edge
}

// Fragment returns one of the job's fragments. If there is none with that id, or
// the plan is nil, it returns the zero Fragment, which has no actors.
func (p *Plan) Fragment(id FragmentID) Fragment {
	if p == nil {
		return Fragment{}
	}
	i, found := slices.BinarySearchFunc(p.Fragments, id, func(f Fragment, id FragmentID) int { return cmp.Compare(f.ID, id) })
	if !found {
		return Fragment{}
	}
	return p.Fragments[i]
}

func (p *Plan) hasActors() bool {
	return slices.ContainsFunc(p.Fragments, func(f Fragment) bool { return len(f.Actors) > 0 })
}

// Fragment is one operator of a job, and where it runs.
type Fragment struct {
	ID   FragmentID
	Name string
	// Operator and Config are the user's, and opaque to metad.
	Operator string
	Config   []byte
	// Source says that the fragment reads splits.
	Source bool
	// FirstEpoch is the epoch at which it began, with no state. As of any later one,
	// missing state is an error. It is 0 in the Prepare that creates the job.
	FirstEpoch Epoch
	// Origin, unless it is zero, is the fragment's state as of the epoch OriginAt. See StateAt.
	Origin   Origin
	OriginAt Epoch
	// Hash is the job's. It is vnode.CRC32 unless the engine is a compute.HashingEngine.
	Hash vnode.Hash
	// Layout has its actors on all workers.
	Layout *workerslot.Layout
	// Actors are those that this worker runs, in id order.
	Actors []workerslot.Actor
}

// VNodeOf returns a key's vnode, by the job's hash.
func (f Fragment) VNodeOf(key []byte) vnode.ID { return f.Hash.Of(key, f.Layout.VNodeCount()) }

// VNodes returns the vnodes of all the fragment's actors on this worker.
func (f Fragment) VNodes() vnode.Bitmap {
	if len(f.Actors) == 0 {
		return vnode.Bitmap{}
	}
	var ranges []vnode.Range
	for _, a := range f.Actors {
		ranges = slices.AppendSeq(ranges, a.VNodes.Ranges())
	}
	all, _ := vnode.FromRanges(f.Layout.VNodeCount(), ranges...) // A layout's vnodes are in range.
	return all
}

func (f Fragment) hosts(id workerslot.ActorID) bool {
	_, found := slices.BinarySearchFunc(f.Actors, id, func(a workerslot.Actor, id workerslot.ActorID) int { return cmp.Compare(a.ID, id) })
	return found
}

// Edge joins two fragments, one of which may be in another job.
//
// ToLayout.Mapping() gives a record's receiver: on a hash or simple edge, the owner
// of its key's vnode; on a no_shuffle edge, the owner of any vnode of the sender.
type Edge struct {
	From, To             FragmentID
	FromJob, ToJob       JobID
	FromLayout, ToLayout *workerslot.Layout
	// Type is never unspecified.
	Type metadv1.EdgeType
	// Run is that of the downstream job. Data sent under another comes from a zombie.
	Run RunNumber
	// Hash is that of the downstream job.
	Hash vnode.Hash
}

// VNodeOf returns a key's vnode in the downstream fragment.
func (e Edge) VNodeOf(key []byte) vnode.ID { return e.Hash.Of(key, e.ToLayout.VNodeCount()) }

// Senders returns, in order, the workers from which a worker gets the edge's
// records, and one barrier for each epoch.
func (e Edge) Senders(to workerslot.WorkerID) []workerslot.WorkerID {
	return e.peers(to, e.ToLayout, e.FromLayout)
}

// Receivers returns, in order, the workers to which a worker sends the edge's
// records, and one barrier for each epoch.
func (e Edge) Receivers(from workerslot.WorkerID) []workerslot.WorkerID {
	return e.peers(from, e.FromLayout, e.ToLayout)
}

// peers returns the workers at the far end of the edge that w, at the near end, has links with.
func (e Edge) peers(w workerslot.WorkerID, near, far *workerslot.Layout) []workerslot.WorkerID {
	switch {
	case !slices.ContainsFunc(near.Actors(), func(a workerslot.Actor) bool { return a.Worker == w }):
		return nil
	case e.Type == metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE:
		return []workerslot.WorkerID{w}
	default:
		return far.Counts().Workers()
	}
}

// Change takes a job from one plan to the next. It is immutable.
type Change struct {
	// Before is nil if the run is new on this worker. After is never nil.
	Before, After *Plan
	// Released are the splits that this worker's actors read up to the barrier and no
	// further. So are all those of an actor that goes.
	Released []SplitIDs
	// Stop says that the job ends at the barrier, on every worker. After then has no
	// edges, and no Actors.
	Stop bool
	// Next are the definitions that the job's next run will have, without layouts.
	// Prepare builds nothing from them, but fails if it could not.
	Next []Fragment
	// StorageID names the storage that the job uses, if metad knows it. It matters only if
	// Before is nil, and package compute checks it for an engine that has a Config.Storage.
	StorageID string
	// RunningEpoch is the job's committed epoch, if it is running on workers that do not name
	// their storage; otherwise 0. If Before is nil and the job should have saved state by
	// then, Prepare should look for some, and blame this worker if there is none.
	RunningEpoch Epoch
}

// Gained returns the vnodes of a fragment that come to this worker.
func (c *Change) Gained(id FragmentID) vnode.Bitmap {
	return c.After.Fragment(id).VNodes().Minus(c.Before.Fragment(id).VNodes())
}

// Lost returns the vnodes of a fragment that leave this worker.
func (c *Change) Lost(id FragmentID) vnode.Bitmap {
	return c.Before.Fragment(id).VNodes().Minus(c.After.Fragment(id).VNodes())
}

// createdAt returns a copy of c whose fragments begin at the given epoch.
func (c *Change) createdAt(epoch Epoch) *Change {
	created := *c
	created.After = &Plan{Fragments: slices.Clone(c.After.Fragments), Edges: c.After.Edges}
	for i := range created.After.Fragments {
		f := &created.After.Fragments[i]
		if f.FirstEpoch = cmp.Or(f.FirstEpoch, epoch); f.Origin != (Origin{}) {
			f.OriginAt = epoch
		}
	}
	return &created
}
