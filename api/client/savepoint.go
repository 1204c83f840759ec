package client

import (
	"context"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// ListSavepoints returns savepoints as of one moment, oldest first: those that have a job, given by name
// or id, or all if that is empty.
func (c *Client) ListSavepoints(ctx context.Context, job string) (*metadv1.ListSavepointsResponse, error) {
	return gather(ctx, c.Savepoints.ListSavepoints, &metadv1.ListSavepointsRequest{Job: job}, joinPage)
}
