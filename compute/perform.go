package compute

import (
	"context"
	"runtime/debug"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute/protocol"
)

// call is an order, with a copy of what it needs from its run: the run may be stopped and cleared
// while the call is in progress.
type call struct {
	protocol.Order
	ctx     context.Context
	job     Job
	prepare *cancellable
}

// perform makes one call to the engine.
func (w *worker) perform(c *call) (result protocol.Result) {
	defer func() {
		if p := recover(); p != nil {
			w.log.Error("the engine panicked", "panic", p, "stack", string(debug.Stack()))
			result.Err = errors.Newf("panic: %v", p)
		}
		if result.Err == nil || c.ctx.Err() != nil || w.ctx.Err() != nil {
			return
		}
		w.storage.doubt()
		log := w.log
		if c.Run != nil {
			log = log.With("job", c.Run.Name, "run", c.Run.Number)
		}
		log.Warn("the engine failed", "error", result.Err.Error())
	}()
	if forget, ok := c.Task.(protocol.Forget); ok {
		return protocol.Result{Err: w.engine.Forget(c.ctx, forget.Cluster, forget.Fragment)}
	}
	if err := w.ctx.Err(); err != nil {
		return protocol.Result{Err: err}
	}
	switch task := c.Task.(type) {
	case Review:
		result = w.review(task)
	case Warm:
		result.Err = w.warm(c, task)
	case protocol.Prepare:
		result.Err = w.prepare(c, task.Change)
	case protocol.Abort:
		c.job.Abort()
	case Barrier:
		result.Err = c.job.Barrier(c.ctx, task)
		if job, ok := c.job.(SourceJob); ok && result.Err == nil {
			result.Finished = job.Finished()
		}
		if job, ok := c.job.(SavedBytesJob); ok && result.Err == nil {
			result.SavedBytes = new(job.SavedBytes())
		}
		if result.Err == nil {
			result.StateBytes = stateBytes(c.job)
		}
	case Commit:
		if task.Change != nil {
			w.links.follow(c.ctx, Host{Run: c.Run, worker: w}, task.Change.After)
		}
		if result.Err = c.job.Commit(c.ctx, task); result.Err == nil && task.Change != nil {
			result.StateBytes = stateBytes(c.job)
		}
	case Assign:
		result.Err = c.job.(SourceJob).Assign(c.ctx, task)
	case List:
		result.Listing, result.Err = c.job.(SourceJob).List(c.ctx, task)
	case protocol.Probe:
		if job, ok := c.job.(BusyJob); ok && !task.Commit {
			result.Busy = job.Busy()
		}
		if storage, ok := w.storage.storage.(RetryingStorage); ok {
			result.Obstacle = storage.Failing()
		}
	}
	return result
}

// prepare opens the job if this is its first call, and has it prepare the change. The links are
// checked last, so that a job that is wrong in itself is refused without a wait.
func (w *worker) prepare(c *call, change *Change) error {
	runCtx := c.ctx
	c.ctx = c.prepare.ctx
	if err := w.storage.check(c.ctx, c.Run, change); err != nil {
		return err
	}
	if c.job == nil {
		job, err := w.engine.Open(runCtx, &Host{Run: c.Run, worker: w})
		if err != nil {
			return err
		}
		c.job = job
	}
	if _, readsSplits := c.job.(SourceJob); !readsSplits {
		for _, fragments := range [][]Fragment{change.After.Fragments, change.Next} {
			for _, f := range fragments {
				if f.Source {
					return errors.Newf("fragment %s is a source, and this worker's engine reads no splits", f.Name)
				}
			}
		}
	}
	if err := c.job.Prepare(c.ctx, change); err != nil {
		return err
	}
	return w.links.check(c.ctx, Host{Run: c.Run, worker: w}, change.After)
}
