package protocol

import (
	"cmp"
	"slices"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// DecodeLayout checks a layout from the wire and returns it.
func DecodeLayout(l *metadv1.Layout) (*workerslot.Layout, error) {
	ids, lengths := l.GetActorIds(), l.GetRunLengths()
	if len(ids) != len(l.GetWorkerIds()) || len(lengths) != len(l.GetRunActors()) {
		return nil, errors.New("its lists differ in length")
	}
	ranges := make([][]vnode.Range, len(ids))
	count := 0
	for i, length := range lengths {
		owner := l.GetRunActors()[i]
		if length == 0 || length > uint32(vnode.MaxCount-count) || owner >= uint32(len(ids)) {
			return nil, errors.Newf("run %d is empty, too long, or has no actor", i)
		}
		ranges[owner] = append(ranges[owner], vnode.Range{First: vnode.ID(count), Last: vnode.ID(count + int(length) - 1)})
		count += int(length)
	}
	actors := make([]workerslot.Actor, len(ids))
	for i, id := range ids {
		vnodes, err := vnode.FromRanges(count, ranges[i]...)
		if err != nil {
			return nil, err
		}
		actors[i] = workerslot.Actor{ID: workerslot.ActorID(id), Worker: workerslot.WorkerID(l.GetWorkerIds()[i]), VNodes: vnodes}
	}
	return workerslot.NewLayout(count, actors)
}

type layouts map[FragmentID]*workerslot.Layout

// planDecoder turns Prepares into one worker's plans.
type planDecoder struct {
	worker       workerslot.WorkerID
	decodeLayout func(*metadv1.Layout) (*workerslot.Layout, error)
}

// plan returns the plan that a Prepare leads to. A Prepare leaves out the fragments and layouts
// that the worker already has: those come from base, which is nil for a new run.
func (d planDecoder) plan(p *metadv1.Prepare, base *Plan) (*Plan, error) {
	known, err := d.layouts(p.GetLayouts(), base)
	if err != nil {
		return nil, err
	}
	plan := &Plan{}
	if base != nil {
		plan.Fragments = slices.Clone(base.Fragments)
	} else if plan.Fragments = decodeFragments(p.GetFragments()); len(plan.Fragments) == 0 {
		return nil, errors.Newf("run %d is new to this worker, but its fragments are missing", p.GetRun())
	}
	for i := range plan.Fragments {
		f := &plan.Fragments[i]
		if f.ID == 0 || i > 0 && f.ID == plan.Fragments[i-1].ID {
			return nil, errors.Newf("fragment id %d is zero or given twice", f.ID)
		}
		if f.Layout, f.Actors = known[f.ID], nil; f.Layout == nil {
			return nil, errors.Newf("fragment %d has no layout", f.ID)
		}
		for _, a := range f.Layout.Actors() {
			if a.Worker == d.worker && !p.GetStop() {
				f.Actors = append(f.Actors, a)
			}
		}
	}
	if !p.GetStop() {
		plan.Edges, err = decodeEdges(p.GetEdges(), plan, known)
	}
	return plan, err
}

func (d planDecoder) layouts(sent []*metadv1.Layout, base *Plan) (layouts, error) {
	known := layouts{}
	if base != nil {
		for _, f := range base.Fragments {
			known[f.ID] = f.Layout
		}
		for _, e := range base.Edges {
			known[e.From], known[e.To] = e.FromLayout, e.ToLayout
		}
	}
	for _, l := range sent {
		layout, err := d.decodeLayout(l)
		if err != nil {
			return nil, errors.Wrapf(err, "layout of fragment %d", l.GetFragmentId())
		}
		known[FragmentID(l.GetFragmentId())] = layout
	}
	return known, nil
}

func decodeFragments(definitions []*metadv1.FragmentDefinition) []Fragment {
	fragments := slices.Grow([]Fragment(nil), len(definitions))
	for _, d := range definitions {
		hash, _ := d.GetHash().Decode() // Each hash has a capability, so metad sends no unknown one.
		fragments = append(fragments, Fragment{
			ID: FragmentID(d.GetId()), Name: d.GetName(), Operator: d.GetOperator(), Config: d.GetConfig(),
			Source: d.GetSource(), FirstEpoch: Epoch(d.GetFirstEpoch()), Hash: hash,
		}.withOrigin(d.GetOrigin()))
	}
	slices.SortFunc(fragments, func(a, b Fragment) int { return cmp.Compare(a.ID, b.ID) })
	return fragments
}

func decodeEdges(sent []*metadv1.Edge, plan *Plan, known layouts) ([]Edge, error) {
	edges := make([]Edge, len(sent))
	seen := map[[2]FragmentID]bool{}
	for i, e := range sent {
		from, to := FragmentID(e.GetFromFragmentId()), FragmentID(e.GetToFragmentId())
		switch {
		case plan.Fragment(from).ID == 0 && plan.Fragment(to).ID == 0:
			return nil, errors.Newf("edge %d -> %d has no end in the job", from, to)
		case known[from] == nil || known[to] == nil:
			return nil, errors.Newf("edge %d -> %d has an end with no layout", from, to)
		case from == to || seen[[2]FragmentID{from, to}]:
			return nil, errors.Newf("edge %d -> %d is a loop, or given twice", from, to)
		case metadv1.EdgeType_name[int32(e.GetType())] == "":
			return nil, errors.Newf("edge %d -> %d has the unknown type %d", from, to, e.GetType())
		}
		seen[[2]FragmentID{from, to}] = true
		hash, _ := e.GetHash().Decode()
		edges[i] = Edge{
			From: from, FromJob: JobID(e.GetFromJobId()), FromLayout: known[from],
			To: to, ToJob: JobID(e.GetToJobId()), ToLayout: known[to],
			Type: cmp.Or(e.GetType(), metadv1.EdgeType_EDGE_TYPE_HASH), Run: RunNumber(e.GetRun()), Hash: hash,
		}
	}
	return edges, nil
}

func decodeSplitIDs(sent []*metadv1.SplitIds) []SplitIDs {
	var out []SplitIDs
	for _, s := range sent {
		out = append(out, SplitIDs{Fragment: FragmentID(s.GetFragmentId()), IDs: s.GetIds()})
	}
	return out
}

// convert copies numbers between the wire's types and ours.
func convert[To, From ~uint32 | ~uint64](from []From) []To {
	var to []To
	for _, n := range from {
		to = append(to, To(n))
	}
	return to
}
