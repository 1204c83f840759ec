package engine

import (
	"context"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/operator"
)

var (
	_ compute.WarmEngine = (*engine)(nil)
	_ compute.WarmJob    = (*job)(nil)
)

func (e *engine) Warm(ctx context.Context, w compute.Warm, progress func(done, total uint64)) error {
	return e.store.Warm(ctx, w.Cluster, w.Fragment.ID, w.Epoch, w.VNodes, progress)
}

// StateBytes counts keyed state alone. Offsets are small, and are read when a split is assigned.
func (j *job) StateBytes() map[compute.FragmentID]uint64 {
	sizes := map[compute.FragmentID]uint64{}
	for _, f := range j.fragments {
		sizes[f.id] = operator.KeyedBytes(f.op)
	}
	return sizes
}
