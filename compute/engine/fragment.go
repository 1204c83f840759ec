package engine

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/exchange"
	"github.com/metad/metad/compute/engine/internal/operator"
	"github.com/metad/metad/workerslot"
)

// fragment is one fragment's actors on this worker. They pass a barrier together.
type fragment struct {
	job    *job
	id     compute.FragmentID
	name   string
	op     operator.Operator
	inlet  *exchange.Inlet
	outlet *exchange.Outlet
	actors []*actor

	// awaited are the actors, while a barrier has yet to pass them.
	awaited atomic.Pointer[[]*actor]
	// measured has each actor by its id, for the load reports, which come beside the other calls.
	measured sync.Map
	// saved is the size of the last checkpoint, until it is reported.
	saved atomic.Uint64
}

func newFragment(j *job, definition compute.Fragment, op operator.Operator) *fragment {
	return &fragment{
		job: j, id: definition.ID, name: definition.Name, op: op,
		inlet:  j.engine.node.NewInlet(j.ctx, j.at, definition.ID),
		outlet: j.engine.node.NewOutlet(j.ctx, j.at, definition.ID),
	}
}

// barrier passes an epoch. The actors rest only while the state is copied, not while it is saved.
func (f *fragment) barrier(ctx context.Context, b compute.Barrier) error {
	actors := f.actors
	f.awaited.Store(&actors)
	if err := f.inlet.Align(ctx, b.Epoch); err != nil {
		return err
	}
	resume, err := halt(ctx, actors)
	if err != nil {
		return err
	}
	f.awaited.Store(nil)
	f.outlet.Barrier(b.Epoch)

	save := func() error { return nil }
	if len(actors) > 0 {
		save = f.op.Cut(b)
	}
	if b.Change != nil {
		if err := f.switchTo(b.Change, b.Epoch, b.Epoch); err != nil {
			return err
		}
	}
	resume()
	f.inlet.Resume()
	if err := save(); err != nil {
		return err
	}
	if saver, ok := f.op.(operator.Saver); ok && len(actors) > 0 {
		f.saved.Store(saver.SavedBytes())
	}
	return nil
}

// switchTo takes on a change at an epoch, while the actors rest. New links are named by since.
func (f *fragment) switchTo(change *compute.Change, epoch, since compute.Epoch) error {
	f.op.Switch(change, epoch)
	f.outlet.Rewire(change.After, since)

	old := map[workerslot.ActorID]*actor{}
	for _, a := range f.actors {
		old[a.id], a.removed = a, true
	}
	f.actors = nil
	f.measured.Clear()
	after := change.After.Fragment(f.id)
	var added []*actor
	queues := exchange.Queues{}
	for _, planned := range after.Actors {
		a := old[planned.ID]
		if a == nil {
			var err error
			if a, err = newActor(planned.ID, f.op, f.outlet); err != nil {
				return err
			}
			added = append(added, a)
		}
		f.actors, queues[a.id], a.removed = append(f.actors, a), a.queue, false
		a.vnodeCount, a.hash = after.Layout.VNodeCount(), after.Hash
		f.measured.Store(a.id, a)
	}
	f.inlet.Rewire(change.After, since, queues)
	for _, a := range added {
		f.start(a)
	}
	return nil
}

func (f *fragment) start(a *actor) {
	j := f.job
	j.actors.Go(func() {
		if err := j.guard(func() error { return a.run(j.ctx) }); err != nil && j.ctx.Err() == nil {
			j.host.Fail(a.id, errors.Wrapf(err, "fragment %s", f.name))
		}
	})
}

func (f *fragment) commit(c compute.Commit) error {
	if c.Start {
		if err := f.switchTo(c.Change, c.Epoch, 0); err != nil {
			return err
		}
	}
	if err := f.op.Commit(c); err != nil {
		return err
	}
	// One worker is enough, and each run begins with one that has vnode 0.
	if c.Change != nil && c.Change.Before == nil && !operator.HasState(f.op) && c.Change.Gained(f.id).Has(0) {
		if err := f.job.store(f.id).MarkStateless(c.Epoch); err != nil {
			return err
		}
	}
	if c.Change != nil {
		f.wake()
		f.inlet.Commit()
		f.outlet.Commit()
	}
	return nil
}

func (f *fragment) wake() {
	for _, a := range f.actors {
		a.wake()
	}
}

func (f *fragment) busy() []workerslot.ActorID {
	var ids []workerslot.ActorID
	if actors := f.awaited.Load(); actors != nil {
		for _, a := range *actors {
			if a.meter.isWorking() {
				ids = append(ids, a.id)
			}
		}
	}
	return ids
}
