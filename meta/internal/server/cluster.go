package server

import (
	"context"
	"fmt"
	"slices"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
)

type clusterService struct {
	metadv1.UnimplementedClusterServiceServer
	leader
}

func (s clusterService) CordonWorkers(ctx context.Context, r *metadv1.CordonWorkersRequest) (*metadv1.Outcome, error) {
	return s.submit(ctx, r)
}

func (s clusterService) DrainWorkers(ctx context.Context, r *metadv1.DrainWorkersRequest) (*metadv1.Outcome, error) {
	return s.submit(ctx, r)
}

func (s clusterService) UncordonWorkers(ctx context.Context, r *metadv1.UncordonWorkersRequest) (*metadv1.Outcome, error) {
	return s.submit(ctx, r)
}

func (s clusterService) RemoveWorkers(ctx context.Context, r *metadv1.RemoveWorkersRequest) (*metadv1.Outcome, error) {
	return s.submit(ctx, r)
}

func (s clusterService) GetStatus(context.Context, *metadv1.GetStatusRequest) (*metadv1.Status, error) {
	view, err := s.view()
	if err != nil {
		return nil, err
	}
	header, health := view.Catalog.Header(), s.seat.Health()
	status := &metadv1.Status{
		Leader: s.seat.Address(), Term: uint64(header.Term), Revision: uint64(header.Revision), ClusterId: header.ClusterID,
		StoreBytes: uint64(health.SizeBytes), StoreQuotaBytes: uint64(health.QuotaBytes), SlotsWanted: uint32(view.SlotsWanted()),
	}
	for w := range view.Catalog.Workers() {
		status.Workers++
		status.Actors += uint32(view.Catalog.Load(w.ID).Actors)
		if w.Left {
			status.LeftWorkers++
		} else if w.Lost {
			status.LostWorkers++
		}
	}
	for range view.Catalog.Jobs() {
		status.Jobs++
	}
	warn := func(format string, args ...any) {
		status.Warnings = append(status.Warnings, presentable(fmt.Sprintf(format, args...)))
	}
	if health.Err != nil {
		warn("the store takes no writes: %v", health.Err)
	} else if health.NearQuota() {
		warn("the store has used %d%% of its quota: compact and defragment etcd (see --compact-etcd), or raise the quota",
			100*health.SizeBytes/health.QuotaBytes)
	}
	if certificate := s.seat.Certificate(); certificate.EndsSoon(time.Now()) {
		warn("the leader's certificate expires at %s, and it will then stop leading: renew it", certificate.Until.UTC().Format(time.RFC3339))
	}
	for _, warning := range slices.Concat(health.Warnings, jobWarnings(view, time.Now())) {
		warn("%s", warning)
	}
	noteAvoided(status, view.Catalog)
	return status, nil
}

func (s clusterService) ListWorkers(_ *metadv1.ListWorkersRequest, wire metadv1.ClusterService_ListWorkersServer) error {
	view, err := s.view()
	if err != nil {
		return err
	}
	workers := func(yield func(*metadv1.Worker) bool) {
		for w := range view.Catalog.Workers() {
			if !yield(describeWorker(view, w)) {
				return
			}
		}
	}
	return sendPages(workers, func(page []*metadv1.Worker) error { return wire.Send(&metadv1.ListWorkersResponse{Workers: page}) })
}

func describeWorker(view *coordinator.View, w *catalog.Worker) *metadv1.Worker {
	return &metadv1.Worker{
		Id: uint32(w.ID), Name: w.Name, Parallelism: uint32(w.Parallelism), Cordoned: w.Cordoned, State: WorkerState(w),
		Address: w.Address, MaxActors: uint32(w.MaxActors), Labels: w.Labels, Incarnation: uint64(w.Incarnation),
		Actors: uint32(view.Actors(w.ID)), Waiting: drainWaits(view, w),
		Drained: w.Drained && view.Actors(w.ID) == 0, Left: w.Left, Avoided: describeAvoidance(view.Catalog, w),
	}
}

// WorkerState returns the state that the API shows for a worker.
func WorkerState(w *catalog.Worker) metadv1.WorkerState {
	switch {
	case w.Lost:
		return metadv1.WorkerState_WORKER_STATE_LOST
	case w.Draining():
		return metadv1.WorkerState_WORKER_STATE_DRAINING
	default:
		return metadv1.WorkerState_WORKER_STATE_ACTIVE
	}
}

func (s clusterService) ListSlots(_ *metadv1.ListSlotsRequest, wire metadv1.ClusterService_ListSlotsServer) error {
	view, err := s.view()
	if err != nil {
		return err
	}
	slots := func(yield func(*metadv1.WorkerSlot) bool) {
		for w := range view.Catalog.Workers() {
			if WorkerState(w) != metadv1.WorkerState_WORKER_STATE_ACTIVE {
				continue
			}
			for slot := range uint32(w.Parallelism) {
				if !yield(&metadv1.WorkerSlot{WorkerId: uint32(w.ID), Slot: slot}) {
					return
				}
			}
		}
	}
	return sendPages(slots, func(page []*metadv1.WorkerSlot) error { return wire.Send(&metadv1.ListSlotsResponse{Slots: page}) })
}
