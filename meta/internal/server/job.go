package server

import (
	"context"
	"strconv"

	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
)

type jobService struct {
	metadv1.UnimplementedJobServiceServer
	leader
}

func (s jobService) CreateJob(ctx context.Context, r *metadv1.CreateJobRequest) (*metadv1.Outcome, error) {
	return s.submit(ctx, r)
}

func (s jobService) UpdateJob(ctx context.Context, r *metadv1.UpdateJobRequest) (*metadv1.Outcome, error) {
	return s.submit(ctx, r)
}

func (s jobService) DropJob(ctx context.Context, r *metadv1.DropJobRequest) (*metadv1.Outcome, error) {
	return s.submit(ctx, r)
}

func (s jobService) SuspendJob(ctx context.Context, r *metadv1.SuspendJobRequest) (*metadv1.Outcome, error) {
	return s.submit(ctx, r)
}

func (s jobService) ResumeJob(ctx context.Context, r *metadv1.ResumeJobRequest) (*metadv1.Outcome, error) {
	return s.submit(ctx, r)
}

func (s jobService) RestartJob(ctx context.Context, r *metadv1.RestartJobRequest) (*metadv1.Outcome, error) {
	return s.submit(ctx, r)
}

func (s jobService) GetJob(r *metadv1.GetJobRequest, wire metadv1.JobService_GetJobServer) error {
	view, err := s.view()
	if err != nil {
		return err
	}
	j, err := findJob(view, r.GetJob())
	if err != nil {
		return err
	}
	page := summarizeJob(view, j)
	page.Edges = describeEdges(view.Catalog, j)
	return sendPages(fragmentParts(view.Catalog, j), func(parts []*metadv1.Fragment) error {
		page.Fragments = parts
		err := wire.Send(page)
		page = &metadv1.Job{}
		return err
	})
}

func (s jobService) ListJobs(_ *metadv1.ListJobsRequest, wire metadv1.JobService_ListJobsServer) error {
	view, err := s.view()
	if err != nil {
		return err
	}
	jobs := func(yield func(*metadv1.Job) bool) {
		for _, j := range AllJobs(view) {
			if !yield(summarizeJob(view, j)) {
				return
			}
		}
	}
	return sendPages(jobs, func(page []*metadv1.Job) error {
		return wire.Send(&metadv1.ListJobsResponse{Jobs: page, Revision: uint64(view.Catalog.Header().Revision)})
	})
}

func (s jobService) WatchJob(r *metadv1.WatchJobRequest, wire metadv1.JobService_WatchJobServer) error {
	var last *metadv1.Job
	return s.watch(wire.Context(), func(view *coordinator.View) error {
		j, err := findJob(view, r.GetJob())
		if last != nil && (err != nil || uint32(j.ID) != last.GetId()) {
			return catalog.Refuse(catalog.ErrNotFound, "metad events says what became of it", "job %s is gone", last.GetName())
		} else if err != nil {
			return err
		}
		summary := summarizeJob(view, j)
		if proto.Equal(summary, last) {
			return nil
		}
		last = summary
		return wire.Send(summary)
	})
}

// findJob resolves a name or an id, also of a job that is being created.
func findJob(view *coordinator.View, ref string) (*catalog.Job, error) {
	j, err := view.Catalog.FindJob(ref)
	if err != nil {
		for planned := range view.Creating() {
			if ref == planned.Name || ref == strconv.Itoa(int(planned.ID)) {
				return planned, nil
			}
		}
	}
	return j, err
}
