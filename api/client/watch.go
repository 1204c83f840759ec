package client

import (
	"context"
	"fmt"
	"iter"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// resumePause keeps a stream that breaks again and again from spinning.
const resumePause = 20 * time.Millisecond

// WatchMapping yields the mapping of a fragment, given as "job/fragment" or by
// id, and then each change to it. On another leader it goes on with a new
// snapshot. An error ends it: NOT_FOUND when the fragment is gone, even if
// another has taken its name.
func (c *Client) WatchMapping(ctx context.Context, fragment string) iter.Seq2[*metadv1.MappingUpdate, error] {
	return follow(ctx, c.Scale.WatchMapping, func(last *metadv1.MappingUpdate) *metadv1.WatchMappingRequest {
		return &metadv1.WatchMappingRequest{Fragment: pin(fragment, last.GetFragmentId())}
	})
}

// ListEvents yields the events with a sequence number above after, oldest first
// and once each, across leaders. With keepFollowing it then waits for new ones.
// An error ends it.
func (c *Client) ListEvents(ctx context.Context, after uint64, keepFollowing bool) iter.Seq2[*metadv1.Event, error] {
	return c.SelectEvents(ctx, &metadv1.ListEventsRequest{After: after, Follow: keepFollowing})
}

// SelectEvents is [Client.ListEvents] for a request that may also name jobs, workers and kinds.
func (c *Client) SelectEvents(ctx context.Context, request *metadv1.ListEventsRequest) iter.Seq2[*metadv1.Event, error] {
	return follow(ctx, c.Cluster.ListEvents, func(last *metadv1.Event) *metadv1.ListEventsRequest {
		next := proto.CloneOf(request)
		next.After = max(next.After, last.GetSequence())
		return next
	})
}

// WaitJob waits, across leaders, until a job is in the given state, and returns
// it without its fragments. It fails if the job is dropped, or finishes instead.
// If progress is not nil, it is called with the job now and at each change.
func (c *Client) WaitJob(ctx context.Context, job string, state metadv1.JobState, progress func(*metadv1.Job)) (*metadv1.Job, error) {
	changes := follow(ctx, c.Jobs.WatchJob, func(last *metadv1.Job) *metadv1.WatchJobRequest {
		return &metadv1.WatchJobRequest{Job: pin(job, last.GetId())}
	})
	for j, err := range changes {
		if err != nil {
			return nil, err
		}
		if progress != nil {
			progress(j)
		}
		if j.State == state {
			return j, nil
		}
		if j.State == metadv1.JobState_JOB_STATE_FINISHED {
			return nil, &callError{
				status: status.Newf(codes.FailedPrecondition, "job %s has finished", j.Name),
				hint:   "A finished job never changes its state again.",
			}
		}
	}
	return nil, asCallError(status.Errorf(codes.Internal, "the daemon ended the watch of job %s without a reason", job))
}

// pin prefers an id, once known, to a name, which something else can take.
func pin(name string, id uint32) string {
	if id == 0 {
		return name
	}
	return fmt.Sprint(id)
}

// follow yields a stream's messages, and opens it again when it breaks. resume
// makes each request from the last message, which is nil at first.
func follow[Request, Message any](ctx context.Context, call streamer[Request, Message], resume func(last *Message) Request) iter.Seq2[*Message, error] {
	return func(yield func(*Message, error) bool) {
		request := resume(nil)
		for {
			broken, err := call.read(ctx, request, func(m *Message) bool {
				request = resume(m)
				return yield(m, nil)
			})
			if !broken {
				if err != nil {
					yield(nil, err)
				}
				return
			}
			sleep(ctx, resumePause)
		}
	}
}
