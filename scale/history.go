package scale

import (
	"slices"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/internal/weighted"
)

// maxTracked bounds the vnodes and splits that a history follows for jobs that are balanced by count, at
// about 30 bytes each. Beyond it, a rebalance by load goes by the latest report alone.
const maxTracked = 32 << 10

// A LoadHistory follows the load of vnodes and splits from one Load to the next, so that planners can
// tell skew from noise. The zero value is empty. It is not safe for concurrent use.
type LoadHistory struct {
	fragments map[catalog.FragmentID]*trends
}

type trends struct{ vnodes, splits trend }

// A trend follows the vnodes, or the splits, of one fragment.
type trend struct {
	tracker weighted.Tracker
	// sampled is when the newest report of the last sample came.
	sampled time.Time
	latest  estimate
}

// An estimate is the shares of a fragment's load that its vnodes or splits have. The zero value is unknown.
type estimate struct {
	// errs are the means' standard errors. They are nil until there are enough samples.
	means, errs []float32
	// bytes is the vnodes' state, and splits says which splits the means are for.
	bytes  []float32
	splits []catalog.SplitID
}

// Add takes the next load of the catalog's jobs, and completes it with the estimates that balancing
// needs. It must be called before any planner sees that load.
func (h *LoadHistory) Add(c *catalog.Catalog, load *Load) {
	kept, tracked := make(map[catalog.FragmentID]*trends, len(h.fragments)), 0
	for job := range c.Jobs() {
		for _, f := range job.Fragments {
			figures := load.last(f.ID)
			if figures == nil {
				continue
			}
			t := h.fragments[f.ID]
			if t == nil {
				t = &trends{}
			}
			t.add(f, figures, load.At.Add(-FreshFor*load.Interval))
			if figures.Oldest.IsZero() && t.vnodes.sampled.IsZero() && t.splits.sampled.IsZero() {
				delete(load.Fragments, f.ID) // it tells a planner nothing, and a cluster that does not report has only such
				continue
			}
			if tracked += len(t.vnodes.latest.means) + len(t.splits.latest.means); tracked <= maxTracked || job.Balance == catalog.BalanceLoad {
				kept[f.ID] = t
			}
		}
	}
	h.fragments = kept
}

// add samples a fragment. What a vnode or a split has to do does not depend on its actor, so an estimate
// outlasts a change of layout, until it is stale.
func (t *trends) add(f *catalog.Fragment, figures *FragmentLoad, staleAt time.Time) {
	for _, one := range []*trend{&t.vnodes, &t.splits} {
		if one.sampled.Before(staleAt) {
			*one = trend{}
		}
	}
	if len(figures.VNodes) == f.Layout.VNodeCount() && t.vnodes.sample(figures, figures.VNodes) && len(figures.VNodeBytes) == len(figures.VNodes) {
		t.vnodes.latest.bytes = figures.VNodeBytes
	}
	if ids, loads := splitLoads(f.Source, figures.Splits); ids != nil {
		if !slices.Equal(ids, t.splits.latest.splits) {
			t.splits = trend{}
		}
		if t.splits.sample(figures, loads) {
			t.splits.latest.splits = ids
		}
	}
	figures.vnodeShares, figures.splitShares = t.vnodes.latest, t.splits.latest
	if figures.vnodeShares.means != nil { // planners go by the estimate, and a large cluster has millions of these
		figures.VNodes, figures.VNodeBytes = nil, nil
	}
}

// sample adds the loads if every actor has reported since the last sample, and reports whether it did.
// A report that was counted twice would make the noise look smaller than it is.
func (t *trend) sample(figures *FragmentLoad, loads []float32) bool {
	if !figures.Oldest.After(t.sampled) || !t.tracker.Add(loads) {
		return false
	}
	t.sampled, t.latest = figures.Newest, estimate{}
	t.latest.means, t.latest.errs = t.tracker.Estimates()
	return true
}

// splitLoads returns a source's splits and their loads, or nil unless the reader of each has reported it.
func splitLoads(source *catalog.Source, reported []SplitLoad) (ids []catalog.SplitID, loads []float32) {
	if source == nil {
		return nil, nil
	}
	for _, s := range source.Splits {
		if s.Withdrawn {
			continue
		}
		at := slices.IndexFunc(reported, func(r SplitLoad) bool { return r.ID == s.ID && r.Actor == s.Actor })
		if at < 0 {
			return nil, nil
		}
		ids, loads, reported = append(ids, s.ID), append(loads, float32(reported[at].Load)), reported[at+1:]
	}
	return ids, loads
}
