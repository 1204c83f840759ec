package load

import (
	"slices"

	"github.com/metad/metad/catalog"
)

const (
	// A fragment is saturated if its busiest actor is at work for saturatedBusy of the time. That is
	// well below 1, because an actor also waits for barriers, and for the others to pass them.
	saturatedBusy = 0.7
	// An actor that is blocked for heldBack of the time is held back by what reads its output.
	heldBack = 0.15
	// A source that is at work for flatOut of the time reads as fast as it can.
	flatOut = 0.9
	// Readers of one fragment that are within equallyBusy of the busiest share the blame with it.
	equallyBusy = 0.05
)

// saturated looks at the busiest actor, since one is enough to block all that send to it.
func (s Summary) saturated() bool {
	return s.Busiest.Busy >= saturatedBusy && (!s.Busiest.Blocked.Known() || s.Busiest.Blocked < heldBack)
}

// Bottlenecks returns, in id order, the fragments that hold others back: each is the busiest reader of
// a fragment that is blocked, and is saturated without being blocked itself. A fragment with no input
// is one if it works flat out. The summaries must include both ends of every edge.
func Bottlenecks(summaries map[catalog.FragmentID]Summary, edges []catalog.Edge) []catalog.FragmentID {
	hasInput := map[catalog.FragmentID]bool{}
	busiestReader := map[catalog.FragmentID]Figure{}
	for _, e := range edges {
		hasInput[e.To] = true
		if reader := summaries[e.To]; reader.saturated() {
			busiestReader[e.From] = max(busiestReader[e.From], reader.Busiest.Busy)
		}
	}

	var found []catalog.FragmentID
	for _, e := range edges {
		reader := summaries[e.To]
		if summaries[e.From].MaxBlocked >= heldBack && reader.saturated() && reader.Busiest.Busy >= busiestReader[e.From]-equallyBusy {
			found = append(found, e.To)
		}
	}
	for id, s := range summaries {
		if !hasInput[id] && s.Busiest.Busy >= flatOut {
			found = append(found, id)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
