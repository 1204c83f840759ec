package planning

import (
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// Rebalance evens out all jobs. Its proposal comes with Parts, so that it need not be applied at once.
type Rebalance struct{ IncludeCustom bool }

// Scope implements Intent. It names no job, since no dataflow should wait for another.
func (Rebalance) Scope(c *catalog.Catalog) Scope {
	var s Scope
	for j := range c.Jobs() {
		s.Extra += sizeOf(j)
	}
	return s
}

// Plan implements Intent.
func (i Rebalance) Plan(c scale.Cluster) (*Proposal, error) {
	plan, err := scale.Rebalance(c, i.IncludeCustom)
	if err != nil {
		return nil, err
	}
	p := propose(c, plan)
	// Each dataflow is a part, if it fits under the caps whatever the others do. Those that need
	// the room that others give up are one last part, since two of them may be trading places.
	gained, last := workerslot.Counts{}, scale.Plan{Capped: plan.Capped}
	for _, part := range byDataflow(c.Catalog, plan) {
		if fits(c, part, gained) {
			p.Parts = append(p.Parts, propose(c, part))
		} else {
			last.Jobs, last.Changes = append(last.Jobs, part.Jobs...), append(last.Changes, part.Changes...)
		}
	}
	if len(last.Jobs) > 0 {
		part := propose(c, last)
		part.NeedsOthers = true
		p.Parts = append(p.Parts, part)
	}
	return p, nil
}

// byDataflow cuts a plan for existing jobs into one for each dataflow.
func byDataflow(c *catalog.Catalog, plan scale.Plan) (parts []scale.Plan) {
	partOf := map[catalog.JobID]int{}
	for _, j := range plan.Jobs {
		if _, known := partOf[j.ID]; !known {
			for _, id := range c.Dataflow(j.ID) {
				partOf[id] = len(parts)
			}
			parts = append(parts, scale.Plan{Capped: plan.Capped})
		}
		part := &parts[partOf[j.ID]]
		part.Jobs = append(part.Jobs, j)
	}
	for _, change := range plan.Changes {
		part := &parts[partOf[c.JobOf(change.After.ID).ID]]
		part.Changes = append(part.Changes, change)
	}
	return parts
}

// fits reports whether the workers have room for a part on top of what they have gained, and if so adds its gains.
func fits(c scale.Cluster, part scale.Plan, gained workerslot.Counts) bool {
	gains := flow.Gains(part)
	for id, n := range gains {
		if w := c.Catalog.Worker(id); n >= 0 && w != nil && w.MaxActors > 0 && c.Catalog.Load(id).Actors+c.Prepared[id]+gained[id]+n > w.MaxActors {
			return false
		}
	}
	for id, n := range gains {
		gained[id] += max(n, 0)
	}
	return true
}
