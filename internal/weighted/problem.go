package weighted

import (
	"math"
	"slices"
)

const (
	// Tolerance is how far above the bound the busiest actor may be left.
	Tolerance = 0.02
	// trigger is how far above the bound an actor must surely be before SolveIfSure acts. It is wider
	// than Tolerance, so that a layout which has just been solved is not on the edge of the next change.
	trigger = 0.04
	// sureness is the number of standard errors that counts as sure.
	sureness = 4
	// retries bounds the searches for a looser limit, when the tolerance cannot be met.
	retries = 6
)

// NoActor is the owner of an item whose actor is gone.
const NoActor = -1

// A Problem is some items, and the actors that have them. Items, actors and workers are numbered from 0.
// Its methods change nothing in it.
type Problem struct {
	// Loads and Owners are by item. Loads are finite, and not negative.
	Loads  []float64
	Owners []int
	// Bytes is the size of each item's state. If it is nil, all cost the same to move.
	Bytes []float64
	// Pinned, unless nil, marks the items that must stay on their worker.
	Pinned []bool
	// Workers gives each actor's worker.
	Workers []int
}

// Mean returns the load of the average actor.
func (p Problem) Mean() float64 { return sum(p.Loads) / float64(len(p.Workers)) }

// Bound returns the load below which no layout can bring the busiest actor.
func (p Problem) Bound() float64 { return max(p.Mean(), slices.Max(p.Loads)) }

// Peak returns the load of the busiest actor, if the items had these owners.
func (p Problem) Peak(owners []int) float64 { return slices.Max(p.actorLoads(owners)) }

func (p Problem) actorLoads(owners []int) []float64 {
	loads := make([]float64, len(p.Workers))
	for item, actor := range owners {
		loads[actor] += p.Loads[item]
	}
	return loads
}

// Solve returns each item's next owner. They are p.Owners itself if those are within the tolerance, or
// if it finds none that are clearly better. An actor that has an item keeps at least one.
func (p Problem) Solve() []int {
	low, high := p.Bound()*(1+Tolerance), p.Peak(p.Owners)
	if high <= low {
		return p.Owners
	}
	items := p.ranked()
	if owners := cheapest(p, items, low); owners != nil {
		return owners
	}
	// The items are too coarse for the bound. Halving finds about the lowest limit that the search can meet.
	best := p.Owners
	high /= 1 + Tolerance
	for tries := 0; tries < retries && high > low*(1+Tolerance/8); tries++ {
		limit := min((low+high)/2, low*(1+Tolerance*math.Pow(4, float64(tries))/4))
		if tries == retries-1 && &best[0] == &p.Owners[0] {
			limit = high
		}
		if owners := newSearch(p, items, limit, styles[0]).run(); owners != nil {
			best, high = owners, p.Peak(owners)
		} else {
			low = limit
		}
	}
	if &best[0] == &p.Owners[0] {
		return best
	}
	// From a layout that is nearly there, the tolerance is often within reach after all.
	p.Owners = best
	if owners := cheapest(p, p.ranked(), p.Bound()*(1+Tolerance)); owners != nil {
		return owners
	}
	return best
}

// SolveIfSure is Solve for loads that have these standard errors. It returns p.Owners unless some actor
// is surely well above the bound, and the solution is surely better.
func (p Problem) SolveIfSure(errs []float64) []int {
	peak := p.surePeak(errs)
	if !(peak > p.Bound()*(1+trigger)) {
		return p.Owners
	}
	if owners := p.Solve(); peak > p.Peak(owners)*(1+trigger-Tolerance) {
		return owners
	}
	return p.Owners
}

// surePeak returns a load that the busiest actor surely has, in comparison with the bound.
func (p Problem) surePeak(errs []float64) (peak float64) {
	variances := make([]float64, len(p.Workers))
	for item, actor := range p.Owners {
		variances[actor] += errs[item] * errs[item]
	}
	// An item that sets the bound raises its own actor and the bound alike. For every other actor,
	// its error is one more reason for doubt.
	if hottest := slices.Index(p.Loads, slices.Max(p.Loads)); p.Loads[hottest] > p.Mean() {
		shared := errs[hottest] * errs[hottest]
		variances[p.Owners[hottest]] -= 2 * shared
		for actor := range variances {
			variances[actor] += shared
		}
	}
	for actor, load := range p.actorLoads(p.Owners) {
		peak = max(peak, load-sureness*math.Sqrt(max(0, variances[actor])))
	}
	return peak
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}
