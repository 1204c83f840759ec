package flow

import (
	"slices"
	"time"

	"github.com/metad/metad/catalog"
)

// finishRetry is the pause before another try, if a worker refuses to halt a job that has ended.
const finishRetry = time.Second

// exhaustedJobs returns the jobs that will never have another record to process.
func (f *Dataflow) exhaustedJobs() (exhausted []catalog.JobID) {
	head := f.set.head
	for again := true; again; {
		again = false
		for _, j := range f.jobs {
			if !slices.Contains(exhausted, j.id) && inputsEnded(head, head.Job(j.id), exhausted) {
				exhausted, again = append(exhausted, j.id), true
			}
		}
	}
	return exhausted
}

// inputsEnded reports whether a job has inputs, be they sources or other jobs, and all have ended.
func inputsEnded(head *catalog.Catalog, j *catalog.Job, exhausted []catalog.JobID) bool {
	hasInput := false
	for _, f := range j.Fragments {
		if f.Source != nil && !f.Source.Exhausted() {
			return false
		}
		hasInput = hasInput || f.Source != nil
	}
	for _, e := range j.Edges {
		if j.Fragment(e.From) != nil {
			continue
		}
		if from := head.JobOf(e.From); from.State != catalog.Finished && !slices.Contains(exhausted, from.ID) {
			return false
		}
		hasInput = true
	}
	return hasInput
}

// finish is the sequel to the halt of exhausted jobs. Those that read them and have other inputs run on.
type finish struct {
	flow *Dataflow
	jobs []catalog.JobID
}

func (f *Dataflow) beginFinish(exhausted []catalog.JobID) {
	f.retryAt = f.set.clock.Now().Add(finishRetry)
	f.HaltJobs(exhausted, finish{f, exhausted})
}

func (fin finish) Proceed() {
	s := fin.flow.set
	var finished []*catalog.Job
	for _, id := range fin.jobs {
		j := WithState(s.head.Job(id), catalog.Finished)
		finished = append(finished, j)
		s.journal.Logf("job_finished", j.Name, "all its output is published")
	}
	s.head.Revise(finished...)
	fin.flow.retryAt = s.clock.Now()
	s.Regroup(fin.flow)
	s.RetryDown()
	s.notify(JobsFinished{})
}

// End has nothing to do: the jobs are still exhausted, so they will be halted again.
func (finish) End(error) {}
