package wire

import (
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
)

func decodeBalance(in metadv1.Balance) (catalog.Balance, error) {
	switch in {
	case metadv1.Balance_BALANCE_UNSPECIFIED, metadv1.Balance_BALANCE_COUNT:
		return catalog.BalanceCount, nil
	case metadv1.Balance_BALANCE_LOAD:
		return catalog.BalanceLoad, nil
	default:
		return 0, invalid("balance has the unknown value %d", in)
	}
}

// decodeAutoscale fills in the defaults, unless the spec has no autoscale at all.
func decodeAutoscale(in *metadv1.Autoscale) (catalog.Autoscale, error) {
	if in == nil {
		return catalog.Autoscale{}, nil
	}
	a := catalog.Autoscale{}.OrDefault()
	a.Min, a.Max = valueOr(in.Min, a.Min), valueOr(in.Max, a.Max)
	if in.Target != nil {
		a.Target = in.GetTarget()
	}
	if in.GetDownAfter() != nil {
		a.DownAfter = in.GetDownAfter().AsDuration()
	}
	if a.Min < 1 || in.Max != nil && a.Max < 1 {
		return a, invalid("autoscale.min and autoscale.max must be at least 1")
	}
	return a, nil
}
