package scale

import "github.com/metad/metad/catalog"

// Two workers are far from even if one has over skewRatio times the other's actors for its weight, and at
// least skewActors more than it would have at the other's load.
const (
	skewRatio  = 1.5
	skewActors = 4
)

// A spread is the busiest of some workers, and the emptiest of some others.
type spread struct {
	// most and least are actors for each unit of weight. weight is the busiest one's.
	most, least float64
	weight      int
	hasLeast    bool
}

func (s *spread) busy(c *catalog.Catalog, w *catalog.Worker) {
	if load := ratio(c.Load(w.ID).Actors, weightOf(w)); load > s.most {
		s.most, s.weight = load, weightOf(w)
	}
}

func (s *spread) empty(c *catalog.Catalog, w *catalog.Worker) {
	if load := ratio(c.Load(w.ID).Actors, weightOf(w)); !s.hasLeast || load < s.least {
		s.least, s.hasLeast = load, true
	}
}

func (s *spread) skewed() bool {
	const rounding = 1e-9
	return s.hasLeast && s.most > skewRatio*s.least+rounding && (s.most-s.least)*float64(s.weight) >= skewActors-rounding
}

// Skewed reports whether the schedulable workers are far from even. If not, [EvenOut] has nothing to do.
func Skewed(c *catalog.Catalog) bool {
	var s spread
	for w := range c.Workers() {
		if w.Schedulable() {
			s.busy(c, w)
			s.empty(c, w)
		}
	}
	return s.skewed()
}

// EvenOut is a [Rebalance] of only the fixed groups of some jobs, but for those that are balanced by load.
// Its plan is empty unless the workers that
// would give and take are far from even, so a skew that placements or caps enforce moves nothing elsewhere.
func EvenOut(c Cluster, mayMove func(catalog.JobID) bool) (Plan, error) {
	d := NewDraft(c)
	var movable []*Group
	for job := range c.Catalog.Jobs() {
		for _, g := range d.Groups(job.ID) {
			if mayMove(job.ID) && !g.Adaptive() && g.policy != catalog.Custom && job.Balance != catalog.BalanceLoad {
				movable = append(movable, g)
			}
		}
	}
	improve(movable, d.meanLoad())
	for again := true; again; {
		again = improve(movable, 0)
	}
	var s spread
	for _, n := range d.allNodes() {
		if gain := n.actors - c.Catalog.Load(n.ID).Actors - c.Prepared[n.ID]; gain < 0 {
			s.busy(c.Catalog, n.Worker)
		} else if gain > 0 {
			s.empty(c.Catalog, n.Worker)
		}
	}
	if !s.skewed() {
		return Plan{Next: c.Next}, nil
	}
	return d.Plan()
}
