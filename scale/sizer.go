package scale

import (
	"slices"
	"time"

	"github.com/metad/metad/catalog"
)

// A Sizer decides how many actors the groups with the policy [catalog.ByLoad] should have. It grows a
// group at once, and shrinks it to the most that it has wanted for a while. It is pure, but remembers
// earlier loads. The zero value is ready for use.
type Sizer struct {
	// flows has each dataflow with such a group, or an adaptive one, by its first job.
	flows map[catalog.JobID]*flowHistory
}

// A flowHistory is what a Sizer remembers of one dataflow.
type flowHistory struct {
	// seen is the time of the newest report that has been used.
	seen time.Time
	// changed is when the last resize ended, and cost how long it took.
	changed time.Time
	cost    time.Duration
	// failures counts the resizes that have failed in a row.
	failures int
	lags     map[catalog.FragmentID]lagSample
	// groups is by their first roots.
	groups map[catalog.FragmentID]*groupHistory
}

// Observe takes the cluster's latest load. It returns a resize for each dataflow that needs one, and
// how many actors each fragment would have in a cluster of any size, where its load tells.
func (z *Sizer) Observe(c Cluster) (resizes []Resize, wanted map[catalog.FragmentID]int) {
	flows, draft := map[catalog.JobID]*flowHistory{}, NewDraft(c)
	wanted, visited := map[catalog.FragmentID]int{}, map[catalog.JobID]bool{}
	for j := range c.Catalog.Jobs() {
		if c.Load == nil || visited[j.ID] || j.State != catalog.Running || !hasElasticGroup(j) {
			continue
		}
		jobs := c.Catalog.Dataflow(j.ID)
		for _, id := range jobs {
			visited[id] = true
		}
		h := z.flows[jobs[0]]
		if h == nil {
			h = &flowHistory{}
		}
		flows[jobs[0]] = h
		if sizes := h.observe(draft, jobs); len(sizes) > 0 {
			resizes = append(resizes, Resize{Job: jobs[0], sizes: sizes})
		}
		for _, g := range h.groups {
			if h.fresh(c.Load) {
				for _, id := range g.members {
					wanted[id] = g.mostWanted()
				}
			}
		}
	}
	z.flows = flows
	return resizes, wanted
}

func elastic(p catalog.Policy) bool { return p == catalog.ByLoad || p == catalog.Adaptive }

func hasElasticGroup(j *catalog.Job) bool {
	return elastic(j.Policy) || slices.ContainsFunc(j.Fragments, func(f *catalog.Fragment) bool { return elastic(f.Policy) })
}

// Ended tells the Sizer when a resize ended and how long it took, and whether it was applied.
func (z *Sizer) Ended(r Resize, at time.Time, took time.Duration, applied bool) {
	h := z.flows[r.Job]
	if h == nil {
		return
	}
	if h.changed, h.cost = at, took; !applied {
		h.failures++
		return
	}
	h.failures = 0
	for _, s := range r.sizes {
		if g := h.groups[s.root]; g != nil {
			g.last = s
		}
	}
}

// fresh reports whether the history has no gap longer than a resize leaves in the reports.
func (h *flowHistory) fresh(load *Load) bool {
	last := h.seen
	if h.changed.After(last) {
		last = h.changed
	}
	return load.At.Sub(last) <= (FreshFor+1)*load.Interval
}

// observe returns the groups of a dataflow that should have another size now.
func (h *flowHistory) observe(d *Draft, jobs []catalog.JobID) (sizes []size) {
	load := d.cluster.Load
	if !h.fresh(load) {
		h.groups = nil // nobody knows what they wanted meanwhile
	}
	stages := stagesOf(d.cluster, jobs, h.changed)
	if stages == nil {
		h.lags = nil
		return nil
	}
	newest := slices.MaxFunc(stages, func(a, b *stage) int { return a.Newest.Compare(b.Newest) }).Newest
	if !newest.After(h.seen) {
		return nil
	}
	if h.seen = newest; !h.setPulls(stages) {
		return nil
	}

	groups, groupOf := h.elasticGroups(d, jobs, stages)
	most := func(limit func(*elasticGroup) int) func(*stage) int {
		return func(s *stage) int {
			if g := groupOf[s]; g != nil {
				return limit(g)
			}
			return len(s.Actors)
		}
	}
	inAnyCluster, inThisCluster := speedups(stages, most((*elasticGroup).useful)), speedups(stages, most((*elasticGroup).possible))
	for _, g := range groups {
		g.record(inAnyCluster, max(g.settings.DownAfter, min(shrinkPatience*h.cost, maxPause)))
		if s := g.decide(inAnyCluster, inThisCluster); s.to != s.from {
			sizes = append(sizes, s)
		}
	}
	if h.failures > 0 && load.At.Sub(h.changed) < backOff(h.failures, load.Interval) {
		return nil
	}
	return sizes
}

// setPulls works out what each source should read, and reports whether that could be told of all.
func (h *flowHistory) setPulls(stages []*stage) (known bool) {
	last := h.lags
	h.lags, known = map[catalog.FragmentID]lagSample{}, true
	for _, s := range stages {
		if len(s.inputs) == 0 {
			pull, ok := s.pullSince(last[s.fragment.ID])
			s.pull, known, h.lags[s.fragment.ID] = pull, known && ok, s.lagSample()
		}
	}
	return known
}

// elasticGroups returns the groups of a dataflow whose size is not fixed, and forgets the history of any other.
func (h *flowHistory) elasticGroups(d *Draft, jobs []catalog.JobID, stages []*stage) (groups []*elasticGroup, groupOf map[*stage]*elasticGroup) {
	byID := map[catalog.FragmentID]*stage{}
	for _, s := range stages {
		byID[s.fragment.ID] = s
	}
	histories, groupOf := map[catalog.FragmentID]*groupHistory{}, map[*stage]*elasticGroup{}
	for _, id := range jobs {
		for _, group := range d.catalog.Groups(d.catalog.Job(id)) {
			root := byID[group.Roots[0]]
			if !elastic(group.Policy) || root.fragment.Single || groupOf[root] != nil {
				continue
			}
			g := newElasticGroup(d, group, root, h.groups[root.fragment.ID])
			for _, member := range group.Members {
				g.stages, groupOf[byID[member]] = append(g.stages, byID[member]), g
			}
			groups, histories[root.fragment.ID] = append(groups, g), g.groupHistory
		}
	}
	h.groups = histories
	return groups, groupOf
}
