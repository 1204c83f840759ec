package scale

import (
	"cmp"
	"strings"

	"github.com/metad/metad/catalog"
)

// A Resize is a [Sizer]'s decision for some groups of one dataflow.
type Resize struct {
	// Job is the dataflow's first.
	Job   catalog.JobID
	sizes []size
}

// A size is a number of actors for one group, and what the Sizer saw when it chose that.
type size struct {
	root     catalog.FragmentID
	from, to int
	// rate is the records that the group took each second, and speedup how many times that it should take.
	rate, speedup float64
	reason        string
}

// Reason says why, in figures.
func (r Resize) Reason() string {
	reasons := make([]string, len(r.sizes))
	for i, s := range r.sizes {
		reasons[i] = s.reason
	}
	return strings.Join(reasons, "; ")
}

// Plan gives the groups their sizes, as far as max_actors has room. It leaves alone a group whose size
// or policy has changed since the decision.
func (r Resize) Plan(c Cluster) (Plan, error) {
	d := NewDraft(c)
	var groups []*Group
	for _, s := range r.sizes {
		if j := c.Catalog.JobOf(s.root); j == nil || j.State != catalog.Running {
			continue
		}
		if g := d.group(s.root); g.policy == catalog.ByLoad && g.total == s.from && !g.leader.Single {
			g.respread(g.withinBounds(s.to))
			g.need, groups = min(g.want, s.from), append(groups, g)
		}
	}
	if err := Fill(groups); err != nil {
		return Plan{}, err
	}
	return d.Plan()
}

// withinBounds returns the nearest number of actors that the job's autoscale allows.
func (g *Group) withinBounds(actors int) int {
	bounds := g.decider.Autoscale.OrDefault()
	return max(bounds.Min, min(actors, cmp.Or(bounds.Max, actors)))
}
