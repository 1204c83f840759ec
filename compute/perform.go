package compute

import (
	"runtime/debug"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute/protocol"
)

// perform makes one call to the engine.
func (w *worker) perform(c call, r *run) (result protocol.Result) {
	defer func() {
		if p := recover(); p != nil {
			w.log.Error("the engine panicked", "panic", p, "stack", string(debug.Stack()))
			result.Err = errors.Newf("panic: %v", p)
		}
		if result.Err == nil || c.ctx.Err() != nil {
			return
		}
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
	case protocol.Prepare:
		result.Err = w.prepare(c, r, task.Change)
	case protocol.Abort:
		r.job.Abort()
	case Barrier:
		result.Err = r.job.Barrier(c.ctx, task)
		if job, ok := r.job.(SourceJob); ok && result.Err == nil {
			result.Finished = job.Finished()
		}
	case Commit:
		result.Err = r.job.Commit(c.ctx, task)
	case Assign:
		result.Err = r.job.(SourceJob).Assign(c.ctx, task)
	case List:
		result.Listing, result.Err = r.job.(SourceJob).List(c.ctx, task)
	case protocol.Probe:
		if job, ok := r.job.(BusyJob); ok {
			result.Busy = job.Busy()
		}
	}
	return result
}

func (w *worker) prepare(c call, r *run, change *Change) error {
	if r.job == nil {
		job, err := w.engine.Open(r.ctx, &Host{Run: c.Run, worker: w})
		if err != nil {
			return err
		}
		r.job = job
	}
	if _, readsSplits := r.job.(SourceJob); !readsSplits {
		for _, fragments := range [][]Fragment{change.After.Fragments, change.Next} {
			for _, f := range fragments {
				if f.Source {
					return errors.Newf("fragment %s is a source, and this worker's engine reads no splits", f.Name)
				}
			}
		}
	}
	return r.job.Prepare(c.ctx, change)
}
