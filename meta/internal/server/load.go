package server

import (
	"context"
	"iter"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/meta/internal/monitor"
)

type loadService struct {
	metadv1.UnimplementedLoadServiceServer
	leader
	monitor *monitor.Monitor
}

func (s loadService) GetClusterLoad(_ *metadv1.GetClusterLoadRequest, wire metadv1.LoadService_GetClusterLoadServer) error {
	view, err := s.view()
	if err != nil {
		return err
	}
	reading := s.monitor.Read(view.Catalog, time.Now())
	jobs := mapSeq(view.Catalog.Jobs(), func(j *catalog.Job) *metadv1.JobLoad { return describeJobLoad(view, j, reading.Job(j)) })
	err = sendPages(jobs, func(page []*metadv1.JobLoad) error {
		return wire.Send(&metadv1.ClusterLoad{Jobs: page, Interval: durationpb.New(s.monitor.Interval())})
	})
	if err != nil {
		return err
	}
	figures := reading.Workers()
	workers := mapSeq(view.Catalog.Workers(), func(w *catalog.Worker) *metadv1.WorkerLoad { return describeWorkerLoad(w, figures[w.ID]) })
	return sendPages(workers, func(page []*metadv1.WorkerLoad) error { return wire.Send(&metadv1.ClusterLoad{Workers: page}) })
}

func (s loadService) GetJobLoad(r *metadv1.GetJobLoadRequest, wire metadv1.LoadService_GetJobLoadServer) error {
	view, j, err := s.job(r.GetJob())
	if err != nil {
		return err
	}
	if view.Catalog.Job(j.ID) == nil { // it is being created, and nothing runs yet
		return wire.Send(&metadv1.JobLoad{Id: uint32(j.ID), Name: j.Name, State: metadv1.JobState_JOB_STATE_CREATING})
	}
	reading := s.monitor.Read(view.Catalog, time.Now())
	whole := reading.Job(j)
	page := describeJobLoad(view, j, whole)
	page.Interval = durationpb.New(s.monitor.Interval())
	for _, p := range s.monitor.Points(j.ID) {
		page.History = append(page.History, &metadv1.LoadPoint{Time: timestamppb.New(p.Time), RecordsPerSecond: figure(p.Records), Lag: figure(p.Lag)})
	}
	fragments := mapSeq(slices.Values(j.Fragments), func(f *catalog.Fragment) *metadv1.FragmentLoad {
		described := describeFragmentLoad(f, reading.Fragment(j, f), r.GetVnodes())
		described.Bottleneck = slices.Contains(whole.Bottlenecks, f.ID)
		return described
	})
	return sendPages(fragments, func(fragments []*metadv1.FragmentLoad) error {
		page.Fragments = fragments
		err := wire.Send(page)
		page = &metadv1.JobLoad{}
		return err
	})
}

func (s loadService) ListCheckpoints(_ context.Context, r *metadv1.ListCheckpointsRequest) (*metadv1.ListCheckpointsResponse, error) {
	_, j, err := s.job(r.GetJob())
	if err != nil {
		return nil, err
	}
	list := &metadv1.ListCheckpointsResponse{}
	for _, c := range slices.Backward(s.monitor.Checkpoints(j.ID)) {
		described := &metadv1.Checkpoint{
			Epoch: uint64(c.Epoch), CommittedAt: timestamppb.New(c.DurableAt), Duration: durationpb.New(c.Duration), SlowestWorkerId: uint32(c.Slowest),
		}
		if c.SavedBytes >= 0 {
			described.Bytes = wrapperspb.Double(float64(c.SavedBytes))
		}
		list.Checkpoints = append(list.Checkpoints, described)
	}
	return list, nil
}

func (s loadService) job(ref string) (*coordinator.View, *catalog.Job, error) {
	view, err := s.view()
	if err != nil {
		return nil, nil, err
	}
	j, err := findJob(view, ref)
	return view, j, err
}

func mapSeq[From, To any](items iter.Seq[From], convert func(From) To) iter.Seq[To] {
	return func(yield func(To) bool) {
		for item := range items {
			if !yield(convert(item)) {
				return
			}
		}
	}
}
