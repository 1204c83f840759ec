package sim

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta/coordinator"
)

// loadActs returns what happens in a storm whose workers report their load.
func (s *storm) loadActs() []func() {
	return []func(){
		func() { s.meter.salt++ },
		func() { s.meter.demand = pick(s.dice, 0.3, 1.5, 4) },
		func() {
			if w := pick(s.dice, slices.Collect(s.store.catalog.Workers())...); w != nil {
				s.meter.reporters[w.Name] = pick(s.dice, truthful, truthful, truthful, silent, inflating, wild, nonsensical)
			}
		},
		func() { s.askOrRestock(s.move) },
		func() { s.askOrRestock(s.rebalanceBy) },
	}
}

func (s *storm) rebalanceBy() coordinator.Request {
	request := &metadv1.RebalanceRequest{
		By: pick(s.dice, metadv1.Balance_BALANCE_LOAD, metadv1.Balance_BALANCE_LOAD, metadv1.Balance_BALANCE_COUNT), DryRun: s.oneIn(6),
	}
	if s.oneIn(2) {
		request.Jobs = []string{s.anyJob().Name}
	}
	return request
}

func (s *storm) move() coordinator.Request {
	request, j := &metadv1.MoveRequest{DryRun: s.oneIn(12)}, s.anyJob()
	for range s.between(1, 2) {
		f := pick(s.dice, j.Fragments...)
		if f == nil {
			continue
		}
		to, v := pick(s.dice, f.Layout.Actors()...), uint32(s.IntN(j.VNodes))
		t := &metadv1.Transfer{Fragment: j.Name + "/" + f.Name, ActorId: pick(s.dice, 0, uint32(to.ID))}
		if w := s.store.catalog.Worker(to.Worker); w != nil {
			t.Worker = w.Name
		}
		if f.Source != nil && len(f.Source.Splits) > 0 {
			t.Splits = []string{string(pick(s.dice, f.Source.Splits...).ID)}
		}
		if len(t.Splits) == 0 || s.oneIn(3) {
			t.Vnodes = []*metadv1.VnodeRange{{First: v, Last: v + s.Uint32N(2)}}
		}
		request.Transfers = append(request.Transfers, t)
	}
	return request
}
