package load

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// pair returns a fragment in which actor 1, on worker 1, has vnodes 0-3, and actor 2, on worker 2, has 4-7.
func pair(t *testing.T) *Fragment {
	layout, err := workerslot.Spread(8, workerslot.Counts{1: 1, 2: 1}, 1)
	require.NoError(t, err)
	return NewFragment(layout)
}

// tenSeconds is a period of the worker that hosts the actor with the same number.
func tenSeconds(worker workerslot.WorkerID) Period {
	return Period{Worker: worker, Seconds: 10, End: noon}
}

func report(actor uint32, busy, blocked float64, loads ...float32) *metadv1.ActorReport {
	return &metadv1.ActorReport{
		ActorId: actor, BusySeconds: &busy, BlockedSeconds: &blocked, RecordsIn: new(uint64(1000)), RecordsOut: new(uint64(500)),
		VnodeLoads: loads, VnodeStateBytes: []uint64{1, 2, 3, 4},
	}
}

func reported(t *testing.T) *Fragment {
	f := pair(t)
	require.Equal(t, Accepted, f.Take(tenSeconds(1), report(1, 9, 0, 10, 600, 100, 40), nil, true))
	require.Equal(t, Accepted, f.Take(tenSeconds(2), report(2, 3, 2, 200, 0, 50, 0), nil, true))
	return f
}

func TestCountsBecomeRatesAndShares(t *testing.T) {
	f := reported(t)
	s := f.Summary()
	require.Equal(t, 2, s.Reporting)
	for name, pair := range map[string][2]Figure{
		"in": {200, s.RecordsIn}, "out": {100, s.RecordsOut}, "busy": {0.6, s.Busy}, "busiest": {0.9, s.Busiest.Busy},
		"blocked": {0.1, s.Blocked}, "most blocked": {0.2, s.MaxBlocked}, "state": {20, s.StateBytes}, "skew": {1.5, s.Skew},
	} {
		require.InDelta(t, float64(pair[0]), float64(pair[1]), 1e-6, name)
	}
	require.False(t, s.Lag.Known())
	require.Equal(t, []Figure{20, 0, 5, 0}, f.VNodeLoads(1))
	require.Equal(t, []HotVNode{
		{VNode: 1, Actor: 1, Worker: 1, Share: 0.6, Dominant: true}, {VNode: 4, Actor: 2, Worker: 2, Share: 0.2},
	}, f.HotVNodes(2))
	require.Len(t, f.HotVNodes(100), 6, "a vnode with no load is not hot")
	require.InDelta(t, 0.3, Figure(0.3).Rounded(), 0)
}

func TestNoVNodeDominatesAnEvenLoad(t *testing.T) {
	layout, err := workerslot.Spread(4, workerslot.Counts{1: 4}, 1)
	require.NoError(t, err)
	f := NewFragment(layout)
	for i, load := range []float32{11, 10, 9, 10} {
		f.Take(tenSeconds(1), &metadv1.ActorReport{ActorId: uint32(i + 1), VnodeLoads: []float32{load}}, nil, true)
	}
	require.False(t, f.HotVNodes(1)[0].Dominant)
}

func TestWhatIsNotReportedIsUnknownAndNotZero(t *testing.T) {
	f := pair(t)
	f.Take(tenSeconds(1), report(1, 9, 0, 1, 1, 1, 1), nil, true)
	s := f.Summary()
	require.Equal(t, Figure(0.9), s.Busy, "the mean of those that report")
	for _, sum := range []Figure{s.RecordsIn, s.RecordsOut, s.StateBytes, s.Skew} {
		require.False(t, sum.Known())
	}
	require.Empty(t, f.HotVNodes(1))

	f.Take(tenSeconds(2), &metadv1.ActorReport{ActorId: 2, RecordsIn: new(uint64(0))}, nil, true)
	s = f.Summary()
	require.Equal(t, Figure(100), s.RecordsIn)
	require.Equal(t, Figure(0.9), s.Busy)
	require.False(t, s.RecordsOut.Known())
	require.Nil(t, f.VNodeLoads(1))

	f.Expire(noon)
	require.Equal(t, 2, f.Summary().Reporting)
	f.Expire(noon.Add(time.Nanosecond))
	require.Zero(t, f.Summary().Reporting)
	require.False(t, f.Summary().Busy.Known())
}

