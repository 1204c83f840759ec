package outcome

import (
	"fmt"
	"math"
	"slices"
	"strings"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/splits"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// changeOf returns a plan's change to the fragment that one of its balances names, if it has one.
func changeOf(plan scale.Plan, b scale.Balance) (scale.Change, bool) {
	i := slices.IndexFunc(plan.Changes, func(c scale.Change) bool { return c.After.ID == b.Fragment })
	if i < 0 {
		return scale.Change{}, false
	}
	return plan.Changes[i], true
}

func describeBalances(plan scale.Plan) (balances []*metadv1.BalanceChange) {
	rounded := func(skew float64) float64 { return math.Round(skew*1000) / 1000 }
	for _, b := range plan.Balances {
		change, found := changeOf(plan, b)
		if !found {
			continue
		}
		d := &metadv1.BalanceChange{Name: change.Name, SkewBefore: rounded(b.Before), SkewAfter: rounded(b.After), SkewBound: rounded(b.Bound)}
		if b.Splits {
			for range splits.Moved(change.Before, change.After) {
				d.Splits++
			}
		} else {
			d.VnodesWithinWorkers, d.VnodesAcrossWorkers = countMoves(change.Before.Layout, change.After.Layout)
		}
		balances = append(balances, d)
	}
	return balances
}

// countMoves counts the vnodes that change actor between two layouts of the same actors.
func countMoves(before, after *workerslot.Layout) (within, across uint32) {
	actors, was := after.Actors(), before.Owners()
	for v, owner := range after.Owners() {
		if actors[owner].Worker != actors[was[v]].Worker {
			across++
		} else if owner != was[v] {
			within++
		}
	}
	return within, across
}

// Transfers returns the moves that make the same change as a plan which keeps every actor. They can
// also be made one by one: an actor that gives up all its vnodes gets its new ones first.
func Transfers(c *catalog.Catalog, plan scale.Plan) []*metadv1.Transfer {
	var first, rest []*metadv1.Transfer
	for _, b := range plan.Balances {
		change, found := changeOf(plan, b)
		if !found {
			continue
		}
		gainedSplits := map[workerslot.ActorID][]string{}
		if b.Splits {
			for move := range splits.Moved(change.Before, change.After) {
				i, _ := change.After.Source.Find(move.Split)
				reader := change.After.Source.Splits[i].Actor
				gainedSplits[reader] = append(gainedSplits[reader], string(move.Split))
			}
		}
		for i, a := range change.After.Layout.Actors() {
			t := &metadv1.Transfer{Fragment: change.Name, ActorId: uint32(a.ID), Splits: gainedSplits[a.ID]}
			gained := a.VNodes.Minus(change.Before.Layout.Actors()[i].VNodes)
			for r := range gained.Ranges() {
				if !b.Splits {
					t.Vnodes = append(t.Vnodes, &metadv1.VnodeRange{First: uint32(r.First), Last: uint32(r.Last)})
				}
			}
			if len(t.Vnodes)+len(t.Splits) == 0 {
				continue
			}
			if t.Worker = c.Worker(a.Worker).Name; gained.Equal(a.VNodes) {
				first = append(first, t)
			} else {
				rest = append(rest, t)
			}
		}
	}
	return append(first, rest...)
}

// BalanceReason gives in figures what an outcome does to the load. It is empty if it says nothing of that.
func BalanceReason(o *metadv1.Outcome) string {
	const shown = 3
	var reasons []string
	for _, b := range o.GetBalances() {
		if b.GetSkewBefore() == 0 || len(reasons) == shown {
			continue
		}
		reason := fmt.Sprintf("the busiest actor of %s had %.2f times the mean load, and should have %.2f (the least possible is %.2f)",
			b.GetName(), b.GetSkewBefore(), b.GetSkewAfter(), b.GetSkewBound())
		reasons = append(reasons, strings.Join(append([]string{reason}, counted(int(b.GetVnodesWithinWorkers()), "vnode", "moved within workers")...), ", with "))
	}
	return strings.Join(reasons, "; ")
}
