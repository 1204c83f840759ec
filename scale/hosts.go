package scale

// A job's checkpoints and changes cost by the workers that it is on, and the loss of any one restarts it.
// So a worker that already hosts the job counts as a tenth less loaded, which keeps its groups together.
const (
	fullLoad = 10
	hostLoad = 9
	// Among this many workers or fewer, there is too little to gain for any unevenness.
	fewWorkers = 16
)

// A hostSet is the workers that host a job. A nil one stays empty.
type hostSet struct {
	has []bool // by the nodes' indexes
	// members is in the order of joining, so that a chooser can find those that are new to it.
	members []*node
}

// hostsOf returns the hosts of a group's job, as far as these groups show them. It returns nil if the
// group has so few candidates that it is not to prefer any.
func hostsOf(g *Group, among []*Group) *hostSet {
	if g.candidates().workers <= fewWorkers {
		return nil
	}
	s := &hostSet{has: make([]bool, len(g.draft.allNodes()))}
	for _, sibling := range among {
		if sibling.decider != g.decider {
			continue
		}
		for id := range sibling.counts {
			if n := g.draft.node(id); n.Schedulable() {
				s.add(n)
			}
		}
	}
	return s
}

func (s *hostSet) contains(n *node) bool { return s != nil && s.has[n.index] }

func (s *hostSet) size() int {
	if s == nil {
		return 0
	}
	return len(s.members)
}

// add reports whether the node is new to the set.
func (s *hostSet) add(n *node) bool {
	if s == nil || s.has[n.index] {
		return false
	}
	s.has[n.index], s.members = true, append(s.members, n)
	return true
}
