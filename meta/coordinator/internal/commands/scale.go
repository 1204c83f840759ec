package commands

import (
	"maps"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/requests"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

func (c *Commands) reschedule(t *requests.Task, r *metadv1.RescheduleRequest) error {
	deltas, err := c.deltasOf(r)
	if err != nil {
		return err
	}
	var touched []catalog.JobID
	for _, id := range slices.Sorted(maps.Keys(deltas)) {
		if c.head().JobOf(id) != nil { // the planner refuses the others
			for _, member := range c.head().Group(id).Members {
				touched = append(touched, c.head().JobOf(member).ID)
			}
		}
	}
	if !t.Claim(touched...) {
		return requests.ErrNotYet
	}
	for _, id := range touched {
		if j := c.head().Job(id); r.Revision != nil && j.Revision > catalog.Revision(r.GetRevision()) {
			return catalog.Refuse(catalog.ErrStale, "look at the job again, and plan on what you see",
				"job %s has changed since revision %d; the current revision is %d", j.Name, r.GetRevision(), c.head().Header().Revision)
		}
	}
	plan, err := scale.Reschedule(c.Journal.Cluster(), deltas, r.GetResolveNoShuffle())
	if err != nil {
		return err
	}
	return c.apply(t, "reschedule", plan)
}

func (c *Commands) deltasOf(r *metadv1.RescheduleRequest) (scale.Deltas, error) {
	if (len(r.GetPlan()) > 0) == (r.GetPlanText() != "") {
		return nil, catalog.Refuse(catalog.ErrInvalid, "a plan looks like wordcount/count:[w1:-2,w3:+2]",
			"the request needs one plan, by ids or as text")
	}
	if r.GetPlanText() != "" {
		text, err := scale.ParsePlan(r.GetPlanText())
		if err != nil {
			return nil, err
		}
		return text.Resolve(c.head())
	}
	deltas := scale.Deltas{}
	for fragment, byWorker := range r.GetPlan() {
		counts := workerslot.Counts{}
		for w, n := range byWorker.GetDeltas() {
			counts[workerslot.WorkerID(w)] = int(n)
		}
		deltas[catalog.FragmentID(fragment)] = counts
	}
	return deltas, nil
}

func (c *Commands) scaleJob(t *requests.Task, r *metadv1.ScaleJobRequest) error {
	policy, err := catalog.ParsePolicy(r.GetParallelism())
	if err != nil {
		return err
	}
	if policy == catalog.Unset {
		return catalog.Refuse(catalog.ErrInvalid, "give a number of actors, or adaptive", "the request has no parallelism")
	}
	j, err := c.claimJob(t, r.GetJob())
	if err != nil {
		return err
	}
	var only catalog.FragmentID
	if r.GetFragment() != "" {
		f, err := c.head().FindFragment(j.Name + "/" + r.GetFragment())
		if err != nil {
			return err
		}
		only = f.ID
	}
	plan, err := scale.SetPolicy(c.Journal.Cluster(), j.ID, only, policy)
	if err != nil {
		return err
	}
	return c.apply(t, "scale", plan)
}

func (c *Commands) rebalance(t *requests.Task, r *metadv1.RebalanceRequest) error {
	plan, err := scale.Rebalance(c.Journal.Cluster(), r.GetIncludeCustom())
	if err != nil {
		return err
	}
	return c.apply(t, "rebalance", plan)
}
