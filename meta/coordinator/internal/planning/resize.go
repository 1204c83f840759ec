package planning

import (
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
)

// Resize gives a dataflow's groups the sizes that their load asks for.
type Resize struct{ Decision scale.Resize }

// Scope implements Intent.
func (i Resize) Scope(c *catalog.Catalog) Scope {
	if c.Job(i.Decision.Job) == nil {
		return Scope{}
	}
	return Scope{Jobs: c.Dataflow(i.Decision.Job)}
}

// Plan implements Intent.
func (i Resize) Plan(c scale.Cluster) (*Proposal, error) {
	plan, err := i.Decision.Plan(c)
	if err != nil {
		return nil, err
	}
	return propose(c, plan), nil
}
