package engine

import (
	"cmp"
	"context"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/exchange"
	"github.com/metad/metad/compute/engine/internal/operator"
	"github.com/metad/metad/compute/engine/internal/state"
	"github.com/metad/metad/workerslot"
)

// job is one run on this worker: a compute.SourceJob and a compute.BusyJob.
type job struct {
	ctx    context.Context
	engine *engine
	host   *compute.Host
	at     exchange.Endpoint

	// fragments has all the job's, hosted or not. The first Prepare makes them.
	fragments []*fragment
	// calling keeps close from running under a call.
	calling sync.Mutex
	actors  sync.WaitGroup
}

func newJob(ctx context.Context, e *engine, host *compute.Host) *job {
	return &job{ctx: ctx, engine: e, host: host, at: exchange.Endpoint{
		Cluster: host.Cluster, Worker: host.Worker, Job: host.Name, Address: host.Address,
		Patience: max(30*time.Second, 6*host.Silence),
		Fail:     func(err error) { host.Fail(0, err) },
	}}
}

func (j *job) store(id compute.FragmentID) state.Store {
	return state.Store{Shared: j.engine.store, Run: j.ctx, Cluster: j.host.Cluster, Fragment: id, Worker: j.host.Worker}
}

func (j *job) newOperator(f compute.Fragment) (operator.Operator, error) {
	env := j.engine.env()
	env.Host, env.State, env.Hungry = j.host, j.store(f.ID), j.host.Hungry
	return operator.New(env, f)
}

func (j *job) fragment(id compute.FragmentID) *fragment {
	if i := slices.IndexFunc(j.fragments, func(f *fragment) bool { return f.id == id }); i >= 0 {
		return j.fragments[i]
	}
	return nil
}

// call does work, unless the run has ended.
func (j *job) call(work func() error) error {
	j.calling.Lock()
	defer j.calling.Unlock()
	if err := j.ctx.Err(); err != nil {
		return err
	}
	return work()
}

// Prepare checks the operators; package compute then pings the new peers. An actor is only a goroutine,
// and is made at the barrier.
func (j *job) Prepare(ctx context.Context, change *compute.Change) error {
	return j.call(func() error {
		if change.Before == nil {
			for _, definition := range change.After.Fragments {
				op, err := j.newOperator(definition)
				if err != nil {
					return err
				}
				j.fragments = append(j.fragments, newFragment(j, definition, op))
			}
		}
		operators := map[compute.FragmentID]operator.Operator{}
		for _, f := range j.fragments {
			operators[f.id] = f.op
		}
		for _, next := range change.Next {
			op, err := j.newOperator(next)
			if err != nil {
				return err
			}
			if before := change.Before.Fragment(next.ID); before.ID != 0 {
				if err := operator.CheckSuccessor(before, next, operators[next.ID], op); err != nil {
					return err
				}
			}
		}
		if err := operator.CheckInputs(change.After, operators); err != nil {
			return err
		}
		j.engine.node.Redial()
		return j.checkJoinable(ctx, change)
	})
}

// Abort has nothing to discard.
func (*job) Abort() {}

func (j *job) Barrier(ctx context.Context, b compute.Barrier) error {
	return j.eachHosted(ctx, b.Change, func(ctx context.Context, f *fragment) error { return f.barrier(ctx, b) })
}

func (j *job) Commit(ctx context.Context, c compute.Commit) error {
	return j.eachHosted(ctx, c.Change, func(_ context.Context, f *fragment) error { return f.commit(c) })
}

// eachHosted works on all the fragments at once that have actors here, before or after a change.
func (j *job) eachHosted(ctx context.Context, change *compute.Change, work func(context.Context, *fragment) error) error {
	return j.call(func() error {
		group, ctx := errgroup.WithContext(ctx)
		for _, f := range j.fragments {
			if len(f.actors) > 0 || change != nil && len(change.Before.Fragment(f.id).Actors)+len(change.After.Fragment(f.id).Actors) > 0 {
				group.Go(func() error {
					return errors.Wrapf(j.guard(func() error { return work(ctx, f) }), "fragment %s", f.name)
				})
			}
		}
		return group.Wait()
	})
}

func (j *job) List(ctx context.Context, list compute.List) (compute.Listing, error) {
	return j.fragment(list.Fragment).op.(*operator.Reading).List(ctx, list.Cursor, list.Limit)
}

func (j *job) Assign(_ context.Context, assign compute.Assign) error {
	return j.call(func() error {
		f := j.fragment(assign.Fragment)
		defer f.wake()
		return errors.Wrapf(f.op.(*operator.Reading).Assign(assign), "fragment %s", f.name)
	})
}

func (j *job) Finished() []compute.SplitIDs {
	var finished []compute.SplitIDs
	for _, f := range j.fragments {
		if source, ok := f.op.(*operator.Reading); ok {
			finished = append(finished, compute.SplitIDs{Fragment: f.id, IDs: source.Finished()})
		}
	}
	return finished
}

func (j *job) Busy() []workerslot.ActorID {
	var busy []workerslot.ActorID
	for _, f := range j.fragments {
		busy = append(busy, f.busy()...)
	}
	return busy
}

// close follows the end of the run's context, which stops its actors and links.
func (j *job) close() {
	j.calling.Lock()
	defer j.calling.Unlock()
	for _, f := range j.fragments {
		f.inlet.Close()
	}
	j.actors.Wait()
	for _, f := range j.fragments {
		_ = j.guard(func() error { // There is no job left to fail.
			f.op.Close()
			return nil
		})
	}
}

// guard makes a panic in one of the engine's goroutines the error of its job.
func (j *job) guard(work func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = errors.Newf("panic: %v", p)
			cmp.Or(j.engine.config.Logger, slog.Default()).Error("an operator panicked", "job", j.host.Name, "panic", p, "stack", string(debug.Stack()))
		}
	}()
	return work()
}
