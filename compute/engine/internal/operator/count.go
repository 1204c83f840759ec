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
	store   state.Store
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

func (c *count) Cut(b compute.Barrier) func() error { return c.counts.Cut(b) }

func (c *count) Switch(change *compute.Change, _ compute.Epoch) {
	f := change.After.Fragment(c.store.Fragment)
	c.owners = make([]workerslot.ActorID, f.Layout.VNodeCount())
	for _, a := range f.Actors {
		for v := range a.VNodes.All() {
			c.owners[v] = a.ID
		}
	}
	if c.counts == nil {
		c.counts = state.NewCounts(c.store, len(c.owners))
	}
	c.counts.Switch(change)
	c.arrival = &arrival{vnodes: change.Gained(c.store.Fragment), loaded: make(chan struct{})}
}

func (c *count) Commit(commit compute.Commit) error {
	if commit.Change != nil {
		if err := c.counts.Load(commit); err != nil {
			return err
		}
		close(c.arrival.loaded)
	}
	return c.counts.Clean(commit)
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
		t.add(v, record)
		return nil
	}
	if t.deferred = append(t.deferred, record); len(t.deferred) < maxDeferred {
		return nil
	}
	select {
	case <-t.arrival.loaded:
		t.settle()
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *countTask) Poll() (time.Duration, error) {
	select {
	case <-t.arrival.loaded:
		t.settle()
	default:
	}
	return Never, nil
}

func (t *countTask) settle() {
	for _, record := range t.deferred {
		t.add(vnode.Of(record, len(t.owners)), record)
	}
	t.settled, t.deferred = t.arrival, nil
}

func (t *countTask) add(v vnode.ID, record []byte) {
	t.line = append(append(t.line[:0], record...), '\t')
	t.line = strconv.AppendUint(t.line, t.counts.Add(v, record), 10)
	t.emit(t.line)
}
