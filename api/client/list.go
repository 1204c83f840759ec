package client

import (
	"context"
	"io"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// maxRestarts bounds how often a listing that breaks half-way starts again.
const maxRestarts = 5

// GetJob returns a job, given by name or id, with all its fragments.
func (c *Client) GetJob(ctx context.Context, job string) (*metadv1.Job, error) {
	return gather(ctx, c.Jobs.GetJob, &metadv1.GetJobRequest{Job: job}, joinJob)
}

// ListJobs returns all jobs as of one revision, without their fragments.
func (c *Client) ListJobs(ctx context.Context) (*metadv1.ListJobsResponse, error) {
	return gather(ctx, c.Jobs.ListJobs, &metadv1.ListJobsRequest{}, joinPage)
}

// ListWorkers returns all workers as of one moment.
func (c *Client) ListWorkers(ctx context.Context) (*metadv1.ListWorkersResponse, error) {
	return gather(ctx, c.Cluster.ListWorkers, &metadv1.ListWorkersRequest{}, joinPage)
}

// ListSlots returns the slots of all active workers as of one moment.
func (c *Client) ListSlots(ctx context.Context) (*metadv1.ListSlotsResponse, error) {
	return gather(ctx, c.Cluster.ListSlots, &metadv1.ListSlotsRequest{}, joinPage)
}

// streamer is a stub's method that answers with a stream.
type streamer[Request, Message any] func(context.Context, Request, ...grpc.CallOption) (grpc.ServerStreamingClient[Message], error)

// read passes a stream's messages to each until it returns false. A stream that
// was cut off after its first message is broken, and worth opening again; before
// that, the connection has done all the retrying there is to do.
func (call streamer[Request, Message]) read(ctx context.Context, request Request, each func(*Message) bool) (broken bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := call(ctx, request)
	if err != nil {
		return false, err
	}
	for begun := false; ; begun = true {
		m, err := stream.Recv()
		switch {
		case errors.Is(err, io.EOF):
			return false, nil
		case err != nil:
			return begun && status.Code(err) == codes.Unavailable, err
		case !each(m):
			return false, nil
		}
	}
}

// gather joins a stream's pages. Pages of two streams may be of two revisions,
// so after a break it starts from nothing.
func gather[Request, Page any](ctx context.Context, call streamer[Request, Page], request Request, join func(whole, page *Page)) (*Page, error) {
	for restarts := 0; ; restarts++ {
		whole := new(Page)
		broken, err := call.read(ctx, request, func(page *Page) bool {
			join(whole, page)
			return true
		})
		if err == nil {
			return whole, nil
		}
		if !broken || restarts == maxRestarts {
			return nil, err
		}
	}
}

func joinPage[Page proto.Message](whole, page Page) { proto.Merge(whole, page) }

// joinJob adds a page to a job. A page may begin in the middle of a fragment,
// and that fragment in the middle of an actor.
func joinJob(job, page *metadv1.Job) {
	fragments := page.Fragments
	page.Fragments = nil
	proto.Merge(job, page)
	for _, f := range fragments {
		if n := len(job.Fragments); n > 0 && job.Fragments[n-1].Id == f.Id {
			joinActors(job.Fragments[n-1], f.Actors)
		} else {
			job.Fragments = append(job.Fragments, f)
		}
	}
}

func joinActors(fragment *metadv1.Fragment, actors []*metadv1.Actor) {
	for _, a := range actors {
		if n := len(fragment.Actors); n > 0 && fragment.Actors[n-1].Id == a.Id {
			fragment.Actors[n-1].Splits = append(fragment.Actors[n-1].Splits, a.Splits...)
		} else {
			fragment.Actors = append(fragment.Actors, a)
		}
	}
}
