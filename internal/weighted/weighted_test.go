package weighted_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/internal/weighted"
)

// draw returns a problem of any shape, in which every actor has an item.
func draw(r *rand.Rand) weighted.Problem {
	actors := 1 + r.IntN(12)
	p := weighted.Problem{Workers: make([]int, actors)}
	for a := range p.Workers {
		p.Workers[a] = r.IntN(1 + actors/2)
	}
	tail, sized, pinned := 3*r.Float64(), r.IntN(2) == 0, r.IntN(4) == 0
	for item := range actors + r.IntN(1+r.IntN(100)) {
		p.Loads = append(p.Loads, math.Floor(math.Exp(tail*r.NormFloat64())*3))
		if p.Owners = append(p.Owners, item); item >= actors {
			p.Owners[item] = r.IntN(1 + r.IntN(actors))
		}
		if sized {
			p.Bytes = append(p.Bytes, float64(r.IntN(1000)))
		}
		if pinned {
			p.Pinned = append(p.Pinned, r.IntN(3) == 0)
		}
	}
	return p
}

func actorsIn(owners []int) int { return len(slices.Compact(slices.Sorted(slices.Values(owners)))) }

func TestSolveOnlyEverHelps(t *testing.T) {
	for seed := range uint64(500) {
		p := draw(rand.New(rand.NewPCG(seed, 0)))
		before := slices.Clone(p.Owners)
		owners := p.Solve()
		require.Equal(t, before, p.Owners)
		require.Equal(t, owners, p.Solve(), "seed %d", seed)
		if !slices.Equal(owners, before) {
			require.Less(t, p.Peak(owners), p.Peak(before), "seed %d", seed)
		}
		if p.Pinned == nil {
			require.Equal(t, len(p.Workers), actorsIn(owners), "seed %d leaves an actor with nothing", seed)
		}
		for item, pinned := range p.Pinned {
			require.True(t, !pinned || p.Workers[owners[item]] == p.Workers[before[item]], "seed %d moves a pinned item", seed)
		}
	}
}

// lowestPeak tries every layout of the items from this one on.
func lowestPeak(p weighted.Problem, owners []int, from int) float64 {
	if from == len(owners) {
		return p.Peak(owners)
	}
	lowest := math.Inf(1)
	for a := range p.Workers {
		owners[from] = a
		lowest = min(lowest, lowestPeak(p, owners, from+1))
	}
	return lowest
}

func TestSolveComesCloseToTheBestLayoutOfCoarseItems(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 100 {
		p := weighted.Problem{Workers: []int{0, 0, 1}, Owners: []int{0, 1, 2, 0, 0, 0, 1}}
		for range p.Owners {
			p.Loads = append(p.Loads, 1+9*r.Float64())
		}
		require.LessOrEqual(t, p.Peak(p.Solve()), 1.1*lowestPeak(p, slices.Clone(p.Owners), 0), "%v", p.Loads)
	}
}

func TestMovesArePriced(t *testing.T) {
	loads := []float64{1, 1, 1, 1, 1, 1}
	within := weighted.Problem{Loads: loads, Owners: []int{0, 0, 0, 1, 2, 2}, Workers: []int{0, 0, 1}}
	require.Equal(t, []int{2, 2}, slices.DeleteFunc(within.Solve(), func(a int) bool { return a != 2 }))

	across := weighted.Problem{Loads: loads, Bytes: []float64{900, 10, 900, 900, 500, 500}, Owners: []int{0, 0, 0, 0, 1, 1}, Workers: []int{0, 1}}
	require.Equal(t, []int{0, 1, 0, 0, 1, 1}, across.Solve(), "the one with the least state goes")
}

