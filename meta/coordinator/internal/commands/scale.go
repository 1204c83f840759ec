package commands

import (
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/planning"
	"github.com/metad/metad/meta/coordinator/internal/requests"
)

func (c *Commands) scaleJob(t *requests.Task, r *metadv1.ScaleJobRequest) error {
	policy, err := catalog.ParsePolicy(r.GetParallelism())
	if err != nil {
		return err
	}
	if policy == catalog.Unset {
		return catalog.Refuse(catalog.ErrInvalid, "give a number of actors, or adaptive", "the request has no parallelism")
	}
	j, err := c.findJob(t, r.GetJob())
	if err != nil {
		return err
	}
	return c.change(t, "scale", planning.SetPolicy{Job: j.ID, Fragment: r.GetFragment(), Policy: policy})
}
