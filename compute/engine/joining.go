package engine

import (
	"context"
	"fmt"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/operator"
)

// checkJoinable blames this worker if it joins a job that runs on nodes of the first release, and its
// storage has none of that job's files. Those nodes give no storage id for package compute to check.
func (j *job) checkJoinable(ctx context.Context, change *compute.Change) error {
	if change.Before != nil || change.RunningEpoch == 0 {
		return nil
	}
	var lacking string
	for _, f := range j.fragments {
		// A fragment with no state is marked so from its start. One with state has none at its first epoch.
		if operator.HasState(f.op) && change.After.Fragment(f.id).FirstEpoch >= change.RunningEpoch {
			continue
		}
		folder := fmt.Sprintf("%s/%d/", j.host.Cluster, f.id)
		files, err := j.engine.store.List(ctx, folder)
		if err != nil || len(files) > 0 {
			return err
		}
		lacking = folder
	}
	if lacking == "" {
		return nil
	}
	return &compute.BlameError{Err: errors.Newf(
		"its state storage is not the one that the other workers share: it has none of the job's files, as in %s", j.engine.store.Path(lacking))}
}