func TestNoActorGathersAllTheState(t *testing.T) {
	// Cool items hold all the state. An idle actor would take hundreds of them to make up its load.
	var p weighted.Problem
	for a := range 16 {
		p.Workers = append(p.Workers, 0)
		p.Loads, p.Bytes, p.Owners = append(p.Loads, 100*float64(min(a, 1))), append(p.Bytes, 0), append(p.Owners, a)
		for range 40 {
			p.Loads, p.Bytes, p.Owners = append(p.Loads, 0.25), append(p.Bytes, 1), append(p.Owners, a)
		}
	}
	held := 0.0
	for item, a := range p.Solve() {
		if a == 0 {
			held += p.Bytes[item]
		}
	}
	require.LessOrEqual(t, held, 3*40.0+1)
}

func TestResizeMovesOnlyWhatItMust(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 1))
		p := draw(r)
		p.Pinned = nil
		homes, added := make([]int, len(p.Owners)), map[int]bool{}
		for a := range p.Workers {
			added[a] = r.IntN(3) == 0
		}
		for item, a := range p.Owners {
			if homes[item] = p.Workers[a]; added[a] {
				p.Owners[item] = []int{weighted.NoActor, a - 1}[r.IntN(2)]
			}
		}
		owners := p.Resize(homes)
		require.Equal(t, len(p.Workers), actorsIn(owners), "seed %d", seed)
		for item, was := range p.Owners {
			if was == weighted.NoActor || owners[item] == was || !slices.Contains(p.Owners, owners[item]) {
				continue
			}
			displaced := false
			for other, now := range owners {
				displaced = displaced || now == was && p.Owners[other] != was && p.Loads[other] >= p.Loads[item]
			}
			require.True(t, displaced, "seed %d moves item %d for no reason", seed, item)
		}
	}
}

func TestATrackerAveragesNoiseAndFollowsAShift(t *testing.T) {
	var tracker weighted.Tracker
	r := rand.New(rand.NewPCG(1, 2))
	add := func(times int, first float64) {
		for range times {
			loads, swell := make([]float32, 100), 1+9*r.Float64()
			for i := range loads {
				loads[i] = float32(swell * (1 + 0.1*r.NormFloat64()))
			}
			loads[0] *= float32(first)
			require.True(t, tracker.Add(loads))
		}
	}
	add(60, 1)
	means, errs := tracker.Estimates()
	require.InEpsilon(t, 0.01, means[0], 0.04)
	require.InEpsilon(t, 0.001/math.Sqrt(60), errs[0], 0.5)
	add(2, 11)
	means, _ = tracker.Estimates()
	require.InEpsilon(t, 0.1, means[0], 0.2)

	for _, bad := range [][]float32{{}, {0, 0}, {1, -0.5}, {1, float32(math.NaN())}, {1, float32(math.Inf(1))}} {
		require.False(t, tracker.Add(bad))
	}
}

func TestAFewRecordsAreNoReasonToMove(t *testing.T) {
	for _, records := range []int{3, 30, 300} {
		r := rand.New(rand.NewPCG(uint64(records), 3))
		p := weighted.Problem{Loads: make([]float64, 256), Workers: make([]int, 16)}
		for v := range p.Loads {
			p.Owners = append(p.Owners, v/16)
		}
		var tracker weighted.Tracker
		for range 200 {
			counts := make([]float32, len(p.Loads))
			for range records {
				counts[r.IntN(len(counts))]++
			}
			tracker.Add(counts)
			means, errs := tracker.Estimates()
			if errs == nil {
				continue
			}
			wide := make([]float64, len(errs))
			for v := range errs {
				p.Loads[v], wide[v] = float64(means[v]), float64(errs[v])
			}
			require.True(t, slices.Equal(p.Owners, p.SolveIfSure(wide)), "with %d records", records)
		}
	}
}

func TestAPaceBoundsTheChanges(t *testing.T) {
	var pace weighted.Pace
	var changes []int
	for sample := range 60 {
		if pace.Tick() {
			pace.Changed()
			changes = append(changes, sample)
		}
	}
	require.Equal(t, []int{0, 3, 6, 9, 15, 30, 45}, changes)
}
