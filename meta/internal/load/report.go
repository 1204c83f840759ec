package load

import (
	"slices"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

const (
	// shortestPeriod and largestValue keep every rate, and any sum of rates, within a Figure.
	shortestPeriod = 1e-4
	largestValue   = 1e18
	// clockSlack is how far an actor's times may add up to more than its period, as a share of the
	// period. A worker cannot read all its clocks at one instant.
	clockSlack = 0.1
)

// A Verdict says what became of one actor's report.
type Verdict int

// The verdicts.
const (
	Accepted Verdict = iota
	// Outdated is for an actor that the worker does not have, or that has other vnodes. A few are
	// normal around a change or a restart.
	Outdated
	// Invalid is for figures that cannot be true.
	Invalid
)

// A Period says who measured a report, for how long, and when it came.
type Period struct {
	Worker  workerslot.WorkerID
	Seconds float64
	End     time.Time
}

// Take replaces an actor's figures with those of its report. An Invalid report leaves them unknown.
// Source is the fragment's, if it has one: only the splits that it gives to the actor are kept, which
// bounds them. The figures of single vnodes are kept only if keepVNodes is set.
func (f *Fragment) Take(period Period, report *metadv1.ActorReport, source *catalog.Source, keepVNodes bool) Verdict {
	at, found := indexOf(f.Layout, workerslot.ActorID(report.GetActorId()))
	if !found || f.Layout.Actors()[at].Worker != period.Worker {
		return Outdated
	}
	placed := f.Layout.Actors()[at]
	loads, bytes := report.GetVnodeLoads(), report.GetVnodeStateBytes()
	if owned := placed.VNodes.Len(); (len(loads) > 0 && len(loads) != owned) || (len(bytes) > 0 && len(bytes) != owned) {
		return Outdated
	}
	f.forget(at)
	if !plausible(period.Seconds, report) {
		return Invalid
	}

	actor := measure(period, report)
	if keepVNodes {
		actor.hasVNodeLoads = spread(&f.vnodeLoads, f.Layout.VNodeCount(), placed.VNodes, loads, period.Seconds)
		actor.hasVNodeBytes = spread(&f.vnodeBytes, f.Layout.VNodeCount(), placed.VNodes, bytes, 1)
	}
	if source != nil {
		f.takeSplits(placed.ID, period, report, source)
		actor.Lag = lagOf(report)
	}
	f.Actors[at] = actor
	return Accepted
}

// plausible reports whether an actor could have done what its report says. NaN fails every test.
func plausible(seconds float64, r *metadv1.ActorReport) bool {
	inRange := func(value float64) bool { return value >= 0 && value <= largestValue }
	busy, blocked := r.GetBusySeconds(), r.GetBlockedSeconds()
	_, knownUnit := metadv1.LagUnit_name[int32(r.GetLagUnit())]
	return inRange(seconds) && seconds >= shortestPeriod && knownUnit &&
		inRange(busy) && inRange(blocked) && busy+blocked <= seconds*(1+clockSlack) &&
		r.GetRecordsIn() <= largestValue && r.GetRecordsOut() <= largestValue &&
		!slices.ContainsFunc(r.GetVnodeLoads(), func(load float32) bool { return !inRange(float64(load)) }) &&
		!slices.ContainsFunc(r.GetVnodeStateBytes(), func(bytes uint64) bool { return bytes > largestValue }) &&
		!slices.ContainsFunc(r.GetSplits(), func(s *metadv1.SplitReport) bool {
			return !inRange(float64(s.GetLoad())) || s.GetLag() > largestValue
		})
}

// measure turns the counts of a period into rates and shares.
func measure(period Period, r *metadv1.ActorReport) Actor {
	a := Actor{
		Busy:       min(divide(r.BusySeconds, period.Seconds), 1),
		Blocked:    min(divide(r.BlockedSeconds, period.Seconds), 1),
		RecordsIn:  divide(r.RecordsIn, period.Seconds),
		RecordsOut: divide(r.RecordsOut, period.Seconds),
		StateBytes: sum(r.GetVnodeStateBytes()),
		Lag:        Unknown,
		reported:   period.End.UnixNano(),
	}
	switch {
	case len(r.GetVnodeLoads()) > 0:
		a.Load = sum(r.GetVnodeLoads()) / Figure(period.Seconds)
	case len(r.GetSplits()) > 0:
		var load Series
		for _, split := range r.GetSplits() {
			load.Add(Figure(split.GetLoad()))
		}
		a.Load = load.Sum() / Figure(period.Seconds)
	default:
		a.Load = a.RecordsIn
	}
	return a
}

func (f *Fragment) takeSplits(actor workerslot.ActorID, period Period, r *metadv1.ActorReport, source *catalog.Source) {
	if r.GetLagUnit() != metadv1.LagUnit_LAG_UNIT_UNSPECIFIED {
		f.LagUnit = r.GetLagUnit()
	}
	var splits []Split
	seen := map[int]bool{}
	for _, split := range r.GetSplits() {
		if i, found := source.Find(catalog.SplitID(split.GetId())); found && source.Splits[i].Actor == actor && !seen[i] {
			seen[i] = true
			splits = append(splits, Split{
				ID: source.Splits[i].ID, Actor: actor,
				Load: Figure(float64(split.GetLoad()) / period.Seconds), Lag: divide(split.Lag, 1),
			})
		}
	}
	if len(splits) == 0 {
		return
	}
	if f.splits == nil {
		f.splits = map[workerslot.ActorID][]Split{}
	}
	f.splits[actor] = splits
}

// lagOf adds up the lag of an actor's splits. One that has no split is not behind.
func lagOf(r *metadv1.ActorReport) Figure {
	if r.GetLagUnit() == metadv1.LagUnit_LAG_UNIT_UNSPECIFIED {
		return Unknown
	}
	var lag Series
	lag.Add(0)
	for _, split := range r.GetSplits() {
		lag.Add(divide(split.Lag, 1))
	}
	return lag.Sum()
}

type number interface{ float32 | float64 | uint64 }

// spread stores the values of one actor's vnodes in a table of all vnodes, which it makes if need be.
// It reports whether there were any values.
func spread[N number](table *[]Figure, vnodeCount int, vnodes vnode.Bitmap, values []N, divisor float64) bool {
	if len(values) == 0 {
		return false
	}
	if *table == nil {
		*table = make([]Figure, vnodeCount)
	}
	i := 0
	for v := range vnodes.All() {
		(*table)[v] = divide(&values[i], divisor)
		i++
	}
	return true
}

func divide[N number](value *N, divisor float64) Figure {
	if value == nil {
		return Unknown
	}
	return Figure(float64(*value) / divisor)
}

func sum[N number](values []N) Figure {
	var s Series
	for _, value := range values {
		s.Add(Figure(value))
	}
	return s.Sum()
}
