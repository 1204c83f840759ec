package scale

import "github.com/metad/metad/catalog"

// A job's checkpoints and changes cost by the workers that it is on, and the loss of any one restarts it.
// So a worker that already hosts the job counts as a tenth less loaded, which keeps its groups together.
const (
	fullLoad    = 10
	companyLoad = 9
	// Among this many workers or fewer, there is too little to gain for any unevenness.
	fewWorkers = 16
)

// A company is the workers that host a job. A nil one stays empty.
type company struct {
	has []bool // by the nodes' indexes
	// members is in the order of joining, so that a chooser can catch up.
	members []*node
}

// companies holds one for each job, which its groups' choosers share.
type companies map[*catalog.Job]*company

// of returns the company that a group keeps with the others of its job, or nil if it is to keep none.
func (all companies) of(g *Group, among []*Group) *company {
	if g.reach().workers <= fewWorkers {
		return nil
	}
	if all[g.decider] == nil {
		all[g.decider] = newCompany(g, among)
	}
	return all[g.decider]
}

func newCompany(g *Group, among []*Group) *company {
	c := &company{has: make([]bool, len(g.draft.allNodes()))}
	for _, sibling := range among {
		if sibling.decider != g.decider {
			continue
		}
		for id := range sibling.counts {
			if n := g.draft.node(id); n.Schedulable() {
				c.admit(n)
			}
		}
	}
	return c
}

func (c *company) contains(n *node) bool { return c != nil && c.has[n.index] }

func (c *company) size() int {
	if c == nil {
		return 0
	}
	return len(c.members)
}

// admit reports whether the node has joined.
func (c *company) admit(n *node) bool {
	if c == nil || c.has[n.index] {
		return false
	}
	c.has[n.index], c.members = true, append(c.members, n)
	return true
}
