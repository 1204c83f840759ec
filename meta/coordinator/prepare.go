package coordinator

import (
	"maps"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// A wiring is all that a job's workers know of the graph.
type wiring struct {
	edges []catalog.Edge
	// layouts are those of the job's fragments, and of the far ends of its edges.
	layouts map[catalog.FragmentID]*workerslot.Layout
}

// wiringOf returns a job's wiring, which is empty if there is no catalog or it lacks the job.
func wiringOf(cat *catalog.Catalog, id catalog.JobID) wiring {
	if cat == nil || cat.Job(id) == nil {
		return wiring{}
	}
	j := cat.Job(id)
	w := wiring{edges: cat.LiveEdges(j), layouts: map[catalog.FragmentID]*workerslot.Layout{}}
	for _, f := range j.Fragments {
		w.layouts[f.ID] = f.Layout
	}
	for _, e := range w.edges {
		for _, end := range []catalog.FragmentID{e.From, e.To} {
			if w.layouts[end] == nil {
				w.layouts[end] = cat.Fragment(end).Layout
			}
		}
	}
	return w
}

// layoutsSince encodes the layouts that differ from an older wiring's.
func (w wiring) layoutsSince(old wiring) (layouts []*metadv1.Layout) {
	for _, id := range slices.Sorted(maps.Keys(w.layouts)) {
		if w.layouts[id] != old.layouts[id] {
			layouts = append(layouts, encodeLayout(id, w.layouts[id]))
		}
	}
	return layouts
}

// planPrepares works out the job's crew, and what each of them must learn to get from one catalog
// to the other. With no catalog before, none of them knows anything.
func (c *Coordinator) planPrepares(r *round, j *job, before, after *catalog.Catalog) {
	next := after.Job(j.id)
	was, is := wiringOf(before, j.id), wiringOf(after, j.id)
	changed := is.layoutsSince(was)
	var informed []workerslot.WorkerID
	var released map[workerslot.WorkerID][]*metadv1.SplitIds
	if was.layouts != nil {
		informed, released = j.hosts, releasedSplits(before.Job(j.id), next)
		if len(changed)+len(released) == 0 && slices.Equal(was.edges, is.edges) {
			return
		}
	}
	j.crew = slices.Compact(slices.Sorted(slices.Values(slices.Concat(informed, next.Hosts()))))
	all, definitions := changed, encodeDefinitions(next)
	if len(informed) > 0 && len(j.crew) > len(informed) {
		all = is.layoutsSince(wiring{})
	}
	edges := encodeEdges(after, is.edges)
	whole, update := newPrepare(r, next, edges), newPrepare(r, next, edges)
	whole.Layouts, whole.Fragments, update.Layouts = all, definitions, changed
	j.prepares = make(map[workerslot.WorkerID]*metadv1.Prepare, len(j.crew))
	for _, w := range j.crew {
		switch {
		case !has(informed, w):
			j.prepares[w] = whole
		case released[w] == nil:
			j.prepares[w] = update
		default:
			p := newPrepare(r, next, edges)
			p.Layouts, p.ReleasedSplits = changed, released[w]
			j.prepares[w] = p
		}
	}
}

// planStop has the job's workers prepare to end it.
func (c *Coordinator) planStop(r *round, j *job) {
	stored := c.head.Job(j.id)
	p := newPrepare(r, stored, encodeEdges(c.head, c.head.LiveEdges(stored)))
	p.Stop = true
	if next := r.change.halt.next; next != nil && next.ID == j.id {
		p.NextFragments = encodeDefinitions(next)
	}
	j.prepares = make(map[workerslot.WorkerID]*metadv1.Prepare, len(j.crew))
	for _, w := range j.crew {
		j.prepares[w] = p
	}
}

func newPrepare(r *round, j *catalog.Job, edges []*metadv1.Edge) *metadv1.Prepare {
	return &metadv1.Prepare{
		ChangeId: r.changeID, JobId: uint32(j.ID), JobName: j.Name, Run: uint64(j.Run),
		Edges: edges, KeepEpochs: convert[uint64](j.Keep),
	}
}

// releasedSplits returns, by the worker of their old reader, the splits that get a new one.
func releasedSplits(before, after *catalog.Job) map[workerslot.WorkerID][]*metadv1.SplitIds {
	released := map[workerslot.WorkerID][]*metadv1.SplitIds{}
	for _, f := range before.Fragments {
		byWorker := map[workerslot.WorkerID][]string{}
		for move := range movedSplits(f, after.Fragment(f.ID)) {
			byWorker[move.from] = append(byWorker[move.from], string(move.split))
		}
		for w, ids := range byWorker {
			released[w] = append(released[w], &metadv1.SplitIds{FragmentId: uint32(f.ID), Ids: ids})
		}
	}
	return released
}

func encodeDefinitions(j *catalog.Job) []*metadv1.FragmentDefinition {
	definitions := make([]*metadv1.FragmentDefinition, len(j.Fragments))
	for i, f := range j.Fragments {
		definitions[i] = &metadv1.FragmentDefinition{
			Id: uint32(f.ID), Name: f.Name, Operator: f.Operator, Config: []byte(f.Config),
			Source: f.Source != nil, FirstEpoch: uint64(f.FirstEpoch),
		}
	}
	return definitions
}

func encodeLayout(id catalog.FragmentID, l *workerslot.Layout) *metadv1.Layout {
	actors, runs := l.Actors(), l.Mapping().Runs()
	encoded := &metadv1.Layout{
		FragmentId: uint32(id),
		ActorIds:   make([]uint32, len(actors)), WorkerIds: make([]uint32, len(actors)),
		RunLengths: make([]uint32, len(runs)), RunActors: make([]uint32, len(runs)),
	}
	for i, a := range actors {
		encoded.ActorIds[i], encoded.WorkerIds[i] = uint32(a.ID), uint32(a.Worker)
	}
	for i, run := range runs {
		index, _ := slices.BinarySearch(encoded.ActorIds, uint32(run.Owner.Actor))
		encoded.RunLengths[i], encoded.RunActors[i] = uint32(run.Last-run.First+1), uint32(index)
	}
	return encoded
}

var edgeTypes = [...]metadv1.EdgeType{
	catalog.Hash:      metadv1.EdgeType_EDGE_TYPE_HASH,
	catalog.Broadcast: metadv1.EdgeType_EDGE_TYPE_BROADCAST,
	catalog.Simple:    metadv1.EdgeType_EDGE_TYPE_SIMPLE,
	catalog.NoShuffle: metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE,
}

func encodeEdges(cat *catalog.Catalog, edges []catalog.Edge) []*metadv1.Edge {
	encoded := make([]*metadv1.Edge, len(edges))
	for i, e := range edges {
		to := cat.JobOf(e.To)
		encoded[i] = &metadv1.Edge{
			FromFragmentId: uint32(e.From), ToFragmentId: uint32(e.To), Type: edgeTypes[e.Type],
			FromJobId: uint32(cat.JobOf(e.From).ID), ToJobId: uint32(to.ID), Run: uint64(to.Run),
		}
	}
	return encoded
}

// convert changes the type of some ids, between ours and the wire's.
func convert[To, From ~uint32 | ~uint64](from []From) []To {
	if len(from) == 0 {
		return nil
	}
	to := make([]To, len(from))
	for i, id := range from {
		to[i] = To(id)
	}
	return to
}
