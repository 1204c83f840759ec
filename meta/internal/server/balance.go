package server

import (
	"context"

	"google.golang.org/protobuf/types/known/durationpb"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
)

var balances = [...]metadv1.Balance{
	catalog.BalanceCount: metadv1.Balance_BALANCE_COUNT,
	catalog.BalanceLoad:  metadv1.Balance_BALANCE_LOAD,
}

type balanceService struct {
	metadv1.UnimplementedBalanceServiceServer
	leader
}

func (s balanceService) Move(ctx context.Context, r *metadv1.MoveRequest) (*metadv1.Outcome, error) {
	return s.submit(ctx, r)
}

func describeAutoscale(a catalog.Autoscale) *metadv1.Autoscale {
	d := &metadv1.Autoscale{Min: new(uint32(a.Min)), Target: &a.Target, DownAfter: durationpb.New(a.DownAfter)}
	if a.Max > 0 {
		d.Max = new(uint32(a.Max))
	}
	return d
}