func TestFiguresThatCannotBeTrueLeaveTheActorUnknown(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for name, spoil := range map[string]func(*Period, *metadv1.ActorReport){
		"no period":            func(p *Period, _ *metadv1.ActorReport) { p.Seconds = 0 },
		"an endless period":    func(p *Period, _ *metadv1.ActorReport) { p.Seconds = inf },
		"a period of NaN":      func(p *Period, _ *metadv1.ActorReport) { p.Seconds = nan },
		"negative time":        func(_ *Period, r *metadv1.ActorReport) { r.BusySeconds = new(-1.0) },
		"a time of NaN":        func(_ *Period, r *metadv1.ActorReport) { r.BlockedSeconds = &nan },
		"more time than there": func(_ *Period, r *metadv1.ActorReport) { r.BlockedSeconds = new(5.0) },
		"a counter that wraps": func(_ *Period, r *metadv1.ActorReport) { r.RecordsIn = new(uint64(math.MaxUint64)) },
		"an infinite load":     func(_ *Period, r *metadv1.ActorReport) { r.VnodeLoads[2] = float32(inf) },
		"a negative load":      func(_ *Period, r *metadv1.ActorReport) { r.VnodeLoads[0] = -1 },
		"negative bytes":       func(_ *Period, r *metadv1.ActorReport) { r.VnodeStateBytes[0] = math.MaxUint64 },
		"an unknown unit":      func(_ *Period, r *metadv1.ActorReport) { r.LagUnit = 99 },
		"a split's NaN":        func(_ *Period, r *metadv1.ActorReport) { r.Splits = []*metadv1.SplitReport{{Load: float32(nan)}} },
	} {
		f, period, r := reported(t), tenSeconds(1), report(1, 9, 0, 1, 1, 1, 1)
		spoil(&period, r)
		require.Equal(t, Invalid, f.Take(period, r, nil, true), name)
		require.False(t, f.Actors[0].Busy.Known(), name)
		require.Equal(t, Figure(0.3), f.Summary().Busy, name)
	}
}

func TestAReportAboutAnotherLayoutChangesNothing(t *testing.T) {
	f := reported(t)
	require.Equal(t, Outdated, f.Take(tenSeconds(2), report(1, 1, 1), nil, true), "another worker's actor")
	require.Equal(t, Outdated, f.Take(tenSeconds(1), report(3, 1, 1), nil, true), "no such actor")
	require.Equal(t, Outdated, f.Take(tenSeconds(1), report(1, 1, 1, 5, 5, 5), nil, true), "other vnodes")
	require.Equal(t, Figure(0.9), f.Actors[0].Busy)
}

func TestOnlyActorsThatAChangeLeavesAloneKeepTheirFigures(t *testing.T) {
	f := reported(t)
	before := f.Clone()
	f.Follow(f.Layout.Relocate(map[vnode.ID]workerslot.WorkerID{4: 3}))
	require.True(t, f.Actors[0].Reporting())
	require.False(t, f.Actors[1].Reporting())

	grown, err := f.Layout.Rebalance(workerslot.Counts{1: 2, 3: 1}, 3)
	require.NoError(t, err)
	f.Follow(grown)
	require.Len(t, f.Actors, 3)
	require.Zero(t, f.Summary().Reporting)
	require.Equal(t, 2, before.Summary().Reporting)
}

func TestASourcesLagIsThatOfItsSplits(t *testing.T) {
	source := &catalog.Source{Splits: []catalog.Split{{ID: "a", Actor: 1}, {ID: "b", Actor: 1}, {ID: "c", Actor: 2}}}
	f := pair(t)
	take := func(actor uint32, splits ...*metadv1.SplitReport) {
		r := &metadv1.ActorReport{ActorId: actor, Splits: splits, LagUnit: metadv1.LagUnit_LAG_UNIT_BYTES}
		require.Equal(t, Accepted, f.Take(tenSeconds(workerslot.WorkerID(actor)), r, source, true))
	}
	split := func(id string, load float32, lag uint64) *metadv1.SplitReport {
		return &metadv1.SplitReport{Id: id, Load: load, Lag: &lag}
	}
	take(1, split("a", 30, 5), split("b", 10, 70), split("b", 0, 0), split("c", 0, 0), split("finished", 20, 0))
	take(2)
	require.Equal(t, Figure(75), f.Summary().Lag)
	require.Equal(t, Figure(6), f.Actors[0].Load)
	require.Equal(t, []Split{{"b", 1, 1, 70}, {"a", 1, 3, 5}}, f.Splits())

	take(2, &metadv1.SplitReport{Id: "c"})
	require.False(t, f.Summary().Lag.Known())
}

