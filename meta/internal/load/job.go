package load

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
)

// A Job is the figures of a job as a whole.
type Job struct {
	// Records is what enters the job each second, from its sources and from other jobs.
	Records Figure
	// Busy and Blocked are the highest of its fragments'.
	Busy, Blocked Figure
	// StateBytes is the sum over the fragments that report state.
	StateBytes Figure
	// Lag is the sum over the sources, if they all count it in LagUnit.
	Lag     Figure
	LagUnit metadv1.LagUnit
	// Bottlenecks are in id order. One may be in a job that reads this one.
	Bottlenecks []catalog.FragmentID
}

// SumUp returns the figures of a job. The edges are its live ones, and the summaries include its own
// fragments and both ends of each of those edges.
func SumUp(j *catalog.Job, edges []catalog.Edge, summaries map[catalog.FragmentID]Summary) Job {
	fedFromWithin, fed := map[catalog.FragmentID]bool{}, map[catalog.FragmentID]bool{}
	for _, e := range j.Edges {
		fed[e.To] = true
		fedFromWithin[e.To] = fedFromWithin[e.To] || j.Fragment(e.From) != nil
	}
	var job Job
	var records, busy, blocked, state, lag Series
	for _, f := range j.Fragments {
		s := summaries[f.ID]
		busy.Add(s.Busy)
		blocked.Add(s.Blocked)
		state.Add(s.StateBytes)
		if !fed[f.ID] {
			records.Add(s.RecordsOut)
		} else if !fedFromWithin[f.ID] {
			records.Add(s.RecordsIn)
		}
		if f.Source == nil {
			continue
		}
		if job.LagUnit != metadv1.LagUnit_LAG_UNIT_UNSPECIFIED && job.LagUnit != s.LagUnit {
			s.Lag = Unknown // bytes and messages do not add up
		}
		job.LagUnit = s.LagUnit
		lag.Add(s.Lag)
	}
	job.Records, job.Busy, job.Blocked = records.Sum(), busy.Max(), blocked.Max()
	job.StateBytes, job.Lag = state.SumOfKnown(), lag.Sum()

	// Another job's fragment that only feeds this job seems to have no input here, but it may have one.
	job.Bottlenecks = slices.DeleteFunc(Bottlenecks(summaries, edges), func(id catalog.FragmentID) bool {
		return j.Fragment(id) == nil && !slices.ContainsFunc(edges, func(e catalog.Edge) bool { return e.To == id })
	})
	return job
}

// A Worker gathers the figures of one worker's actors. The zero value has none.
type Worker struct {
	// Actors counts them, and Reporting those that have a report.
	Actors, Reporting           int
	Busy, RecordsIn, StateBytes Series
}

// Add counts one of the worker's actors.
func (w *Worker) Add(a Actor) {
	w.Actors++
	if a.Reporting() {
		w.Reporting++
	}
	w.Busy.Add(a.Busy)
	w.RecordsIn.Add(a.RecordsIn)
	w.StateBytes.Add(a.StateBytes)
}
