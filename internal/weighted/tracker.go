package weighted

import (
	"math"
	"slices"
)

const (
	// window is about how many samples a mean covers, and noiseWindow a variance.
	window, noiseWindow = 60, 30
	// LeastSamples is how many samples it takes before the noise is known.
	LeastSamples = 6
	// recentWeight is the weight of a new sample in an item's recent level.
	recentWeight = 0.3
	// shiftAt is how many standard errors the recent level must be from the mean for the load to have shifted.
	shiftAt = 5
)

// A Tracker follows each item's share of the load, from noisy samples. Shares stay the same when all
// the input swells or fades, which is no reason to move anything. The zero value has no samples.
type Tracker struct {
	items   []trend
	samples int
}

// A trend is what is known of one item. A leader may keep millions, so it is small.
type trend struct {
	mean, variance, recent, last float32
	// count is how many samples the mean covers: those since the load last shifted, up to the window.
	count uint8
}

// Add takes one sample of every item's load, in any unit. It ignores one that has no load, or a figure
// that cannot be, and reports whether it took it. One with another number of items starts afresh.
func (t *Tracker) Add(loads []float32) bool {
	total, least := 0.0, math.Inf(1)
	for _, load := range loads {
		if total += float64(load); load > 0 {
			least = min(least, float64(load))
		}
	}
	if !(total > 0) || math.IsInf(total, 0) || slices.Min(loads) < 0 {
		return false
	}
	if len(t.items) != len(loads) {
		*t = Tracker{items: make([]trend, len(loads))}
	}
	// Where some items get nothing, the least that any gets is taken for one record.
	record := 0.0
	if slices.Contains(loads, 0) {
		record = least / total
	}
	for i, load := range loads {
		t.items[i].add(float64(load)/total, t.samples, record)
	}
	t.samples++
	return true
}

// add takes an item's next sample, after this many others.
func (t *trend) add(x float64, others int, record float64) {
	if others == 0 {
		*t = trend{mean: float32(x), recent: float32(x), last: float32(x), count: 1}
		return
	}
	mean, count := float64(t.mean), float64(t.count)
	// Counting alone makes noise, even if the last few samples happened to show none.
	variance := max(float64(t.variance), record*max(mean, record))
	recent := float64(t.recent) + recentWeight*(x-float64(t.recent))
	doubt := variance * (recentWeight/(2-recentWeight) + 1/count)
	if others >= LeastSamples && (recent-mean)*(recent-mean) > shiftAt*shiftAt*doubt {
		// The old samples say nothing of the new level, except how noisy it is for its size.
		if mean > 0 {
			variance = min(variance*(x/mean)*(x/mean), x*x)
		}
		*t = trend{mean: float32(x), variance: float32(max(variance, record*x)), recent: float32(x), last: float32(x), count: 1}
		return
	}
	// The noise is taken from the steps between samples, which a slow drift does not inflate.
	step := x - float64(t.last)
	t.variance += float32((step*step/2 - float64(t.variance)) / float64(min(others, noiseWindow)))
	t.count = min(t.count+1, window)
	t.mean += float32((x - mean) / float64(t.count))
	t.recent, t.last = float32(recent), float32(x)
}

// Estimates returns each item's mean share, and its standard error. Both are nil if there is no sample,
// and the errors are until there are LeastSamples.
func (t *Tracker) Estimates() (means, errs []float32) {
	if t.samples == 0 {
		return nil, nil
	}
	means = make([]float32, len(t.items))
	for i, it := range t.items {
		means[i] = it.mean
	}
	if t.samples < LeastSamples {
		return means, nil
	}
	errs = make([]float32, len(t.items))
	for i, it := range t.items {
		errs[i] = float32(math.Sqrt(float64(it.variance) / float64(it.count)))
	}
	return means, errs
}
