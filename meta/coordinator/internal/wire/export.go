package wire

import (
	"google.golang.org/protobuf/types/known/durationpb"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/vnode"
)

// EncodeSpec returns the spec that an update would find no difference in. It leaves out the defaults,
// and any parallelism that is custom, since a spec cannot ask for that.
func EncodeSpec(c *catalog.Catalog, j *catalog.Job) *metadv1.JobSpec {
	spec := encodeSettings(j.Settings)
	spec.Name = j.Name
	for _, f := range j.Fragments {
		fragment := &metadv1.FragmentSpec{
			Name: f.Name, Operator: f.Operator, Config: []byte(f.Config), Source: f.Source != nil, Parallelism: encodePolicy(f.Policy),
		}
		if f.Single {
			fragment.Distribution = metadv1.Distribution_DISTRIBUTION_SINGLE
		}
		spec.Fragments = append(spec.Fragments, fragment)
	}
	for _, e := range j.Edges {
		edge := &metadv1.EdgeSpec{To: j.Fragment(e.To).Name, Type: edgeTypes[e.Type]}
		if from := j.Fragment(e.From); from != nil {
			edge.From = from.Name
		} else {
			edge.From = c.FragmentName(e.From)
		}
		spec.Edges = append(spec.Edges, edge)
	}
	return spec
}

func encodePolicy(p catalog.Policy) string {
	if p == catalog.Custom {
		return ""
	}
	return p.String()
}

func encodeSettings(s catalog.Settings) *metadv1.JobSpec {
	spec := &metadv1.JobSpec{
		Parallelism: encodePolicy(s.Policy), Placement: s.Placement,
		Vnodes: unless(s.VNodes, vnode.DefaultCount), SplitBatch: unless(s.SplitBatch, catalog.DefaultSplitBatch),
	}
	if s.MaxConcurrent > 0 {
		spec.Deploy, spec.MaxConcurrent = metadv1.Deploy_DEPLOY_PHASED, unless(s.MaxConcurrent, catalog.DefaultMaxConcurrent)
	}
	if s.CheckpointInterval > 0 {
		spec.CheckpointInterval = durationpb.New(s.CheckpointInterval)
	}
	if s.Balance == catalog.BalanceLoad {
		spec.Balance = metadv1.Balance_BALANCE_LOAD
	}
	if a := s.Autoscale; a != (catalog.Autoscale{}) {
		spec.Autoscale = &metadv1.Autoscale{Min: new(uint32(a.Min)), Max: unless(a.Max, 0), Target: &a.Target, DownAfter: durationpb.New(a.DownAfter)}
	}
	if s.Hash != vnode.CRC32 {
		spec.Hash = metadv1.HashOf(s.Hash)
	}
	return spec
}

// unless returns the value, or nil if it is the default.
func unless(value, byDefault int) *uint32 {
	if value == byDefault {
		return nil
	}
	return new(uint32(value))
}
