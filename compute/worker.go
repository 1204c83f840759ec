package compute

import (
	"context"
	"log/slog"
	"sync"

	"github.com/metad/metad/compute/internal/slab"
	"github.com/metad/metad/compute/protocol"
)

// worker joins the protocol's machine to an engine.
type worker struct {
	ctx    context.Context // The parent of every run's.
	engine Engine
	log    *slog.Logger
	news   chan struct{} // The machine may have a Report.

	mu      sync.Mutex
	machine *protocol.Machine
	runs    map[*protocol.Run]*run
	slab    slab.Slab[run]
	calls   []call // Not yet begun, from calls[next] on.
	next    int
	spare   bool // A goroutine has been started for them, and has not yet taken one.
}

// run is the engine's side of a protocol.Run. It is zero once that has been stopped.
type run struct {
	ctx       context.Context
	stop      context.CancelFunc
	interrupt context.CancelFunc // Ends the ctx of the Prepare in progress.
	job       Job                // Set by the first Prepare, before any other call is ordered.
}

func (r *run) stopped() bool { return r.ctx == nil }

// call is an order that waits for a goroutine.
type call struct {
	protocol.Order
	ctx context.Context
	run *run
}

func newWorker(ctx context.Context, machine *protocol.Machine, engine Engine, log *slog.Logger) *worker {
	return &worker{
		ctx: ctx, engine: engine, log: log, news: make(chan struct{}, 1),
		machine: machine, runs: map[*protocol.Run]*run{},
	}
}

// update gives the machine an input, and sees to what comes of it.
func (w *worker) update(input func(*protocol.Machine)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	input(w.machine)
	w.takeOrders()
	w.dispatch()
}

func (w *worker) takeOrders() {
	for _, order := range w.machine.Orders() {
		c := call{Order: order, ctx: w.ctx, run: w.runs[order.Run]}
		if c.run == nil && order.Run != nil {
			c.run = w.slab.New(run{})
			c.run.ctx, c.run.stop = context.WithCancel(w.ctx)
			w.runs[order.Run] = c.run
		}
		switch order.Task.(type) {
		case protocol.Stop:
			c.run.stop()
			*c.run = run{}
			delete(w.runs, order.Run)
			continue
		case protocol.Interrupt:
			c.run.interrupt()
			continue
		case protocol.Prepare:
			c.ctx, c.run.interrupt = context.WithCancel(c.run.ctx)
		case protocol.Forget:
		default:
			c.ctx = c.run.ctx
		}
		w.calls = append(w.calls, c)
	}
}

// dispatch keeps one spare goroutine on its way while calls wait. If those under way are
// quick, a few goroutines do them all; if one blocks, the spare takes the rest. The sender
// wakes only when none waits, so that one Step's answers tend to share a Report.
func (w *worker) dispatch() {
	switch {
	case w.next == len(w.calls):
		w.calls, w.next = w.calls[:0], 0
		select {
		case w.news <- struct{}{}:
		default:
		}
	case !w.spare:
		w.spare = true
		go w.work()
	}
}

func (w *worker) work() {
	w.mu.Lock()
	w.spare = false
	for w.next < len(w.calls) {
		c := w.calls[w.next]
		w.calls[w.next] = call{}
		w.next++
		if c.run != nil && c.run.stopped() {
			continue
		}
		var r run // A copy, as a Stop may come meanwhile.
		if c.run != nil {
			r = *c.run
		}
		w.dispatch()
		w.mu.Unlock()

		result := w.perform(c, &r)

		w.mu.Lock()
		if _, ok := c.Task.(protocol.Prepare); ok && !c.run.stopped() {
			c.run.job = r.job
			c.run.interrupt()
		}
		w.machine.Done(c.Order, result)
		w.takeOrders()
	}
	w.dispatch()
	w.mu.Unlock()
}
