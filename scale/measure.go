package scale

import (
	"math"
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/internal/weighted"
	"github.com/metad/metad/workerslot"
)

// A measured is the vnodes of a group, or the splits of a source, as a problem of balance.
// Its Loads are nil if they are unknown.
type measured struct {
	weighted.Problem
	// errs are the loads' standard errors. They are nil if those are unknown, or if some actor is silent.
	errs []float64
}

// workersOf numbers the workers of a layout's actors from 0.
func workersOf(l *workerslot.Layout) []int {
	ids, workers := l.Counts().Workers(), make([]int, len(l.Actors()))
	for i, a := range l.Actors() {
		workers[i], _ = slices.BinarySearch(ids, a.Worker)
	}
	return workers
}

// keyed reports whether the group's load goes where its vnodes go. In a source and its no_shuffle
// followers it goes where the splits go, unless records also come in by their keys.
func (g *Group) keyed() bool {
	isSource := func(f *catalog.Fragment) bool { return f.Source != nil }
	return !slices.ContainsFunc(g.members, isSource) || slices.ContainsFunc(g.members, func(f *catalog.Fragment) bool {
		return slices.ContainsFunc(g.draft.catalog.JobOf(f.ID).Edges, func(e catalog.Edge) bool { return e.To == f.ID && e.Type == catalog.Hash })
	})
}

// measureVNodes adds up the members' loads for each vnode. Each member has its own unit, so it counts
// by how busy it is.
func (g *Group) measureVNodes() measured {
	layout, load := g.leader.Layout, g.draft.cluster.Load
	m := measured{Problem: weighted.Problem{Owners: layout.Owners(), Workers: workersOf(layout)}}
	if !g.keyed() {
		return m
	}
	var shares []estimate
	var weights []float64
	sure, timed := true, true
	for _, f := range g.members {
		figures := load.last(f.ID)
		if f.Source != nil || figures == nil || len(figures.vnodeShares.means) != layout.VNodeCount() {
			continue
		}
		busy := 0.0
		for _, a := range figures.Actors {
			busy += float64(a.Busy)
		}
		shares, weights = append(shares, figures.vnodeShares), append(weights, busy)
		sure, timed = sure && figures.vnodeShares.errs != nil && load.Of(f) != nil, timed && busy > 0 && busy < math.MaxFloat32
	}
	for i, s := range shares {
		if !timed {
			weights[i] = 1
		}
		m.Loads, m.Bytes = addScaled(m.Loads, s.means, weights[i]), addScaled(m.Bytes, s.bytes, 1)
		if sure {
			m.errs = addScaled(m.errs, s.errs, weights[i]) // partners see the same records, so their errors add up in full
		}
	}
	return m
}

// addScaled adds values, which may be nil, to totals, which it makes if need be. One that cannot be true counts as 0.
func addScaled(totals []float64, values []float32, factor float64) []float64 {
	if totals == nil && values != nil {
		totals = make([]float64, len(values))
	}
	for i, v := range values {
		if scaled := float64(v) * factor; scaled > 0 && totals[i]+scaled < math.MaxFloat32 {
			totals[i] += scaled
		}
	}
	return totals
}

// measureSplits returns the problem of a source's splits. A withdrawn one has no load, so it stays.
// The load is unknown if any other has no estimate.
func (d *Draft) measureSplits(f *catalog.Fragment) measured {
	n := len(f.Source.Splits)
	m := measured{Problem: weighted.Problem{Owners: make([]int, n), Pinned: make([]bool, n), Workers: workersOf(f.Layout)}}
	var shares estimate
	if figures := d.cluster.Load.last(f.ID); figures != nil {
		shares = figures.splitShares
	}
	loads, errs, known := make([]float64, n), make([]float64, n), n > 0
	for i, s := range f.Source.Splits {
		m.Owners[i], m.Pinned[i] = actorIndex(f.Layout, s.Actor), s.Preferred != "" || s.Withdrawn
		at, found := slices.BinarySearch(shares.splits, s.ID)
		if known = known && (found || s.Withdrawn); !found || s.Withdrawn {
			continue
		}
		if loads[i] = float64(shares.means[at]); shares.errs != nil {
			errs[i] = float64(shares.errs[at])
		}
	}
	if known && slices.Max(loads) > 0 {
		if m.Loads = loads; shares.errs != nil && d.cluster.Load.Of(f) != nil {
			m.errs = errs
		}
	}
	return m
}

// actorIndex returns the place in l.Actors of one of them.
func actorIndex(l *workerslot.Layout, id workerslot.ActorID) int {
	i, _ := slices.BinarySearchFunc(l.Actors(), id, func(a workerslot.Actor, id workerslot.ActorID) int { return int(int64(a.ID) - int64(id)) })
	return i
}
