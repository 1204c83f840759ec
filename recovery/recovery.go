package recovery

import (
	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
)

// Plan moves a dataflow's actors off lost workers.
func Plan(c scale.Cluster, dataflow []catalog.JobID) (scale.Plan, error) {
	return scale.Plan{}, errors.New("this planner is not written yet")
}
