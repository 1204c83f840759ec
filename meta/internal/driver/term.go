package driver

import (
	"context"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/meta/internal/store"
)

// ErrTermOver marks the end of a call whose term ended first. A change may or may not have been made.
var ErrTermOver = errors.New("the leader stepped down")

// A Term is one spell of leading. Its exported methods are safe for concurrent use.
type Term struct {
	leadership *store.Leadership
	log        *slog.Logger
	meter      Meter
	ctx        context.Context // lasts as long as the term
	end        context.CancelCauseFunc

	inbox   inbox
	batches chan write
	latest  atomic.Pointer[edition]
	logged  uint64 // the sequence of the last event logged

	mu      sync.Mutex
	lastID  uint64
	streams map[coordinator.SessionID]*Stream
	calls   map[coordinator.CallerID]chan<- coordinator.Answer
	// snapshots are the calls that wait for one.
	snapshots []chan<- Snapshot
}

func newTerm(ctx context.Context, leadership *store.Leadership, log *slog.Logger, meter Meter) *Term {
	t := &Term{
		leadership: leadership, log: log, meter: meter,
		inbox:   make(inbox, eventBacklog),
		batches: make(chan write, 1),
		streams: map[coordinator.SessionID]*Stream{},
		calls:   map[coordinator.CallerID]chan<- coordinator.Answer{},
	}
	t.ctx, t.end = context.WithCancelCause(ctx)
	return t
}

// run steps a coordinator until the term ends, and returns why it did. It calls ready once there is a view.
func (t *Term) run(stored *catalog.Catalog, cfg coordinator.Config, ready func()) (err error) {
	var writer sync.WaitGroup
	defer writer.Wait()
	defer func() { err = context.Cause(t.ctx) }()
	defer t.endOnPanic()
	writer.Go(t.write)

	for e := range stored.Events(0) {
		t.logged = e.Sequence
	}
	cfg.MaxInlinePlan = coordinator.SmallPlan
	c := coordinator.New(cfg, stored, time.Now())
	ready = sync.OnceFunc(ready)
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	var events []coordinator.Event
	for {
		var now time.Time
		select {
		case first := <-t.inbox:
			events, now = t.inbox.gather(events, first, t.isOpen)
		case <-alarm.C:
			if len(t.inbox) > 0 {
				continue // they may be what the alarm waits for, and their step rings it too
			}
			now = time.Now()
		case <-t.ctx.Done():
			return nil
		}
		effects := c.Step(now, events...)
		clear(events)
		events = events[:0]
		t.perform(effects)
		alarm.Reset(time.Until(effects.Wake))
		if effects.View != nil {
			ready()
		}
	}
}

// endOnPanic makes a bug cost the term and no more. The next one starts from the store, and restarts nothing.
func (t *Term) endOnPanic() {
	if p := recover(); p != nil {
		t.log.Error("the coordinator panicked", "panic", p, "stack", string(debug.Stack()))
		t.end(errors.Newf("the coordinator panicked: %v", p))
	}
}

func (t *Term) perform(effects coordinator.Effects) {
	t.meter.Stepped(effects.Tally) // first, so that whoever is answered finds it counted
	if effects.View != nil {
		t.publish(effects.View)
	}
	if effects.Store != nil {
		t.batches <- write{effects.Store, effects.Snapshot} // the last one has been taken, or there would not be another
	}
	encodeShared(effects.Sends)
	t.mu.Lock()
	for _, send := range effects.Sends {
		t.deliver(send)
	}
	for _, answer := range effects.Answers {
		if call := t.calls[answer.Caller]; call != nil {
			call <- answer
		}
	}
	t.mu.Unlock()
	for _, planning := range effects.Plans {
		// The term does not wait for these. They touch nothing outside, and the next term should begin at once.
		go func() {
			defer t.endOnPanic()
			t.post(planning.Run())
		}()
	}
	if effects.View != nil {
		t.logEvents(effects.View.Catalog)
	}
	if effects.Resign {
		t.end(errors.New(effects.ResignCause))
	}
}

// write commits batches, and ends the term when the leadership is lost.
func (t *Term) write() {
	for {
		select {
		case w := <-t.batches:
			began := time.Now()
			if err := t.leadership.Commit(t.ctx, w.batch.Write()); err != nil {
				t.end(err)
				return
			}
			t.meter.Committed(time.Since(began))
			t.post(coordinator.Stored{})
			if w.snapshot {
				t.takeSnapshot(w.batch)
			}
		case <-t.leadership.Done():
			t.end(t.leadership.Err())
			return
		case <-t.ctx.Done():
			return
		}
	}
}

// post queues an event, unless the term is over.
func (t *Term) post(e coordinator.Event) {
	select {
	case t.inbox <- arrival{e, time.Now()}:
	case <-t.ctx.Done():
	}
}

func (t *Term) logEvents(c *catalog.Catalog) {
	for e := range c.Events(t.logged) {
		t.logged = e.Sequence
		level := slog.LevelInfo
		if e.Kind == "store_rewound" {
			level = slog.LevelError
		}
		fields := []slog.Attr{slog.String("subject", e.Subject), slog.String("detail", e.Message)}
		if e.Caller != "" {
			fields = append(fields, slog.String("caller", e.Caller))
		}
		t.log.LogAttrs(t.ctx, level, e.Kind, fields...)
	}
}

func (t *Term) over() error {
	cause := context.Cause(t.ctx)
	if errors.Is(cause, context.Canceled) {
		return ErrTermOver
	}
	return errors.Mark(errors.Wrap(cause, ErrTermOver.Error()), ErrTermOver)
}

// Submit has the coordinator carry out a request, and waits for its answer.
func (t *Term) Submit(ctx context.Context, by string, request coordinator.Request) coordinator.Answer {
	answers := make(chan coordinator.Answer, 1)
	t.mu.Lock()
	t.lastID++
	caller := coordinator.CallerID(t.lastID)
	t.calls[caller] = answers
	t.mu.Unlock()
	defer func() {
		t.mu.Lock()
		delete(t.calls, caller)
		t.mu.Unlock()
	}()

	t.post(coordinator.Requested{Caller: caller, Request: request, By: by}.Measured())
	select {
	case answer := <-answers:
		return answer
	case <-ctx.Done():
		t.post(coordinator.Cancelled{Caller: caller})
		return coordinator.Answer{Err: ctx.Err()}
	case <-t.ctx.Done():
		return coordinator.Answer{Err: t.over()}
	}
}
