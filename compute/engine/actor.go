package engine

import (
	"context"
	"time"

	"github.com/metad/metad/compute/engine/internal/define"
	"github.com/metad/metad/compute/engine/internal/exchange"
	"github.com/metad/metad/compute/engine/internal/operator"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// queueLength is how many batches may wait for an actor. The windows of its links bound their size.
const queueLength = 64

// actor is a goroutine that feeds a task.
type actor struct {
	id    workerslot.ActorID
	task  operator.Task
	out   *exchange.Writer
	queue chan exchange.Batch
	woken chan struct{}
	halts chan rest
	meter *meter

	// These are written only while it rests.
	vnodeCount int
	hash       vnode.Hash
	removed    bool
}

// rest is a barrier, as an actor sees it.
type rest struct {
	reached chan<- struct{}
	over    <-chan struct{}
}

func newActor(id workerslot.ActorID, op operator.Operator, outlet *exchange.Outlet) (*actor, error) {
	out, meter := outlet.NewWriter(id), newMeter()
	out.Blocked = func() { meter.begin(blocked) }
	task, err := op.Task(id, operator.Output{Emit: out.Write, Room: out.Room})
	return &actor{
		id: id, task: task, out: out, meter: meter,
		queue: make(chan exchange.Batch, queueLength), woken: make(chan struct{}, 1), halts: make(chan rest, 1),
	}, err
}

// halt returns when the actors have worked off their queues and flushed their output.
// They then rest until resume is called. Their inlet must be aligned.
func halt(ctx context.Context, actors []*actor) (resume func(), err error) {
	reached, over := make(chan struct{}, len(actors)), make(chan struct{})
	for _, a := range actors {
		a.halts <- rest{reached: reached, over: over}
	}
	for range actors {
		select {
		case <-reached:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return func() { close(over) }, nil
}

// wake has the task polled soon.
func (a *actor) wake() {
	select {
	case a.woken <- struct{}{}:
	default:
	}
}

func (a *actor) run(ctx context.Context) error {
	alarm := time.AfterFunc(operator.Never, a.wake)
	defer alarm.Stop()
	for !a.removed {
		var err error
		select {
		case batch := <-a.queue:
			err = a.process(ctx, batch)
		case <-a.woken:
			err = a.poll(ctx, alarm)
		case r := <-a.halts:
			err = a.rest(ctx, r, alarm)
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// process takes a batch, and others that are at hand, so that output is batched under load.
func (a *actor) process(ctx context.Context, batch exchange.Batch) error {
	a.meter.begin(working)
	err := a.processBatch(ctx, batch)
	for more := len(a.queue); more > 0 && err == nil && !a.out.Full(); more-- {
		err = a.processBatch(ctx, <-a.queue)
	}
	if err != nil {
		return err
	}
	return a.flush(ctx)
}

// processBatch flushes as it goes, so that the output is in frames that suit the windows.
func (a *actor) processBatch(ctx context.Context, batch exchange.Batch) error {
	in, records := &define.Record{From: batch.From}, 0
	for {
		var more bool
		if in.Key, in.Value, more = batch.Next(); !more {
			a.meter.count(records, 0)
			return batch.Done()
		}
		if a.out.Full() {
			a.meter.count(records, 0)
			if err := a.flush(ctx); err != nil {
				return err
			}
			records = 0
			a.meter.begin(working)
		}
		if records++; a.meter.due() {
			a.meter.sample(a.hash.Of(in.Key, a.vnodeCount))
		}
		if err := a.task.Process(ctx, in); err != nil {
			return err
		}
	}
}

// flush ends a spell of work.
func (a *actor) flush(ctx context.Context) error {
	defer a.meter.begin(idle)
	a.meter.count(0, a.out.Written())
	return a.out.Flush(ctx)
}

func (a *actor) poll(ctx context.Context, alarm *time.Timer) error {
	a.meter.begin(working)
	next, err := a.task.Poll(ctx)
	if err != nil {
		return err
	}
	if next == 0 {
		a.wake()
	} else {
		alarm.Reset(next)
	}
	return a.flush(ctx)
}

func (a *actor) rest(ctx context.Context, r rest, alarm *time.Timer) error {
	for len(a.queue) > 0 {
		if err := a.process(ctx, <-a.queue); err != nil {
			return err
		}
	}
	if err := a.poll(ctx, alarm); err != nil {
		return err
	}
	r.reached <- struct{}{}
	select {
	case <-r.over:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
