package coordinator

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/warming"
	"github.com/metad/metad/workerslot"
)

// A View is what readers see: all that is stored, and what the leader knows besides. It never changes.
type View struct {
	Catalog *catalog.Catalog

	// rewound says that the leader has found that Catalog is from the past, and is storing that.
	rewound      bool
	statuses     *btree.Map[catalog.JobID, flow.JobStatus]
	head         *catalog.Catalog
	prepared     workerslot.Counts
	waiting      map[workerslot.WorkerID]string
	warming      map[catalog.JobID]Warming
	disconnected map[workerslot.WorkerID]time.Time
	actorsWanted map[catalog.FragmentID]int
}

// Warming is how many bytes of the state that a change will move have reached their next workers.
type Warming = warming.Progress

// Status returns a job's status.
func (v *View) Status(id catalog.JobID) JobStatus {
	status, _ := v.statuses.Get(id)
	return exportStatus(status)
}

// Warming returns how far the copies of a job's state have come, and whether any are being made.
func (v *View) Warming(id catalog.JobID) (Warming, bool) {
	progress, under := v.warming[id]
	return progress, under
}

// Creating yields, in id order, the jobs that are being created and are not in the catalog yet.
func (v *View) Creating() iter.Seq[*catalog.Job] {
	return func(yield func(*catalog.Job) bool) {
		v.statuses.Scan(func(id catalog.JobID, s flow.JobStatus) bool {
			return s.Creating == nil || v.Catalog.Job(id) != nil || yield(s.Creating)
		})
	}
}

// Actors counts a worker's actors, those being prepared included.
func (v *View) Actors(id workerslot.WorkerID) int {
	return max(v.Catalog.Load(id).Actors, v.head.Load(id).Actors+v.prepared[id])
}

// Waiting says why a draining worker still has actors, if something stands in the way.
func (v *View) Waiting(id workerslot.WorkerID) string { return v.waiting[id] }

// Disconnected returns, in order, the workers of a job that have no stream, and are not lost yet.
// No checkpoint or restart of it begins without them.
func (v *View) Disconnected(j *catalog.Job) []workerslot.WorkerID {
	if len(v.disconnected) == 0 || j.State != catalog.Running {
		return nil
	}
	return slices.DeleteFunc(j.Hosts(), func(w workerslot.WorkerID) bool { return v.disconnected[w].IsZero() })
}

// Holdups returns all that a job waits for: its status's holdups, and then, with no Stage, any other
// worker that is Disconnected.
func (v *View) Holdups(j *catalog.Job) []Holdup {
	holdups, away := v.Status(j.ID).Holdups, v.Disconnected(j)
	overdue, holdups := len(holdups), slices.Grow(holdups, len(away))
	for _, w := range away {
		i, found := slices.BinarySearchFunc(holdups[:overdue], w, func(h Holdup, w workerslot.WorkerID) int { return cmp.Compare(h.Worker, w) })
		if found {
			holdups[i].Disconnected = true
		} else {
			holdups = append(holdups, Holdup{Worker: w, Disconnected: true, Since: v.disconnected[w]})
		}
	}
	return holdups
}

// nextView returns a view, or nil if the last one is still true.
func (c *Coordinator) nextView() *View {
	// Each of these only grows, so their sum changes whenever one does.
	version := c.journal.Version() + c.members.Version() + c.flows.Statuses().Version() + c.control.Version() + c.moves.Version()
	if version == c.published {
		return nil
	}
	c.published = version
	return &View{
		Catalog:      c.journal.Durable(),
		statuses:     c.flows.Statuses().Copy(),
		head:         c.journal.Head().Clone(),
		prepared:     c.journal.HeldRoom(),
		waiting:      c.drainReasons(),
		warming:      c.moves.Progress(),
		disconnected: c.members.Disconnected(),
		actorsWanted: c.control.ActorsWanted(),
	}
}
