package compute

import (
	"context"
	"sync"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute/protocol"
)

// progressEvery is how often a copy's progress is sent at once. In between, it waits for another Report.
const progressEvery = 200 * time.Millisecond

// WarmEngine is an Engine that can fetch state ahead of a move, while the job runs on, so that the
// move's pause does not grow with the state. Its Jobs must be WarmJobs. Package state does the work of both.
type WarmEngine interface {
	Engine

	// Warm brings a copy of some vnodes up to a committed epoch. It may be called again with the same
	// Warm.ID and a later epoch, and should then fetch only what has changed. The Commit that brings
	// the vnodes must still load exactly its own epoch, and cannot count on the copy being there.
	//
	// All calls for one copy share a ctx, which ends after that Commit, or when the move is given up.
	// They run beside the job's calls, perhaps on a worker that does not have the job, and at most
	// four at a time. Call progress as bytes arrive: metad gives up a copy that makes none. An error
	// fails no job.
	Warm(ctx context.Context, warm Warm, progress func(done, total uint64)) error
}

// WarmJob is a Job of a WarmEngine. Its state is warmed only where it says that there is much.
type WarmJob interface {
	Job

	// StateBytes returns about how much saved state this worker has of each fragment, and may leave out
	// those with none. It follows each Barrier, and each Commit that has a Change.
	StateBytes() map[FragmentID]uint64
}

// These are defined, with their fields, in package protocol.
type (
	// Warm is some vnodes of a fragment, and an epoch to copy them as of.
	Warm = protocol.Warm
	// WarmID identifies one copy.
	WarmID = protocol.WarmID
)

// copies has the context of each copy that metad wants. The worker's lock guards it.
type copies map[WarmID]cancellable

func (c copies) begin(parent context.Context, id WarmID) {
	if _, begun := c[id]; !begun {
		c[id] = childOf(parent)
	}
}

func (c copies) end(id WarmID) {
	c[id].cancel()
	delete(c, id)
}

// warm makes one call of a WarmEngine, unless the copy has been ended since it was ordered.
func (w *worker) warm(c *call, task Warm) error {
	engine, ok := w.engine.(WarmEngine)
	if !ok {
		return errors.New("this worker's engine does not warm")
	}
	w.mu.Lock()
	wanted, ok := w.copies[task.ID]
	w.mu.Unlock()
	if !ok {
		return nil
	}
	c.ctx = wanted.ctx

	var mu sync.Mutex
	var sent time.Time
	return engine.Warm(c.ctx, task, func(done, total uint64) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(sent) >= progressEvery {
			sent = time.Now()
			w.update(func(m *protocol.Machine) { m.WarmProgress(task, done, total) })
			return
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.machine.WarmProgress(task, done, total)
	})
}

// stateBytes returns nil only for a job that does not tell the size of its state.
func stateBytes(job Job) map[FragmentID]uint64 {
	warmJob, ok := job.(WarmJob)
	if !ok {
		return nil
	}
	if sizes := warmJob.StateBytes(); sizes != nil {
		return sizes
	}
	return map[FragmentID]uint64{}
}
