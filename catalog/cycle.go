package catalog

import (
	"slices"
	"strings"
)

// cycle returns a cycle among the job's own fragments, as findCycle does.
func (j *Job) cycle() []FragmentID {
	starts := make([]FragmentID, len(j.Edges))
	outputs := map[FragmentID][]FragmentID{}
	for i, e := range j.Edges {
		starts[i] = e.From
		outputs[e.From] = append(outputs[e.From], e.To)
	}
	return findCycle(starts, func(id FragmentID) []FragmentID { return outputs[id] })
}

// upstreams returns the other job of each edge into j, dead edges too. The catalog need not have j.
func (c *Catalog) upstreams(j *Job) []JobID {
	var jobs []JobID
	for _, e := range j.Edges {
		if j.Fragment(e.From) == nil {
			jobs = append(jobs, c.JobOf(e.From).ID)
		}
	}
	return jobs
}

// findCycle returns a cycle that can be reached from starts, ending where it begins, or nil.
func findCycle[ID comparable](starts []ID, successors func(ID) []ID) []ID {
	var trail []ID
	onTrail := map[ID]bool{}  // false once everything beyond the node has been searched
	untried := [][]ID{starts} // for the start, then for each node of the trail
	for {
		depth := len(trail)
		if len(untried[depth]) == 0 {
			if depth == 0 {
				return nil
			}
			onTrail[trail[depth-1]] = false
			trail, untried = trail[:depth-1], untried[:depth]
			continue
		}
		id := untried[depth][0]
		untried[depth] = untried[depth][1:]
		if on, seen := onTrail[id]; on {
			return append(trail[slices.Index(trail, id):], id)
		} else if !seen {
			onTrail[id] = true
			trail, untried = append(trail, id), append(untried, successors(id))
		}
	}
}

// path prints "a -> b -> c", and leaves out the middle of a long one.
func path[ID comparable](ids []ID, name func(ID) string) string {
	const ends = 8
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = name(id)
	}
	if len(names) > 2*ends+1 {
		names = slices.Replace(names, ends, len(names)-ends, "...")
	}
	return strings.Join(names, " -> ")
}
