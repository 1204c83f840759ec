package server

import (
	"context"
	"slices"
	"strconv"

	"google.golang.org/protobuf/types/known/timestamppb"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
)

type savepointService struct {
	metadv1.UnimplementedSavepointServiceServer
	leader
}

func (s savepointService) CreateSavepoint(ctx context.Context, r *metadv1.CreateSavepointRequest) (*metadv1.Outcome, error) {
	return s.submit(ctx, r)
}

func (s savepointService) DeleteSavepoint(ctx context.Context, r *metadv1.DeleteSavepointRequest) (*metadv1.Outcome, error) {
	return s.submit(ctx, r)
}

func (s savepointService) RollbackJob(ctx context.Context, r *metadv1.RollbackJobRequest) (*metadv1.Outcome, error) {
	return s.submit(ctx, r)
}

func (s jobService) ResumeAllJobs(ctx context.Context, r *metadv1.ResumeAllJobsRequest) (*metadv1.Outcome, error) {
	return s.submit(ctx, r)
}

func (s savepointService) ListSavepoints(r *metadv1.ListSavepointsRequest, wire metadv1.SavepointService_ListSavepointsServer) error {
	view, err := s.view()
	if err != nil {
		return err
	}
	wanted := func(j *catalog.Job) bool {
		return r.GetJob() == "" || r.GetJob() == j.Name || r.GetJob() == strconv.Itoa(int(j.ID))
	}
	all := slices.DeleteFunc(slices.Collect(view.Catalog.Savepoints()), func(s *catalog.Savepoint) bool { return !slices.ContainsFunc(s.Jobs, wanted) })
	slices.SortStableFunc(all, func(a, b *catalog.Savepoint) int { return a.Time.Compare(b.Time) })
	summaries := mapSeq(slices.Values(all), func(s *catalog.Savepoint) *metadv1.Savepoint { return summarizeSavepoint(view.Catalog, s) })
	return sendPages(summaries, func(page []*metadv1.Savepoint) error {
		return wire.Send(&metadv1.ListSavepointsResponse{Savepoints: page})
	})
}

func (s savepointService) GetSavepoint(_ context.Context, r *metadv1.GetSavepointRequest) (*metadv1.Savepoint, error) {
	view, err := s.view()
	if err != nil {
		return nil, err
	}
	savepoint, err := view.Catalog.FindSavepoint(r.GetName())
	if err != nil {
		return nil, err
	}
	described := summarizeSavepoint(view.Catalog, savepoint)
	for _, j := range savepoint.Jobs {
		for _, f := range j.Fragments {
			saved := &metadv1.SavedFragment{
				Name: j.Name + "/" + f.Name, Operator: f.Operator, Actors: uint32(len(f.Layout.Actors())), VnodeCount: uint32(j.VNodes),
			}
			if saved.Source = f.Source != nil; saved.Source {
				saved.SplitsFinished, saved.SplitsUnfinished = uint32(f.Source.Finished), uint32(len(f.Source.Splits))
			}
			described.Fragments = append(described.Fragments, saved)
		}
	}
	return described, nil
}

func summarizeSavepoint(c *catalog.Catalog, s *catalog.Savepoint) *metadv1.Savepoint {
	summary := &metadv1.Savepoint{
		Name: s.Name, Epoch: uint64(s.Epoch()), Jobs: s.JobNames(), CreatedAt: timestamppb.New(s.Time), StateBytes: s.StateBytes,
	}
	for _, j := range s.Jobs {
		if c.Job(j.ID) == nil {
			summary.DroppedJobs = append(summary.DroppedJobs, j.Name)
		}
	}
	return summary
}
