package skew

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/metad/metad/internal/weighted"
	"github.com/metad/metad/vnode"
)

// Cases are all the combinations of some workloads, some seeds, and 12 and 48 actors, at one vnode count.
type Cases struct {
	Workloads []Workload
	VNodes    int
	FirstSeed uint64
	Seeds     int
}

var actorCounts = []int{12, 48}

func (c Cases) each() iter.Seq2[Workload, *rand.Rand] {
	return func(yield func(Workload, *rand.Rand) bool) {
		for i, w := range c.Workloads {
			for seed := range uint64(c.Seeds) {
				if !yield(w, rand.New(rand.NewPCG(c.FirstSeed+seed, uint64(i)))) {
					return
				}
			}
		}
	}
}

// A Score sums up one balancer's runs. Peaks are the busiest actor's load over the bound.
type Score struct {
	Runs int
	// MeanPeak, Across and Changes are means over the runs. Across is the share of the vnodes that changed worker.
	MeanPeak, Across, Changes float64
	WorstPeak                 float64
	// Still counts the runs with no change, and Restless those with more than one.
	Still, Restless int
}

func (s *Score) add(peak, across float64, changes int) {
	s.Runs++
	s.MeanPeak += (peak - s.MeanPeak) / float64(s.Runs)
	s.Across += (across - s.Across) / float64(s.Runs)
	s.Changes += (float64(changes) - s.Changes) / float64(s.Runs)
	s.WorstPeak = max(s.WorstPeak, peak)
	if changes == 0 {
		s.Still++
	} else if changes > 1 {
		s.Restless++
	}
}

// Fixed balances loads that are known exactly, once, starting from equal counts.
func (c Cases) Fixed() (byCount, ours, greedy Score) {
	for w, random := range c.each() {
		loads, _ := w.Spread(c.VNodes, random)
		for _, actors := range actorCounts {
			p := ByCount(loads, actors)
			score := func(s *Score, owners []int) { s.add(p.Peak(owners)/p.Bound(), Across(p, owners), 1) }
			score(&byCount, p.Owners)
			score(&ours, p.Solve())
			score(&greedy, Greedy(p, p.Bound()*(1+weighted.Tolerance), 10*c.VNodes))
		}
	}
	return byCount, ours, greedy
}

// A run has a report every 10 seconds. The first half hour is not scored, and the hour after it is.
const (
	reportsPerMinute = 6
	warmUp, scored   = 30 * reportsPerMinute, 60 * reportsPerMinute
	recordsPerReport = 100_000
	noise            = 0.2
	// In a drift, this many of the hottest keys are replaced by others at each interval.
	driftInterval, driftKeys, hottestKeys = 5 * reportsPerMinute, 20, 100
)

// Noisy runs both balancers on reports with 20% of noise in each vnode, besides that of counting.
// The greedy one acts once a minute, on a moving average, and may move 9% of the vnodes each time.
func (c Cases) Noisy(drifting bool) (ours, greedy Score) {
	for w, random := range c.each() {
		loads, places := w.Spread(c.VNodes, random)
		var tracker weighted.Tracker
		average := slices.Clone(loads)
		var ourRuns, greedyRuns []*run
		for _, actors := range actorCounts {
			ourRuns, greedyRuns = append(ourRuns, &run{layout: ByCount(loads, actors)}), append(greedyRuns, &run{layout: ByCount(loads, actors)})
		}
		for now := range warmUp + scored {
			if drifting && now > 0 && now%driftInterval == 0 {
				w.drift(loads, places, random)
			}
			report := sample(loads, random)
			tracker.Add(report)
			means, errs := tracker.Estimates()
			for v, load := range report {
				average[v] += (float64(load)/recordsPerReport - average[v]) * (1 - math.Exp(-1.0/reportsPerMinute))
			}
			for _, r := range ourRuns {
				r.step(now, r.pace.Tick() && errs != nil, widen(means), func(p weighted.Problem) []int { return p.SolveIfSure(widen(errs)) })
			}
			for _, r := range greedyRuns {
				r.step(now, (now+1)%reportsPerMinute == 0, average, func(p weighted.Problem) []int { return Greedy(p, 0, c.VNodes*9/100) })
			}
		}
		for i := range actorCounts {
			ours.add(ourRuns[i].peaks/scored, ourRuns[i].across, ourRuns[i].changes)
			greedy.add(greedyRuns[i].peaks/scored, greedyRuns[i].across, greedyRuns[i].changes)
		}
	}
	return ours, greedy
}

// A run is one balancer's layout, with the true loads, and what it has scored so far.
type run struct {
	layout        weighted.Problem
	pace          weighted.Pace
	peaks, across float64
	changes       int
}

// step scores the layout against the true loads, and then, if it is due, lets the balancer act on what it has seen.
func (r *run) step(now int, due bool, seen []float64, balance func(weighted.Problem) []int) {
	if now >= warmUp {
		r.peaks += r.layout.Peak(r.layout.Owners) / r.layout.Bound()
	}
	if !due {
		return
	}
	p := r.layout
	p.Loads = seen
	owners := balance(p)
	if slices.Equal(owners, p.Owners) {
		return
	}
	if now >= warmUp {
		r.across, r.changes = r.across+Across(p, owners), r.changes+1
	}
	r.layout.Owners = owners
	r.pace.Changed()
}

func (w Workload) drift(loads []float64, places []vnode.ID, random *rand.Rand) {
	for _, key := range random.Perm(hottestKeys)[:driftKeys] {
		loads[places[key]] = max(0, loads[places[key]]-w.Shares[key])
		places[key] = vnode.ID(random.IntN(len(loads)))
		loads[places[key]] += w.Shares[key]
	}
}

// sample returns the records that each vnode gets in one report.
func sample(loads []float64, random *rand.Rand) []float32 {
	report := make([]float32, len(loads))
	for v, load := range loads {
		expected := load * recordsPerReport * math.Exp(noise*random.NormFloat64()-noise*noise/2)
		report[v] = float32(max(0, math.Round(expected+math.Sqrt(expected)*random.NormFloat64())))
	}
	return report
}

func widen(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, v := range values {
		wide[i] = float64(v)
	}
	return wide
}
