package sim

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
)

const (
	hash      = metadv1.EdgeType_EDGE_TYPE_HASH
	broadcast = metadv1.EdgeType_EDGE_TYPE_BROADCAST
	simple    = metadv1.EdgeType_EDGE_TYPE_SIMPLE
	noShuffle = metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE
)

// drawJob returns a random graph, which may read other jobs. Most are valid.
func (r requester) drawJob(name string) *metadv1.JobSpec {
	spec := &metadv1.JobSpec{
		Name: name, Parallelism: r.anyPolicy(), Vnodes: new(pick[uint32](r.dice, 16, 16, 16, 16, 5, 37)),
		SplitBatch: new(uint32(r.between(1, 4))),
	}
	if r.oneIn(3) {
		spec.Deploy, spec.MaxConcurrent = metadv1.Deploy_DEPLOY_PHASED, new(pick[uint32](r.dice, 1, 1, 2))
	}
	if r.oneIn(8) {
		spec.Placement = map[string]string{"zone": "a"}
	}
	if r.oneIn(6) {
		spec.Hash = metadv1.Hash_HASH_MURMUR2
	}
	if r.oneIn(6) {
		spec.CheckpointInterval = durationpb.New(300 * ms)
	}
	for range r.between(1, 4) {
		r.addFragment(spec)
	}
	return spec
}

func (r requester) addFragment(spec *metadv1.JobSpec) {
	f := &metadv1.FragmentSpec{Name: fmt.Sprint("f", r.nextSerial())}
	switch first := len(spec.GetFragments()) == 0; {
	case r.oneIn(4) || first && r.oneIn(2):
		f = r.drawSource(f.GetName())
	case first:
		r.readOtherJob(spec, f)
	default:
		for range r.between(1, 2) {
			r.addEdge(spec, pick(r.dice, spec.GetFragments()...).GetName(), f)
		}
	}
	if !f.GetSource() && r.oneIn(5) {
		r.readOtherJob(spec, f)
	}
	if r.oneIn(10) {
		f.Distribution = metadv1.Distribution_DISTRIBUTION_SINGLE
	} else if r.oneIn(10) {
		f.Parallelism = r.anyPolicy()
	}
	spec.Fragments = append(spec.Fragments, f)
}

func (r requester) readOtherJob(spec *metadv1.JobSpec, to *metadv1.FragmentSpec) {
	if j := r.anyJob(); j.Name != spec.GetName() && len(j.Fragments) > 0 {
		r.addEdge(spec, j.Name+"/"+pick(r.dice, j.Fragments...).Name, to)
	}
}

func (r requester) addEdge(spec *metadv1.JobSpec, from string, to *metadv1.FragmentSpec) {
	if !slices.ContainsFunc(spec.GetEdges(), func(e *metadv1.EdgeSpec) bool { return e.GetFrom() == from && e.GetTo() == to.GetName() }) {
		kind := pick(r.dice, hash, hash, hash, noShuffle, noShuffle, noShuffle, broadcast, simple)
		spec.Edges = append(spec.Edges, &metadv1.EdgeSpec{From: from, To: to.GetName(), Type: kind})
	}
}

// drawSource returns a fragment whose listing may repeat itself, have gaps, and withdraw splits.
func (r requester) drawSource(name string) *metadv1.FragmentSpec {
	source, f := r.newSource(name)
	source.follow, source.hasty = r.oneIn(4), r.oneIn(3)
	someEndless := r.oneIn(2)
	for range r.between(0, 10) {
		switch earlier := pick(r.dice, source.log...); r.IntN(10) {
		case 0:
			source.log = append(source.log, entry{split: earlier.split})
		case 1:
			source.log = append(source.log, entry{withdrawn: earlier.split.ID})
		default:
			split := protocol.Split{ID: fmt.Sprint("s", len(source.log)), Size: r.Uint64N(3), PreferredWorker: pick(r.dice, "", "", "", "w1")}
			if someEndless && r.oneIn(2) {
				source.add(split, endless)
			} else {
				source.add(split, r.between(1, 6))
			}
		}
	}
	return f
}

// vary returns the next definition of a job, which may or may not need a restart.
func (r requester) vary(old *metadv1.JobSpec) *metadv1.JobSpec {
	spec := proto.CloneOf(old)
	f := pick(r.dice, spec.GetFragments()...)
	switch r.IntN(8) {
	case 0:
		spec.Parallelism = r.anyPolicy()
	case 1:
		spec.Placement = pick(r.dice, nil, map[string]string{"zone": "a"}, map[string]string{"zone": "b"})
	case 2:
		spec.SplitBatch, spec.CheckpointInterval = new(uint32(r.between(1, 4))), durationpb.New(400*ms)
	case 3:
		r.addFragment(spec)
	case 4:
		if len(spec.GetFragments()) > 1 {
			spec.Fragments = slices.DeleteFunc(spec.Fragments, func(other *metadv1.FragmentSpec) bool { return other == f })
		}
		spec.Edges = slices.DeleteFunc(spec.Edges, func(e *metadv1.EdgeSpec) bool { return e.GetFrom() == f.GetName() || e.GetTo() == f.GetName() })
	case 5:
		r.readOtherJob(spec, f)
	default:
		f.Operator = fmt.Sprint(pick(r.dice, "v", forgetful), r.nextSerial())
	}
	return spec
}
