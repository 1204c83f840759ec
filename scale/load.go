package scale

import (
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// FreshFor is how many of a Load's intervals a measurement counts for.
const FreshFor = 3

// A Load is what the workers had measured at one time. It never changes once a planner may see it.
//
// A figure that is missing, stale or impossible is NaN, so every comparison with it is false. A nil
// Load knows nothing.
type Load struct {
	At time.Time
	// Interval is how often workers report.
	Interval time.Duration
	// Fragments has those of running jobs, unless nothing is known of them. Read it with [Load.Of].
	Fragments map[catalog.FragmentID]*FragmentLoad
}

// A FragmentLoad is the latest reports of one fragment's actors.
type FragmentLoad struct {
	// Layout is the one that the figures are for.
	Layout *workerslot.Layout
	// Oldest and Newest are when the first and the last of the reports came. Both are zero unless
	// every actor has one. Two Loads may hold the same reports.
	Oldest, Newest time.Time
	// Actors has an entry for each of Layout.Actors, in that order. It may be nil if Oldest is zero.
	Actors []ActorLoad
	// RecordsIn and RecordsOut, for each second, and Lag are sums over all the actors.
	RecordsIn, RecordsOut, Lag float64
	// LagInBytes says that lag counts bytes, and not records.
	LagInBytes bool
	// VNodes is each vnode's load for each second, and VNodeBytes the size of its state. Each is nil
	// unless every actor reports it. A [LoadHistory] replaces both by its estimates.
	VNodes, VNodeBytes []float32
	// Splits are those that were reported, in id order.
	Splits []SplitLoad

	// A LoadHistory fills these in.
	vnodeShares, splitShares estimate
}

// An ActorLoad is the figures of one actor.
type ActorLoad struct {
	// Busy and Blocked are shares of its time, from 0 to 1.
	Busy, Blocked float32
}

// A SplitLoad is the figures of one split. Load is for each second.
type SplitLoad struct {
	ID        catalog.SplitID
	Actor     workerslot.ActorID
	Load, Lag float64
}

// Of returns a fragment's figures, or nil unless each of its present actors has reported.
func (l *Load) Of(f *catalog.Fragment) *FragmentLoad {
	if figures := l.last(f.ID); figures != nil && figures.Layout == f.Layout && !figures.Oldest.IsZero() {
		return figures
	}
	return nil
}

// last returns what there is of a fragment, whatever its layout was.
func (l *Load) last(id catalog.FragmentID) *FragmentLoad {
	if l == nil {
		return nil
	}
	return l.Fragments[id]
}

// FreshAt reports whether the load still counts at this time.
func (l *Load) FreshAt(now time.Time) bool { return l != nil && now.Sub(l.At) < FreshFor*l.Interval }
