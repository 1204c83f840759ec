package client

import (
	"context"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// GetClusterLoad returns the load of every job and worker.
func (c *Client) GetClusterLoad(ctx context.Context) (*metadv1.ClusterLoad, error) {
	return gather(ctx, c.Load.GetClusterLoad, &metadv1.GetClusterLoadRequest{}, joinPage)
}

// GetJobLoad returns the load of one job, with all its fragments.
func (c *Client) GetJobLoad(ctx context.Context, request *metadv1.GetJobLoadRequest) (*metadv1.JobLoad, error) {
	return gather(ctx, c.Load.GetJobLoad, request, joinPage)
}
