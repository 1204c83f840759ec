package scale

import (
	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
)

var errPending = errors.New("this planner is not written yet")

func Create(c Cluster, spec catalog.Spec) (Plan, error) { return Plan{}, errPending }
func Update(c Cluster, spec catalog.Spec, allowStateLoss bool) (plan Plan, restart bool, err error) {
	return Plan{}, false, errPending
}
func Reschedule(c Cluster, deltas Deltas, resolveNoShuffle bool) (Plan, error) {
	return Plan{}, errPending
}
func SetPolicy(c Cluster, job catalog.JobID, fragment catalog.FragmentID, policy catalog.Policy) (Plan, error) {
	return Plan{}, errPending
}
func Rebalance(c Cluster, includeCustom bool) (Plan, error) { return Plan{}, errPending }
func Settle(c Cluster, job catalog.JobID, autoScale bool) (plan Plan, waiting error) {
	return Plan{}, errPending
}
func Assign(c Cluster, fragment catalog.FragmentID, splits []catalog.Split) *catalog.Source {
	return nil
}
