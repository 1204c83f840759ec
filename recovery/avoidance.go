package recovery

import (
	"slices"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/internal/retry"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// A worker is first avoided for the shortest time, and twice as long each time after, up to the longest.
const (
	ShortestAvoidance = time.Minute
	LongestAvoidance  = 30 * time.Minute
)

// maxWitnesses bounds the dataflows that an avoidance lists.
const maxWitnesses = 8

// A Finding is why a worker should be avoided.
type Finding struct {
	// Job stands for the dataflow that the worker has failed. With 0, it has failed them all.
	Job    catalog.JobID
	Reason string
	// Unsteady says that the worker keeps stopping or losing touch.
	Unsteady bool
}

// Avoid returns a worker's avoidance after a finding. The first dataflow that it fails keeps off it, and
// all do once a second agrees. The result is nil if over half of the workers would then be avoided.
func Avoid(c *catalog.Catalog, w *catalog.Worker, f Finding, now time.Time) *catalog.Avoidance {
	var a catalog.Avoidance
	if w.Avoidance != nil {
		a = *w.Avoidance
	}
	if !w.Avoided() {
		if live, avoided := census(c); 2*(avoided+1) > live {
			return nil
		}
		a.Strikes, a.Expired, a.Unsteady = a.Strikes+1, false, false
	}
	if !w.Avoided() || f.Job == 0 {
		a.Reason, a.Until = f.Reason, now.Add(retry.Pause(a.Strikes, ShortestAvoidance, LongestAvoidance)).UTC()
	}
	a.Jobs = slices.DeleteFunc(slices.Clone(a.Jobs), func(id catalog.JobID) bool { return c.Job(id) == nil })
	if f.Job != 0 && len(a.Jobs) < maxWitnesses && !lists(c, a.Jobs, []catalog.JobID{f.Job}) {
		a.Jobs = append(a.Jobs, f.Job)
	}
	a.All, a.Unsteady = a.All || f.Job == 0 || len(a.Jobs) > 1, a.Unsteady || f.Unsteady
	return &a
}

// census counts the workers that are not lost, and those of them that are avoided.
func census(c *catalog.Catalog) (live, avoided int) {
	for w := range c.Workers() {
		if !w.Lost {
			live, avoided = live+1, avoided+oneIf(w.Avoided())
		}
	}
	return live, avoided
}

// Covers reports whether an avoidance, expired or not, is for the dataflow of any of these jobs.
func Covers(c *catalog.Catalog, a *catalog.Avoidance, jobs []catalog.JobID) bool {
	return a != nil && (a.All || lists(c, a.Jobs, jobs))
}

// lists reports whether one of the listed jobs shares a dataflow with one of the others.
func lists(c *catalog.Catalog, listed, others []catalog.JobID) bool {
	return slices.ContainsFunc(listed, func(id catalog.JobID) bool {
		return c.Job(id) != nil && slices.ContainsFunc(c.Dataflow(id), func(j catalog.JobID) bool { return slices.Contains(others, j) })
	})
}

// Cordoned returns the cluster as it would be with these workers cordoned, so that a plan gives them no actors.
func Cordoned(c scale.Cluster, workers []workerslot.WorkerID) scale.Cluster {
	// A draining one keeps its record. It may have to take actors, and a plan is stale if the record of their taker differs.
	open := slices.DeleteFunc(slices.Clone(workers), func(id workerslot.WorkerID) bool {
		w := c.Catalog.Worker(id)
		return w == nil || w.Draining()
	})
	return supposing(c, open, func(w *catalog.Worker) { w.Cordoned = true })
}

func supposing(c scale.Cluster, workers []workerslot.WorkerID, edit func(*catalog.Worker)) scale.Cluster {
	if len(workers) > 0 {
		c.Catalog = c.Catalog.Clone()
	}
	for _, id := range workers {
		if w := c.Catalog.Worker(id); w != nil {
			supposed := *w
			edit(&supposed)
			c.Catalog.PutWorker(&supposed)
		}
	}
	return c
}

// Losses counts the times in a row that a worker was lost, each soon after the last. The zero value has none.
type Losses struct {
	Count int
	last  time.Time
}

// lossMemory is how soon a loss must follow the last, to count with it.
const lossMemory = 5 * time.Minute

// Add counts one more loss.
func (l Losses) Add(now time.Time) Losses {
	if l.Stale(now) {
		l.Count = 0
	}
	return Losses{l.Count + 1, now}
}

// Stale reports whether the losses are too old to count.
func (l Losses) Stale(now time.Time) bool { return now.Sub(l.last) > lossMemory }

// Flapping reports whether a worker that has come back is likely to be lost again. A new process gets one
// more chance than the same one does, since somebody may have been mending it.
func (l Losses) Flapping(newProcess bool) bool { return l.Count >= 2+oneIf(newProcess) }
