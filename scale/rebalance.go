package scale

import (
	"iter"
	"slices"

	"github.com/metad/metad/catalog"
)

// Rebalance evens out all unfinished jobs: each group is shared out again by the workers' weights,
// zones and loads, and adaptive ones follow the cluster. Custom groups stay unless includeCustom,
// and so does a group that finds no room. An actor moves only if that makes things better, so once
// the plan is applied, the next is empty. Like [Create], it keeps a job's groups on the same workers.
// Vnodes and splits are then evened out by count, except in jobs that are balanced by load.
func Rebalance(c Cluster, includeCustom bool) (Plan, error) {
	return RebalanceByCount(c, CountOptions{IncludeCustom: includeCustom})
}

// CountOptions says what a rebalance by count covers.
type CountOptions struct {
	// Jobs, unless empty, limits it to the groups with a member in one of these.
	Jobs          []catalog.JobID
	IncludeCustom bool
	// IncludeByLoad evens out the counts in jobs that are balanced by load too.
	IncludeByLoad bool
}

// RebalanceByCount is [Rebalance] with more options.
func RebalanceByCount(c Cluster, options CountOptions) (Plan, error) {
	d := NewDraft(c)
	d.evenCounts = options.IncludeByLoad
	var movable, adaptive []*Group
	for _, g := range d.groupsWith(options.Jobs) {
		if g.policy != catalog.Custom || options.IncludeCustom {
			movable = append(movable, g)
		}
		if g.Adaptive() {
			g.adapt()
			adaptive = append(adaptive, g)
		}
	}
	// Overloaded workers give first, or others would give what they must then take back.
	improve(movable, d.meanLoad())
	// Each round that changes anything adds an actor or lowers the sum of the chooser's ranks, so rounds end.
	for again := true; again; {
		again = grow(adaptive)
		again = improve(movable, 0) || again
	}
	capped, err := d.layOut()
	if err == nil {
		err = d.evenShares(movable)
	}
	if err != nil {
		return Plan{}, err
	}
	return d.collect(capped), nil
}

// meanLoad returns the actors for each unit of weight, if all were on schedulable workers.
func (d *Draft) meanLoad() float64 {
	actors, weight := 0, 0
	for _, n := range d.allNodes() {
		if n.Schedulable() {
			weight += n.weight
		}
		if !n.Cordoned || n.Draining() {
			actors += n.actors
		}
	}
	return ratio(actors, max(weight, 1))
}

// grow gives adaptive groups the free slots, a job at a time, and reports whether any grew.
func grow(groups []*Group) (grew bool) {
	var c chooser
	groups = slices.DeleteFunc(slices.Clone(groups), func(g *Group) bool {
		g.want = g.maxAdaptive()
		c.turnTo(g, anyLoad)
		return !g.belowTarget() || !c.hasFreeSlot()
	})
	for siblings := range byJob(groups) {
		grew = takeTurns(choosers(siblings, (*Group).belowTarget), (*Group).belowTarget) || grew
	}
	return grew
}

// byJob yields each run of groups that one job decides for.
func byJob(groups []*Group) iter.Seq[[]*Group] {
	return func(yield func([]*Group) bool) {
		for start, end := 0, 1; end <= len(groups); end++ {
			if end < len(groups) && groups[end].decider == groups[start].decider {
				continue
			}
			if !yield(groups[start:end]) {
				return
			}
			start = end
		}
	}
}
