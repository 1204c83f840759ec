package server

import (
	"context"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/meta/internal/monitor"
)

type scaleService struct {
	metadv1.UnimplementedScaleServiceServer
	leader
	feed *monitor.Feed
}

func (s scaleService) Reschedule(ctx context.Context, r *metadv1.RescheduleRequest) (*metadv1.Outcome, error) {
	return s.submit(ctx, r)
}

func (s scaleService) ScaleJob(ctx context.Context, r *metadv1.ScaleJobRequest) (*metadv1.Outcome, error) {
	return s.submit(ctx, r)
}

func (s scaleService) Rebalance(ctx context.Context, r *metadv1.RebalanceRequest) (*metadv1.Outcome, error) {
	if r.GetBy() == metadv1.Balance_BALANCE_LOAD {
		s.feed.Refresh() // so that the plan knows all that the caller can have seen in top
	}
	return s.submit(ctx, r)
}

// errFound ends a watch that has seen what it waited for.
var errFound = errors.New("found")

// fragment waits until the leader can vouch for a fragment's layout, which is a worker timeout at most.
func (s scaleService) fragment(ctx context.Context, ref string) (c *catalog.Catalog, f *catalog.Fragment, err error) {
	err = s.watch(ctx, func(view *coordinator.View) (err error) {
		c = view.Catalog
		if f, err = c.FindFragment(ref); err != nil {
			return err
		}
		if sure, err := view.Vouches(c.JobOf(f.ID)); !sure {
			return err
		}
		return errFound
	})
	if errors.Is(err, errFound) {
		return c, f, nil
	}
	return nil, nil, err
}

func (s scaleService) GetMapping(ctx context.Context, r *metadv1.GetMappingRequest) (*metadv1.Mapping, error) {
	c, f, err := s.fragment(ctx, r.GetFragment())
	if err != nil {
		return nil, err
	}
	whole := new(mappingFeed).next(c, f)
	return &metadv1.Mapping{
		VnodeCount: whole.GetVnodeCount(), Runs: whole.GetRuns(), FragmentId: whole.GetFragmentId(),
		Revision: whole.GetRevision(), Workers: whole.GetWorkers(), Hash: whole.GetHash(),
	}, nil
}

func (s scaleService) Locate(ctx context.Context, r *metadv1.LocateRequest) (*metadv1.Location, error) {
	c, f, err := s.fragment(ctx, r.GetFragment())
	if err != nil {
		return nil, err
	}
	v := c.JobOf(f.ID).Hash.Of(r.GetKey(), f.Layout.VNodeCount())
	owner := f.Layout.Mapping().Owner(v)
	worker := addressOf(c, owner.Slot.Worker)
	return &metadv1.Location{
		Vnode: uint32(v), ActorId: uint32(owner.Actor), WorkerId: worker.GetId(), Slot: uint32(owner.Slot.Index),
		Address: worker.GetAddress(), WorkerName: worker.GetName(),
	}, nil
}

func (s scaleService) WatchMapping(r *metadv1.WatchMappingRequest, wire metadv1.ScaleService_WatchMappingServer) error {
	var feed mappingFeed
	var watched catalog.FragmentID
	return s.watch(wire.Context(), func(view *coordinator.View) error {
		f, err := view.Catalog.FindFragment(r.GetFragment())
		if watched != 0 && (err != nil || f.ID != watched) {
			return catalog.Refuse(catalog.ErrNotFound, "metad events says what became of it", "fragment %s is gone", r.GetFragment())
		} else if err != nil {
			return err
		}
		watched = f.ID
		if sure, err := view.Vouches(view.Catalog.JobOf(f.ID)); !sure {
			return err
		}
		if update := feed.next(view.Catalog, f); len(update.GetRuns())+len(update.GetWorkers()) > 0 {
			return wire.Send(update)
		}
		return nil
	})
}
