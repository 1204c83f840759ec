package operator

import (
	"context"
	"strconv"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/state"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// maxDeferred is how many records an actor sets aside before it waits for a commit.
const maxDeferred = 16 << 10

// count emits each record with how often it has come. Its state is the worker's, so a
// vnode that moves between two actors here costs nothing.
type count struct {
	env     Env
	counts  *state.Counts
	owners  []workerslot.ActorID // By vnode; 0 for those of other workers.
	arrival *arrival
}

// arrival is the vnodes that the last change brought to the worker.
type arrival struct {
	vnodes vnode.Bitmap
	loaded chan struct{}
}

func (c *count) Task(actor workerslot.ActorID, emit func([]byte)) Task {
	return &countTask{count: c, actor: actor, emit: emit}
}

func (c *count) Cut(b compute.Barrier) func() error { return c.counts.Barrier(b) }

func (c *count) SavedBytes() uint64 { return c.counts.Stats().CheckpointBytes }

func (c *count) Switch(change *compute.Change, _ compute.Epoch) {
	f := change.After.Fragment(c.env.State.Fragment)
	c.owners = make([]workerslot.ActorID, f.Layout.VNodeCount())
	for _, a := range f.Actors {
		for v := range a.VNodes.All() {
			c.owners[v] = a.ID
		}
	}
	if c.counts == nil {
		c.counts = state.NewCounts(c.env.State, c.env.Hungry)
	}
	c.arrival = &arrival{vnodes: change.Gained(c.env.State.Fragment), loaded: make(chan struct{})}
}

func (c *count) Commit(commit compute.Commit) error {
	err := c.counts.Commit(commit)
	if err == nil && commit.Change != nil {
		close(c.arrival.loaded)
	}
	return err
}

func (*count) Close() {}

type countTask struct {
	*count
	actor    workerslot.ActorID
	emit     func([]byte)
	line     []byte
	settled  *arrival // The last one that the task has caught up with.
	deferred [][]byte // Records of vnodes that are not yet loaded.
}

func (t *countTask) Process(ctx context.Context, record []byte) error {
	v := vnode.Of(record, len(t.owners))
	if t.owners[v] != t.actor {
		return errors.Newf("count got a record of vnode %d, which another actor owns: feed it by a hash edge, or make it single", v)
	}
	if t.settled == t.arrival || !t.arrival.vnodes.Has(v) {
		return t.add(v, record)
	}
	if t.deferred = append(t.deferred, record); len(t.deferred) < maxDeferred {
		return nil
	}
	select {
	case <-t.arrival.loaded:
		return t.settle()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *countTask) Poll() (time.Duration, error) {
	select {
	case <-t.arrival.loaded:
		return Never, t.settle()
	default:
		return Never, nil
	}
}

func (t *countTask) Measure(a workerslot.Actor, load *compute.ActorLoad) {
	sizes := t.counts.Stats().VNodeBytes
	for v := range a.VNodes.All() {
		load.VNodeStateBytes = append(load.VNodeStateBytes, sizes[v])
	}
}

func (t *countTask) settle() error {
	for _, record := range t.deferred {
		if err := t.add(vnode.Of(record, len(t.owners)), record); err != nil {
			return err
		}
	}
	t.settled, t.deferred = t.arrival, nil
	return nil
}

func (t *countTask) add(v vnode.ID, record []byte) error {
	n, err := t.counts.Add(v, record)
	if err != nil {
		return err
	}
	t.line = append(append(t.line[:0], record...), '\t')
	t.line = strconv.AppendUint(t.line, n, 10)
	t.emit(t.line)
	return nil
}
