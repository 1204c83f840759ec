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
		func() { s.askOrRestock(s.requester.move) },
		func() { s.askOrRestock(s.requester.rebalanceBy) },
	}
}

func (r requester) rebalanceBy() coordinator.Request {
	request := &metadv1.RebalanceRequest{
		By: pick(r.dice, metadv1.Balance_BALANCE_LOAD, metadv1.Balance_BALANCE_LOAD, metadv1.Balance_BALANCE_COUNT), DryRun: r.oneIn(6),
	}
	if r.oneIn(2) {
		request.Jobs = []string{r.anyJob().Name}
	}
	return request
}

func (r requester) move() coordinator.Request {
	request, j := &metadv1.MoveRequest{DryRun: r.oneIn(12)}, r.anyJob()
	for range r.between(1, 2) {
		f := pick(r.dice, j.Fragments...)
		if f == nil {
			continue
		}
		to, v := pick(r.dice, f.Layout.Actors()...), uint32(r.IntN(j.VNodes))
		t := &metadv1.Transfer{Fragment: j.Name + "/" + f.Name, ActorId: pick(r.dice, 0, uint32(to.ID))}
		if w := r.store.catalog.Worker(to.Worker); w != nil {
			t.Worker = w.Name
		}
		if f.Source != nil && len(f.Source.Splits) > 0 {
			t.Splits = []string{string(pick(r.dice, f.Source.Splits...).ID)}
		}
		if len(t.Splits) == 0 || r.oneIn(3) {
			t.Vnodes = []*metadv1.VnodeRange{{First: v, Last: v + r.Uint32N(2)}}
		}
		request.Transfers = append(request.Transfers, t)
	}
	return request
}
