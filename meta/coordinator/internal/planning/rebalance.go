package planning

import (
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/outcome"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// Rebalance evens out jobs. Its proposal comes with Parts, so that it need not be applied at once.
type Rebalance struct{ Request *metadv1.RebalanceRequest }

// Scope implements Intent. It names no job, since no dataflow should wait for another.
func (i Rebalance) Scope(c *catalog.Catalog) Scope {
	if len(i.Request.GetJobs()) == 0 {
		return wholeCluster(c)
	}
	s := Scope{All: true}
	for _, ref := range i.Request.GetJobs() {
		if j, err := c.FindJob(ref); err == nil {
			s.Extra += sizeOf(j)
		}
	}
	return s
}

func (i Rebalance) plan(c scale.Cluster) (scale.Plan, error) {
	var jobs []catalog.JobID
	for _, ref := range i.Request.GetJobs() {
		j, err := c.Catalog.FindJob(ref)
		if err != nil {
			return scale.Plan{}, err
		}
		jobs = append(jobs, j.ID)
	}
	switch by := i.Request.GetBy(); by {
	case metadv1.Balance_BALANCE_LOAD:
		return scale.RebalanceByLoad(c, jobs)
	case metadv1.Balance_BALANCE_UNSPECIFIED, metadv1.Balance_BALANCE_COUNT:
		return scale.RebalanceByCount(c, scale.CountOptions{
			Jobs: jobs, IncludeCustom: i.Request.GetIncludeCustom(), IncludeByLoad: by == metadv1.Balance_BALANCE_COUNT,
		})
	default:
		return scale.Plan{}, catalog.Refuse(catalog.ErrInvalid, "give count or load", "by has the unknown value %d", by)
	}
}

// Plan implements Intent.
func (i Rebalance) Plan(c scale.Cluster) (*Proposal, error) {
	plan, err := i.plan(c)
	if err != nil {
		return nil, err
	}
	p := propose(c, plan)
	if i.Request.GetDryRun() && i.Request.GetBy() == metadv1.Balance_BALANCE_LOAD {
		p.Outcome.Transfers = outcome.Transfers(c.Catalog, plan)
	}
	return p.inParts(), nil
}

// inParts gives a proposal for existing jobs its Parts.
func (p *Proposal) inParts() *Proposal {
	c, plan := p.basis, p.Plan
	// Each dataflow is a part, if it fits under the caps whatever the others do. Those that need
	// the room that others give up are one last part, since two of them may be trading places.
	gained, last := workerslot.Counts{}, scale.Plan{Capped: plan.Capped}
	for _, part := range byDataflow(c.Catalog, plan) {
		if fits(c, part, gained) {
			p.Parts = append(p.Parts, propose(c, part))
		} else {
			last.Jobs, last.Changes = append(last.Jobs, part.Jobs...), append(last.Changes, part.Changes...)
			last.Balances = append(last.Balances, part.Balances...)
		}
	}
	if len(last.Jobs) > 0 {
		part := propose(c, last)
		part.NeedsOthers = true
		p.Parts = append(p.Parts, part)
	}
	return p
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
	for _, b := range plan.Balances {
		part := &parts[partOf[c.JobOf(b.Fragment).ID]]
		part.Balances = append(part.Balances, b)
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
