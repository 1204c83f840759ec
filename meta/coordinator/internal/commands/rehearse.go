package commands

import (
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/planning"
	"github.com/metad/metad/meta/coordinator/internal/requests"
)

// rehearse answers the dry run of an apply with its steps. The caller sends those as requests of their own.
func (c *Commands) rehearse(t *requests.Task, r *metadv1.ApplyJobsRequest) error {
	if !t.DryRun {
		return catalog.Refuse(catalog.ErrInvalid, "send each step that its dry run lists", "the coordinator only rehearses an apply")
	}
	return c.change(t, "", planning.Match{Request: r})
}