func TestTheBottleneckIsBusyWhileThoseBeforeItAreBlocked(t *testing.T) {
	type times struct{ busy, blocked Figure }
	chain, fork := []catalog.Edge{{From: 1, To: 2}, {From: 2, To: 3}}, []catalog.Edge{{From: 1, To: 2}, {From: 1, To: 3}}
	for name, c := range map[string]struct {
		edges     []catalog.Edge
		fragments [3]times
		want      []catalog.FragmentID
	}{
		"the middle":                    {chain, [3]times{{0.1, 0.9}, {1, 0}, {0.1, 0}}, []catalog.FragmentID{2}},
		"the end, through a busy stage": {chain, [3]times{{0.1, 0.9}, {0.75, 0.25}, {1, 0}}, []catalog.FragmentID{3}},
		"the source":                    {chain, [3]times{{0.95, 0}, {0.5, 0}, {0.2, 0}}, []catalog.FragmentID{1}},
		"busy, but keeping up":          {chain, [3]times{{0.1, 0}, {0.95, 0}, {0.2, 0}}, nil},
		"blocked by something unseen":   {chain, [3]times{{0.1, 0.9}, {0.1, 0}, {0.1, 0}}, nil},
		"nothing known before it":       {chain, [3]times{{Unknown, Unknown}, {1, 0}, {0.1, 0}}, nil},
		"the busier of two readers":     {fork, [3]times{{0.1, 0.9}, {0.75, 0}, {1, 0}}, []catalog.FragmentID{3}},
		"two readers alike":             {fork, [3]times{{0.1, 0.9}, {0.98, 0}, {1, 0}}, []catalog.FragmentID{2, 3}},
	} {
		summaries := map[catalog.FragmentID]Summary{}
		for i, f := range c.fragments {
			summaries[catalog.FragmentID(i+1)] = Summary{MaxBlocked: f.blocked, Busiest: Actor{Busy: f.busy, Blocked: f.blocked}}
		}
		require.Equal(t, c.want, Bottlenecks(summaries, c.edges), name)
	}
}

func TestAJobIsSummedUpFromWhereRecordsEnterIt(t *testing.T) {
	bytes, messages := metadv1.LagUnit_LAG_UNIT_BYTES, metadv1.LagUnit_LAG_UNIT_MESSAGES
	j := &catalog.Job{
		Fragments: []*catalog.Fragment{{ID: 1, Source: &catalog.Source{}}, {ID: 2, Source: &catalog.Source{}}, {ID: 3}, {ID: 4}},
		Edges:     []catalog.Edge{{From: 1, To: 4}, {From: 2, To: 4}, {From: 9, To: 3}},
	}
	summaries := map[catalog.FragmentID]Summary{
		1: {RecordsOut: 10, Lag: 5, LagUnit: bytes, StateBytes: Unknown},
		2: {RecordsOut: 20, Lag: 7, LagUnit: bytes, StateBytes: Unknown},
		3: {RecordsIn: 400, StateBytes: Unknown, Busy: 0.5},
		4: {RecordsIn: 30, StateBytes: 64},
		9: {Busiest: Actor{Busy: 1}}, // another job's, whose own inputs are not known here
	}
	require.Equal(t, Job{Records: 430, Busy: 0.5, StateBytes: 64, Lag: 12, LagUnit: bytes, Bottlenecks: []catalog.FragmentID{}}, SumUp(j, j.Edges, summaries))

	summaries[2] = Summary{Lag: 7, LagUnit: messages}
	require.False(t, SumUp(j, j.Edges, summaries).Lag.Known())
}
