package planning

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/reviews"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/scale"
)

// Clone places a new job that is to start from a savepoint. The caller gives it the state of
// Proposal.Saved, once the proposal is accepted.
type Clone struct {
	Spec      *metadv1.JobSpec
	Savepoint *catalog.Savepoint
	// Job, unless empty, says which of the savepoint's jobs.
	Job            string
	AllowStateLoss bool
}

// Scope implements Intent.
func (i Clone) Scope(c *catalog.Catalog) Scope {
	s := specScope(c, i.Spec)
	s.Extra += savedSize(i.Savepoint)
	return s
}

// Plan implements Intent.
func (i Clone) Plan(c scale.Cluster) (*Proposal, error) {
	spec, err := wire.DecodeSpec(i.Spec)
	if err != nil {
		return nil, err
	}
	saved, err := scale.SavedJob(i.Savepoint, i.Job, spec)
	if err != nil {
		return nil, err
	}
	inherit(&spec, i.Spec, saved)
	plan, err := scale.Clone(c, spec, i.Savepoint.Name, saved, i.AllowStateLoss)
	if err != nil {
		return nil, err
	}
	plan.Jobs[len(plan.Jobs)-1].Run = 1
	p := propose(c, plan)
	p.Saved, p.questions, p.allowStateLoss = saved, reviews.CloneQuestions(c.Catalog, plan, saved), i.AllowStateLoss
	return p, nil
}

// Rollback gives the jobs of a savepoint their saved definitions. The caller gives them their state, once
// the proposal is accepted.
type Rollback struct {
	Job       *catalog.Job
	Savepoint *catalog.Savepoint
}

// Scope implements Intent. It waits for no dataflow, so that one that hangs can be rolled back by force.
func (i Rollback) Scope(*catalog.Catalog) Scope { return Scope{Extra: savedSize(i.Savepoint)} }

// Plan implements Intent.
func (i Rollback) Plan(c scale.Cluster) (*Proposal, error) {
	plan, redefined, err := scale.Rollback(c, i.Job, i.Savepoint)
	if err != nil {
		return nil, err
	}
	p := propose(c, plan)
	p.Restart, p.Check = true, redefined
	// A finished input must stay so meanwhile. If it were rolled back too, the two would be joined at different epochs.
	for _, j := range plan.Jobs {
		for _, e := range j.Edges {
			if from := c.Catalog.JobOf(e.From); from != nil && !slices.Contains(p.Affected, from.ID) {
				p.Affected = append(p.Affected, from.ID)
			}
		}
	}
	return p, nil
}

func savedSize(s *catalog.Savepoint) (size int) {
	for _, j := range s.Jobs {
		size += sizeOf(j)
	}
	return size
}
