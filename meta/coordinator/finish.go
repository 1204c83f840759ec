package coordinator

import (
	"slices"

	"github.com/metad/metad/catalog"
)

// spentJobs returns the jobs of a dataflow that will never have another record to process.
func (c *Coordinator) spentJobs(f *dataflow) (spent []catalog.JobID) {
	for again := true; again; {
		again = false
		for _, j := range f.jobs {
			if !slices.Contains(spent, j.id) && c.isSpent(c.head.Job(j.id), spent) {
				spent, again = append(spent, j.id), true
			}
		}
	}
	return spent
}

// isSpent reports whether a job has inputs, be they sources or other jobs, and all have ended.
func (c *Coordinator) isSpent(j *catalog.Job, spent []catalog.JobID) bool {
	fed := false
	for _, f := range j.Fragments {
		if f.Source != nil && !f.Source.Exhausted() {
			return false
		}
		fed = fed || f.Source != nil
	}
	for _, e := range j.Edges {
		if j.Fragment(e.From) != nil {
			continue
		}
		if from := c.head.JobOf(e.From); from.State != catalog.Finished && !slices.Contains(spent, from.ID) {
			return false
		}
		fed = true
	}
	return fed
}

// finish halts spent jobs. Those that read them and have other inputs run on.
func (c *Coordinator) finish(f *dataflow, spent []catalog.JobID) {
	f.retryAt = c.now.Add(lastPoll) // in case a worker refuses
	t := &task{}
	c.beginChange([]*dataflow{f}, &change{task: t, halt: &halt{jobs: spent, then: func() {
		var finished []*catalog.Job
		for _, id := range spent {
			j := withState(c.head.Job(id), catalog.Finished)
			finished = append(finished, j)
			c.logf("job_finished", j.Name, "all its output is published")
		}
		c.head.Revise(finished...)
		f.retryAt = c.now
		c.regroup(f)
		c.capacityChanged(joinQuiet)
	}}})
}
