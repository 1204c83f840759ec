package operator

import (
	"bytes"
	"context"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/define"
	"github.com/metad/metad/compute/engine/internal/state"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// An actor sets so many records aside, or so many bytes, before it waits for a commit.
const maxDeferred, maxDeferredBytes = 16 << 10, 8 << 20

// keyed runs an operator that has state for each key. That state is the worker's, so a
// vnode that moves between two actors here costs nothing.
type keyed struct {
	env     Env
	name    string
	build   func() (define.Logic, error)
	counts  *state.Counts
	owners  []workerslot.ActorID // By vnode; 0 for those of other workers.
	hash    vnode.Hash
	arrival *arrival
}

// arrival is the vnodes that the last change brought to the worker.
type arrival struct {
	vnodes vnode.Bitmap
	loaded chan struct{}
}

func (k *keyed) Task(actor workerslot.ActorID, out Output) (Task, error) {
	logic, err := k.build()
	return &keyedTask{keyed: k, actor: actor, logic: logic, emit: out.Emit}, err
}

func (k *keyed) Cut(b compute.Barrier) func() error { return k.counts.Barrier(b) }

func (k *keyed) SavedBytes() uint64 { return k.counts.Stats().CheckpointBytes }

func (k *keyed) Switch(change *compute.Change, _ compute.Epoch) {
	f := change.After.Fragment(k.env.State.Fragment)
	k.owners, k.hash = make([]workerslot.ActorID, f.Layout.VNodeCount()), f.Hash
	for _, a := range f.Actors {
		for v := range a.VNodes.All() {
			k.owners[v] = a.ID
		}
	}
	if k.counts == nil {
		k.counts = state.NewCounts(k.env.State, k.env.Hungry)
	}
	k.arrival = &arrival{vnodes: change.Gained(k.env.State.Fragment), loaded: make(chan struct{})}
}

func (k *keyed) Commit(commit compute.Commit) error {
	err := k.counts.Commit(commit)
	if err == nil && commit.Change != nil {
		close(k.arrival.loaded)
	}
	return err
}

func (*keyed) Close() {}

type keyedTask struct {
	*keyed
	actor    workerslot.ActorID
	logic    define.Logic
	emit     define.Emit
	settled  *arrival // The last one that the task has caught up with.
	deferred []deferredRecord
	bytes    int // Of those.
}

// deferredRecord is one of a vnode that is not yet loaded.
type deferredRecord struct {
	define.Record
	vnode vnode.ID
}

func (t *keyedTask) Process(ctx context.Context, in *define.Record) error {
	v := t.hash.Of(in.Key, len(t.owners))
	if t.owners[v] != t.actor {
		return errors.Newf("%s got a record of vnode %d, which another actor owns: feed it by a hash edge, or make it single", t.name, v)
	}
	if t.settled == t.arrival || !t.arrival.vnodes.Has(v) {
		return t.apply(ctx, v, in)
	}
	t.deferred, t.bytes = append(t.deferred, deferredRecord{Record: *in, vnode: v}), t.bytes+len(in.Key)+len(in.Value)
	if len(t.deferred) < maxDeferred && t.bytes < maxDeferredBytes {
		return nil
	}
	select {
	case <-t.arrival.loaded:
		return t.settle(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *keyedTask) Poll(ctx context.Context) (time.Duration, error) {
	select {
	case <-t.arrival.loaded:
		return Never, t.settle(ctx)
	default:
		return Never, nil
	}
}

func (t *keyedTask) Measure(a workerslot.Actor, load *compute.ActorLoad) {
	sizes := t.counts.Stats().VNodeBytes
	for v := range a.VNodes.All() {
		load.VNodeStateBytes = append(load.VNodeStateBytes, sizes[v])
	}
}

func (t *keyedTask) settle(ctx context.Context) error {
	for i := range t.deferred {
		if err := t.apply(ctx, t.deferred[i].vnode, &t.deferred[i].Record); err != nil {
			return err
		}
	}
	t.settled, t.deferred, t.bytes = t.arrival, nil, 0
	return nil
}

// apply processes a record of a vnode that is loaded. State that it leaves as it was is not written.
func (t *keyedTask) apply(ctx context.Context, v vnode.ID, in *define.Record) error {
	before, _, err := t.counts.Get(v, in.Key)
	if err != nil {
		return err
	}
	if err := t.logic.State.Load(before); err != nil {
		return err
	}
	if err := t.logic.Process(ctx, *in, t.emit); err != nil {
		return err
	}
	switch after, err := t.logic.State.Encode(); {
	case err != nil || bytes.Equal(before, after):
		return err
	case len(after) == 0:
		return t.counts.Delete(v, in.Key)
	default:
		return t.counts.Put(v, in.Key, after)
	}
}
