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
func (s *storm) drawJob(name string) *metadv1.JobSpec {
	spec := &metadv1.JobSpec{
		Name: name, Parallelism: s.anyPolicy(), Vnodes: new(pick[uint32](s.dice, 16, 16, 16, 16, 5, 37)),
		SplitBatch: new(uint32(s.between(1, 4))),
	}
	if s.oneIn(3) {
		spec.Deploy, spec.MaxConcurrent = metadv1.Deploy_DEPLOY_PHASED, new(pick[uint32](s.dice, 1, 1, 2))
	}
	if s.oneIn(8) {
		spec.Placement = map[string]string{"zone": "a"}
	}
	if s.oneIn(6) {
		spec.Hash = metadv1.Hash_HASH_MURMUR2
	}
	if s.oneIn(6) {
		spec.CheckpointInterval = durationpb.New(300 * ms)
	}
	for range s.between(1, 4) {
		s.addFragment(spec)
	}
	return spec
}

func (s *storm) addFragment(spec *metadv1.JobSpec) {
	f := &metadv1.FragmentSpec{Name: fmt.Sprint("f", s.nextSerial())}
	switch first := len(spec.GetFragments()) == 0; {
	case s.oneIn(4) || first && s.oneIn(2):
		f = s.drawSource(f.GetName())
	case first:
		s.readOtherJob(spec, f)
	default:
		for range s.between(1, 2) {
			s.addEdge(spec, pick(s.dice, spec.GetFragments()...).GetName(), f)
		}
	}
	if !f.GetSource() && s.oneIn(5) {
		s.readOtherJob(spec, f)
	}
	if s.oneIn(10) {
		f.Distribution = metadv1.Distribution_DISTRIBUTION_SINGLE
	} else if s.oneIn(10) {
		f.Parallelism = s.anyPolicy()
	}
	spec.Fragments = append(spec.Fragments, f)
}

func (s *storm) readOtherJob(spec *metadv1.JobSpec, to *metadv1.FragmentSpec) {
	if j := s.anyJob(); j.Name != spec.GetName() && len(j.Fragments) > 0 {
		s.addEdge(spec, j.Name+"/"+pick(s.dice, j.Fragments...).Name, to)
	}
}

func (s *storm) addEdge(spec *metadv1.JobSpec, from string, to *metadv1.FragmentSpec) {
	if !slices.ContainsFunc(spec.GetEdges(), func(e *metadv1.EdgeSpec) bool { return e.GetFrom() == from && e.GetTo() == to.GetName() }) {
		kind := pick(s.dice, hash, hash, hash, noShuffle, noShuffle, noShuffle, broadcast, simple)
		spec.Edges = append(spec.Edges, &metadv1.EdgeSpec{From: from, To: to.GetName(), Type: kind})
	}
}

// drawSource returns a fragment whose listing may repeat itself, have gaps, and withdraw splits.
func (s *storm) drawSource(name string) *metadv1.FragmentSpec {
	source, f := s.newSource(name)
	source.follow, source.hasty = s.oneIn(4), s.oneIn(3)
	someEndless := s.oneIn(2)
	for range s.between(0, 10) {
		switch earlier := pick(s.dice, source.log...); s.IntN(10) {
		case 0:
			source.log = append(source.log, entry{split: earlier.split})
		case 1:
			source.log = append(source.log, entry{withdrawn: earlier.split.ID})
		default:
			split := protocol.Split{ID: fmt.Sprint("s", len(source.log)), Size: s.Uint64N(3), PreferredWorker: pick(s.dice, "", "", "", "w1")}
			if someEndless && s.oneIn(2) {
				source.add(split, endless)
			} else {
				source.add(split, s.between(1, 6))
			}
		}
	}
	return f
}

// vary returns the next definition of a job, which may or may not need a restart.
func (s *storm) vary(old *metadv1.JobSpec) *metadv1.JobSpec {
	spec := proto.CloneOf(old)
	f := pick(s.dice, spec.GetFragments()...)
	switch s.IntN(8) {
	case 0:
		spec.Parallelism = s.anyPolicy()
	case 1:
		spec.Placement = pick(s.dice, nil, map[string]string{"zone": "a"}, map[string]string{"zone": "b"})
	case 2:
		spec.SplitBatch, spec.CheckpointInterval = new(uint32(s.between(1, 4))), durationpb.New(400*ms)
	case 3:
		s.addFragment(spec)
	case 4:
		if len(spec.GetFragments()) > 1 {
			spec.Fragments = slices.DeleteFunc(spec.Fragments, func(other *metadv1.FragmentSpec) bool { return other == f })
		}
		spec.Edges = slices.DeleteFunc(spec.Edges, func(e *metadv1.EdgeSpec) bool { return e.GetFrom() == f.GetName() || e.GetTo() == f.GetName() })
	case 5:
		s.readOtherJob(spec, f)
	default:
		f.Operator = fmt.Sprint(pick(s.dice, "v", forgetful), s.nextSerial())
	}
	return spec
}
