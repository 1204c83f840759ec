package catalog

import (
	"cmp"
	"slices"
)

// Readers returns the other jobs that have an edge from j, finished ones too, in id order.
func (c *Catalog) Readers(j *Job) []JobID {
	var all []JobID
	for _, f := range j.Fragments {
		readers, _ := c.readers.Get(f.ID)
		all = append(all, readers...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// LiveEdges returns the edges that start or end in j. An edge between two jobs is dead once either
// has finished: it carries nothing, and joins neither their groups nor their dataflows.
func (c *Catalog) LiveEdges(j *Job) []Edge {
	var edges []Edge
	for _, e := range j.Edges {
		if from := c.JobOf(e.From); from.ID == j.ID || (from.State != Finished && j.State != Finished) {
			edges = append(edges, e)
		}
	}
	for _, id := range c.Readers(j) {
		if reader := c.Job(id); reader.State != Finished && j.State != Finished {
			for _, e := range reader.Edges {
				if j.Fragment(e.From) != nil {
					edges = append(edges, e)
				}
			}
		}
	}
	return edges
}

// Dataflow returns the jobs that live edges join to this one, itself included, in id order.
func (c *Catalog) Dataflow(id JobID) []JobID {
	return reachable(id, func(id JobID) (neighbours []JobID) {
		for _, e := range c.LiveEdges(c.Job(id)) {
			neighbours = append(neighbours, c.JobOf(e.From).ID, c.JobOf(e.To).ID)
		}
		return neighbours
	})
}

// A Group is fragments joined by live no_shuffle edges. Their actors pair up one to one.
type Group struct {
	// Members are in id order.
	Members []FragmentID
	// Roots are the members with no no_shuffle input, in id order. The first one's job decides the policy.
	Roots []FragmentID
	// Policy is that of the first member in the deciding job that has one, or else that job's.
	Policy Policy
}

// Group returns the group of a fragment that the catalog has.
func (c *Catalog) Group(id FragmentID) Group { return (&grouper{catalog: c}).group(id) }

// Groups returns the groups with a member in j, in the order of its fragments.
func (c *Catalog) Groups(j *Job) []Group {
	var groups []Group
	g := grouper{catalog: c}
	grouped := map[FragmentID]bool{}
	for _, f := range j.Fragments {
		if !grouped[f.ID] {
			group := g.group(f.ID)
			groups = append(groups, group)
			for _, id := range group.Members {
				grouped[id] = true
			}
		}
	}
	return groups
}

// A grouper reads each job's edges once, however many groups it finds.
type grouper struct {
	catalog  *Catalog
	read     set[JobID]
	partners map[FragmentID][]FragmentID
	followed set[FragmentID]
}

func (g *grouper) group(id FragmentID) Group {
	group := Group{Members: reachable(id, g.partnersOf)}
	for _, id := range group.Members {
		if _, ok := g.followed[id]; !ok {
			group.Roots = append(group.Roots, id)
		}
	}
	decider := g.catalog.JobOf(group.Roots[0])
	for _, id := range group.Members {
		if f := decider.Fragment(id); f != nil {
			group.Policy = cmp.Or(group.Policy, f.Policy)
		}
	}
	group.Policy = cmp.Or(group.Policy, decider.Policy)
	return group
}

func (g *grouper) partnersOf(id FragmentID) []FragmentID {
	job := g.catalog.JobOf(id)
	if _, ok := g.read[job.ID]; !ok {
		g.read.add(job.ID)
		if g.partners == nil {
			g.partners = map[FragmentID][]FragmentID{}
		}
		for _, e := range g.catalog.LiveEdges(job) {
			if e.Type == NoShuffle {
				g.partners[e.From] = append(g.partners[e.From], e.To)
				g.partners[e.To] = append(g.partners[e.To], e.From)
				g.followed.add(e.To)
			}
		}
	}
	return g.partners[id]
}

// reachable returns start and all that neighbours leads to from it, sorted.
func reachable[ID cmp.Ordered](start ID, neighbours func(ID) []ID) []ID {
	found, seen := []ID{start}, map[ID]bool{start: true}
	for i := 0; i < len(found); i++ {
		for _, id := range neighbours(found[i]) {
			if !seen[id] {
				seen[id] = true
				found = append(found, id)
			}
		}
	}
	slices.Sort(found)
	return found
}
