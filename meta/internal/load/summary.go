package load

import (
	"cmp"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// A Summary is the figures of a fragment as a whole.
type Summary struct {
	// Reporting counts the actors that have a report.
	Reporting int
	// These are sums, known only if every actor reports them. The first two are for each second.
	RecordsIn, RecordsOut, StateBytes, Lag Figure
	LagUnit                                metadv1.LagUnit
	// Busy and Blocked are means, and MaxBlocked the highest, over the actors that report them.
	Busy, Blocked, MaxBlocked Figure
	// Busiest is the actor with the highest busy share.
	Busiest Actor
	// Skew is the highest load of an actor, over the mean. It is Unknown for a fragment with no load.
	Skew Figure
}

// Summary sums the fragment up.
func (f *Fragment) Summary() Summary {
	s := Summary{LagUnit: f.LagUnit, Busiest: silentActor}
	var in, out, state, lag, busy, blocked, load Series
	for _, a := range f.Actors {
		if a.Reporting() {
			s.Reporting++
		}
		in.Add(a.RecordsIn)
		out.Add(a.RecordsOut)
		state.Add(a.StateBytes)
		lag.Add(a.Lag)
		busy.Add(a.Busy)
		blocked.Add(a.Blocked)
		load.Add(a.Load)
		if cmp.Less(s.Busiest.Busy, a.Busy) { // which puts Unknown below any number
			s.Busiest = a
		}
	}
	s.RecordsIn, s.RecordsOut, s.StateBytes, s.Lag = in.Sum(), out.Sum(), state.Sum(), lag.Sum()
	s.Busy, s.Blocked, s.MaxBlocked = busy.Mean(), blocked.Mean(), blocked.Max()
	s.Skew = load.Max() * Figure(len(f.Actors)) / load.Sum()
	return s
}

// A HotVNode is a vnode and its share of its fragment's load.
type HotVNode struct {
	VNode  vnode.ID
	Actor  workerslot.ActorID
	Worker workerslot.WorkerID
	Share  Figure
	// Dominant says that the vnode alone has more than an actor's even share of the load. Its actor
	// then stays the busiest, however many are added.
	Dominant bool
}

// HotVNodes returns up to n vnodes that have load, hottest first. It returns none unless every actor
// reports the load of its vnodes.
func (f *Fragment) HotVNodes(n int) []HotVNode {
	var hot []HotVNode
	var total Series
	for i, a := range f.Layout.Actors() {
		if !f.Actors[i].hasVNodeLoads {
			return nil
		}
		for v := range a.VNodes.All() {
			if load := f.vnodeLoads[v]; load > 0 {
				hot = append(hot, HotVNode{VNode: v, Actor: a.ID, Worker: a.Worker, Share: load})
				total.Add(load)
			}
		}
	}
	slices.SortFunc(hot, func(a, b HotVNode) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.VNode, b.VNode)) })
	hot = hot[:min(n, len(hot))]

	// A lone actor is judged as one of two, since the question is whether more would help. With
	// nearly as many actors as vnodes, half of all vnodes exceed an even share, and none stands out.
	even := max(1/Figure(max(len(f.Actors), 2)), 2/Figure(f.Layout.VNodeCount()))
	for i := range hot {
		hot[i].Share /= total.Sum()
		hot[i].Dominant = hot[i].Share > 1.1*even // the margin is for noise
	}
	return hot
}
