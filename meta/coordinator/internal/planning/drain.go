package planning

import (
	"cmp"
	"maps"
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
)

// Drain foresees what the controller would do, job by job, if these workers were drained. Its proposal is
// only for a dry run.
type Drain struct {
	Workers []*catalog.Worker
	// Follow is as in Settle.
	Follow bool
}

// Scope implements Intent.
func (Drain) Scope(c *catalog.Catalog) Scope { return wholeCluster(c) }

// Plan implements Intent.
func (i Drain) Plan(c scale.Cluster) (*Proposal, error) {
	after := c
	after.Catalog = c.Catalog.Clone()
	var names, warnings []string
	for _, w := range i.Workers {
		drained := *w
		drained.Cordoned, drained.Drained = true, true
		after.Catalog.PutWorker(&drained)
		names = append(names, w.Name)
	}
	var all scale.Plan
	changed := map[catalog.JobID]*catalog.Job{}
	for j := range c.Catalog.Jobs() {
		if j.State == catalog.Finished {
			continue
		}
		plan, blocked := scale.Settle(after, j.ID, i.Follow)
		if blocked != nil {
			warnings = append(warnings, "the drain would wait: "+blocked.Error())
		}
		for _, next := range plan.Jobs {
			after.Catalog.PutJob(next)
			changed[next.ID] = next
		}
		after.Next, all.Changes = plan.Next, append(all.Changes, plan.Changes...)
	}
	all.Jobs = slices.SortedFunc(maps.Values(changed), func(a, b *catalog.Job) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(all.Changes, func(a, b scale.Change) int { return cmp.Compare(a.After.ID, b.After.ID) })
	p := propose(c, all)
	p.Outcome.Workers, p.Outcome.Warnings = names, warnings
	return p, nil
}
