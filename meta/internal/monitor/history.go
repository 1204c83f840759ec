package monitor

import (
	"slices"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/meta/internal/load"
)

const (
	// historyLength is how many points, and how many checkpoints, are kept of each job.
	historyLength = 60
	// checkpointBacklog bounds the calls of Checkpointed that wait for Run.
	checkpointBacklog = 4096
)

// A Point is a job's load at one moment, as in load.Job.
type Point struct {
	Time         time.Time
	Records, Lag load.Figure
}

// Checkpointed notes checkpoints, and keeps the slice. It never waits: if Run is far behind, the
// history goes without them.
func (m *Monitor) Checkpointed(checkpoints []coordinator.JobEpoch) {
	if len(checkpoints) == 0 {
		return
	}
	select {
	case m.checkpoints <- checkpoints:
	default:
	}
}

// Checkpoints returns a job's latest checkpoints, oldest first.
func (m *Monitor) Checkpoints(id catalog.JobID) []coordinator.JobEpoch {
	r := m.record(id)
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.checkpoints)
}

// Points returns a job's load at each of the latest intervals, oldest first.
func (m *Monitor) Points(id catalog.JobID) []Point {
	r := m.record(id)
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.points)
}

func (m *Monitor) addCheckpoints(checkpoints []coordinator.JobEpoch) {
	for _, checkpoint := range checkpoints {
		r := m.record(checkpoint.Job)
		r.mu.Lock()
		r.checkpoints = appendLatest(r.checkpoints, checkpoint)
		r.mu.Unlock()
	}
}

// addPoints extends the history of each job that has been reported on.
func (m *Monitor) addPoints(now time.Time) {
	c := m.latest()
	if c == nil {
		return
	}
	reading := m.Read(c, now)
	for j := range c.Jobs() {
		r := m.record(j.ID)
		r.mu.Lock()
		r.follow(j, &m.vnodeRoom)
		// A running job that has just restarted gets points that are unknown, so that the gap shows.
		reportedOn := j.State == catalog.Running && len(r.fragments)+len(r.points) > 0
		r.mu.Unlock()
		if !reportedOn {
			continue
		}
		figures := reading.Job(j)
		r.mu.Lock()
		r.points = appendLatest(r.points, Point{Time: now, Records: figures.Records, Lag: figures.Lag})
		r.mu.Unlock()
	}
}

// appendLatest takes all of a history's room at once, so that the heap does not creep up as it fills.
func appendLatest[T any](history []T, entry T) []T {
	if history == nil {
		history = make([]T, 0, historyLength)
	}
	if len(history) == historyLength {
		history = slices.Delete(history, 0, 1)
	}
	return append(history, entry)
}
