package planning

import (
	"maps"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// Reschedule adds and removes actors by per-worker deltas.
type Reschedule struct{ Request *metadv1.RescheduleRequest }

// Scope implements Intent.
func (i Reschedule) Scope(c *catalog.Catalog) Scope {
	deltas, _ := i.deltas(c)
	var s Scope
	for _, id := range slices.Sorted(maps.Keys(deltas)) {
		if j := c.JobOf(id); j != nil && !slices.Contains(s.Jobs, j.ID) {
			s.Jobs = append(s.Jobs, c.Dataflow(j.ID)...)
		}
	}
	return s
}

// Plan implements Intent.
func (i Reschedule) Plan(c scale.Cluster) (*Proposal, error) {
	deltas, err := i.deltas(c.Catalog)
	if err != nil {
		return nil, err
	}
	if err := checkRevision(c.Catalog, i.Request.Revision, slices.Sorted(maps.Keys(deltas))); err != nil {
		return nil, err
	}
	plan, err := scale.Reschedule(c, deltas, i.Request.GetResolveNoShuffle())
	if err != nil {
		return nil, err
	}
	return propose(c, plan).forReview(), nil
}

// checkRevision refuses a request whose author has not seen the groups that it names as they are.
func checkRevision(c *catalog.Catalog, revision *uint64, fragments []catalog.FragmentID) error {
	if revision == nil {
		return nil
	}
	seen := catalog.Revision(*revision)
	for _, id := range fragments {
		if c.JobOf(id) == nil {
			continue // the planner refuses it
		}
		for _, member := range c.Group(id).Members {
			if j := c.JobOf(member); j.Revision > seen {
				return catalog.Refuse(catalog.ErrStale, "look at the job again, and plan on what you see",
					"job %s has changed since revision %d; the current revision is %d", j.Name, seen, c.Header().Revision)
			}
		}
	}
	return nil
}

func (i Reschedule) deltas(c *catalog.Catalog) (scale.Deltas, error) {
	r := i.Request
	if (len(r.GetPlan()) > 0) == (r.GetPlanText() != "") {
		return nil, catalog.Refuse(catalog.ErrInvalid, "a plan looks like wordcount/count:[w1:-2,w3:+2]",
			"the request needs one plan, by ids or as text")
	}
	if r.GetPlanText() != "" {
		text, err := scale.ParsePlan(r.GetPlanText())
		if err != nil {
			return nil, err
		}
		return text.Resolve(c)
	}
	deltas := scale.Deltas{}
	for _, fragment := range slices.Sorted(maps.Keys(r.GetPlan())) {
		byWorker, counts := r.GetPlan()[fragment], workerslot.Counts{}
		if len(byWorker.GetDeltas()) == 0 {
			return nil, catalog.Refuse(catalog.ErrInvalid, "give it some deltas, or leave it out", "the plan has no deltas for fragment %d", fragment)
		}
		for w, n := range byWorker.GetDeltas() {
			counts[workerslot.WorkerID(w)] = int(n)
		}
		deltas[catalog.FragmentID(fragment)] = counts
	}
	return deltas, nil
}
