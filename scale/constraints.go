package scale

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/metad/metad/catalog"
)

// constraints are what a group's jobs ask of a worker: labels and capabilities.
type constraints struct {
	cluster *Cluster
	// placed are the jobs that have a placement.
	placed []*catalog.Job
	needs  []need
}

// A need is a capability, and a job for whose sake the workers must have it.
type need struct {
	*capability
	job *catalog.Job
}

func (d *Draft) constraintsOf(members []catalog.FragmentID) constraints {
	c := constraints{cluster: &d.cluster}
	for _, id := range members {
		if job := d.catalog.JobOf(id); len(job.Placement) > 0 && !slices.Contains(c.placed, job) {
			c.placed = append(c.placed, job)
		}
	}
	for _, capability := range capabilities {
		for _, id := range members {
			if job := capability.neededFor(d, id); job != nil {
				c.needs = append(c.needs, need{capability, job})
				break
			}
		}
	}
	return c
}

// key is equal for constraints that ask for the same.
func (c *constraints) key() (key string) {
	for _, n := range c.needs {
		key += n.name + " "
	}
	for _, job := range c.placed {
		key += fmt.Sprintf("%q", job.Placement)
	}
	return key
}

// excludedBy returns a job whose placement rules the worker out, or nil.
func (c *constraints) excludedBy(w *catalog.Worker) *catalog.Job {
	for _, job := range c.placed {
		if !w.Labels.Match(job.Placement) {
			return job
		}
	}
	return nil
}

// unmetBy returns a need for a capability that the worker lacks, or nil.
func (c *constraints) unmetBy(w *catalog.Worker) *need {
	for i, n := range c.needs {
		if !n.has(c.cluster, w) {
			return &c.needs[i]
		}
	}
	return nil
}

// lacking names the nodes that could be used but for a capability, and says what would help. Both are empty if there are none.
func (c *constraints) lacking(nodes []*node) (reason, hint string) {
	var reasons, hints []string
	for _, need := range c.needs {
		var names []string
		for _, n := range nodes {
			if n.Schedulable() && c.excludedBy(n.Worker) == nil && !need.has(c.cluster, n.Worker) {
				names = append(names, n.Name)
			}
		}
		if len(names) > 0 {
			reasons, hints = append(reasons, fmt.Sprintf(need.someLack, need.job.Name, abridge(names))), append(hints, need.hint())
		}
	}
	return strings.Join(reasons, ", and "), strings.Join(hints, ", and ")
}

func (c *constraints) placements() string {
	all := make([]string, len(c.placed))
	for i, job := range c.placed {
		all[i] = placement(job)
	}
	return strings.Join(all, " and ")
}

func placement(job *catalog.Job) string {
	var labels []string
	for _, key := range slices.Sorted(maps.Keys(job.Placement)) {
		labels = append(labels, key+"="+job.Placement[key])
	}
	return fmt.Sprintf("the placement %s of job %s", strings.Join(labels, ","), job.Name)
}
