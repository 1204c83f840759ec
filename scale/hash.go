package scale

import (
	"fmt"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/vnode"
)

const hashHint = "upgrade those workers to an engine that has the capability murmur2"

// lacksHash reports whether a worker would send the group's keys to the wrong vnodes.
func (g *Group) lacksHash(w *catalog.Worker) bool { return g.murmur2 != nil && !w.Murmur2 }

// hashObstacle names the workers that the group could use but for its hash. It is empty if there are none.
func (g *Group) hashObstacle() string {
	var names []string
	for _, n := range g.draft.allNodes() {
		if n.Schedulable() && g.excludedBy(n.Worker) == nil && g.lacksHash(n.Worker) {
			names = append(names, n.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("the hash murmur2 of job %s is unknown to %s", g.murmur2.Name, abridge(names))
}

// checkSenders refuses a job that another job's workers would have to send records to by a hash that they do not know.
// A fragment that needs the hash already is passed over: it is moved off such workers before it runs.
func checkSenders(c *catalog.Catalog, job *catalog.Job) error {
	if job.Hash != vnode.Murmur2 {
		return nil
	}
	for _, e := range job.Edges {
		if e.Type != catalog.Hash || job.Fragment(e.From) != nil {
			continue
		}
		from := c.JobOf(e.From)
		if from == nil || from.State == catalog.Finished || c.Murmur2Job(e.From) != nil {
			continue
		}
		var names []string
		for _, id := range from.Fragment(e.From).Layout.Counts().Workers() {
			if w := c.Worker(id); w != nil && !w.Murmur2 {
				names = append(names, w.Name)
			}
		}
		if len(names) > 0 {
			return catalog.Refuse(catalog.ErrForbidden, hashHint+", or move that fragment off them",
				"job %s has the hash murmur2, which is unknown to %s, where its input %s runs", job.Name, abridge(names), c.FragmentName(e.From))
		}
	}
	return nil
}
