package wire

import (
	"cmp"
	"slices"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/vnode"
)

// DecodeSpec turns the API's job into the catalog's, with its defaults. The catalog checks the rest.
func DecodeSpec(in *metadv1.JobSpec) (catalog.Spec, error) {
	if in == nil {
		return catalog.Spec{}, invalid("the request has no spec")
	}
	settings, err := decodeSettings(in)
	if err != nil {
		return catalog.Spec{}, err
	}
	spec := catalog.Spec{Name: in.GetName(), Settings: settings}
	for _, f := range in.GetFragments() {
		policy, err := catalog.ParsePolicy(f.GetParallelism())
		if err != nil {
			return spec, errors.Wrapf(err, "fragment %.200q", f.GetName())
		}
		distribution, known := distributions[f.GetDistribution()]
		if !known {
			return spec, invalid("fragment %.200q has the unknown distribution %d", f.GetName(), f.GetDistribution())
		}
		spec.Fragments = append(spec.Fragments, catalog.FragmentSpec{
			Name: f.GetName(), Operator: f.GetOperator(), Config: string(f.GetConfig()),
			Source: f.GetSource(), Distribution: distribution, Policy: policy,
		})
	}
	for _, e := range in.GetEdges() {
		kind := slices.Index(edgeTypes[:], cmp.Or(e.GetType(), metadv1.EdgeType_EDGE_TYPE_HASH))
		if kind < 0 {
			return spec, invalid("the edge from %.200q to %.200q has the unknown type %d", e.GetFrom(), e.GetTo(), e.GetType())
		}
		spec.Edges = append(spec.Edges, catalog.EdgeSpec{From: e.GetFrom(), To: e.GetTo(), Type: catalog.EdgeType(kind)})
	}
	return spec, nil
}

var distributions = map[metadv1.Distribution]catalog.Distribution{
	metadv1.Distribution_DISTRIBUTION_UNSPECIFIED: catalog.Inferred,
	metadv1.Distribution_DISTRIBUTION_HASH:        catalog.Hashed,
	metadv1.Distribution_DISTRIBUTION_SINGLE:      catalog.Single,
}

func decodeSettings(in *metadv1.JobSpec) (catalog.Settings, error) {
	s := catalog.Settings{
		VNodes: valueOr(in.Vnodes, vnode.DefaultCount), SplitBatch: valueOr(in.SplitBatch, catalog.DefaultSplitBatch),
		Placement: in.GetPlacement(), CheckpointInterval: in.GetCheckpointInterval().AsDuration(),
	}
	if in.GetCheckpointInterval() != nil && s.CheckpointInterval <= 0 {
		return s, invalid("checkpoint_interval must be positive")
	}
	var known bool
	if s.Hash, known = in.GetHash().Decode(); !known {
		return s, invalid("hash has the unknown value %d", in.GetHash())
	}
	switch in.GetDeploy() {
	case metadv1.Deploy_DEPLOY_PHASED:
		if s.MaxConcurrent = valueOr(in.MaxConcurrent, catalog.DefaultMaxConcurrent); s.MaxConcurrent < 1 {
			return s, invalid("max_concurrent must be at least 1")
		}
	case metadv1.Deploy_DEPLOY_UNSPECIFIED, metadv1.Deploy_DEPLOY_ALL_AT_ONCE:
		if in.MaxConcurrent != nil {
			return s, invalid("max_concurrent needs deploy: phased")
		}
	default:
		return s, invalid("deploy has the unknown value %d", in.GetDeploy())
	}
	var err error
	if s.Balance, err = decodeBalance(in.GetBalance()); err != nil {
		return s, err
	}
	if s.Autoscale, err = decodeAutoscale(in.GetAutoscale()); err != nil {
		return s, err
	}
	s.Policy, err = catalog.ParsePolicy(in.GetParallelism())
	return s, err
}

func valueOr(given *uint32, otherwise int) int {
	if given == nil {
		return otherwise
	}
	return int(*given)
}

func invalid(format string, args ...any) error {
	return catalog.Refuse(catalog.ErrInvalid, "mend the job, and send it again", format, args...)
}
