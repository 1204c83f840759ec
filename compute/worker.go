package compute

import (
	"context"
	"log/slog"
	"sync"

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
	runs    []run            // By their orders' Index.
	calls   []protocol.Order // Not yet begun, from calls[next] on.
	next    int
	spare   bool // A goroutine has been started for them, and has not yet taken one.
}

// run is the engine's side of a protocol.Run. It is zero once that has been stopped.
type run struct {
	of  *protocol.Run
	job Job // Set by the first Prepare, before any other call is ordered.
	cancellable
	prepare *cancellable // That of the Prepare in progress.
}

type cancellable struct {
	ctx    context.Context
	cancel context.CancelFunc
}

func childOf(parent context.Context) (c cancellable) {
	c.ctx, c.cancel = context.WithCancel(parent)
	return c
}

func newWorker(ctx context.Context, machine *protocol.Machine, engine Engine, log *slog.Logger) *worker {
	return &worker{ctx: ctx, engine: engine, log: log, news: make(chan struct{}, 1), machine: machine}
}

// update gives the machine an input, and sees to what comes of it.
func (w *worker) update(input func(*protocol.Machine)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	input(w.machine)
	w.takeOrders()
	w.dispatch()
}

// takeOrders queues the machine's orders, but for those that take effect at once.
func (w *worker) takeOrders() {
	queued := len(w.calls)
	orders := w.machine.AppendOrders(w.calls)
	for _, order := range orders[queued:] {
		switch order.Task.(type) {
		case protocol.Stop:
			w.runs[order.Index()].cancel()
			w.runs[order.Index()] = run{}
			continue
		case protocol.Interrupt:
			w.runs[order.Index()].prepare.cancel()
			continue
		case protocol.Prepare:
			r := w.open(order)
			r.prepare = new(childOf(r.ctx))
		}
		orders[queued] = order
		queued++
	}
	clear(orders[queued:])
	w.calls = orders[:queued]
}

// open returns the run of a Prepare, which may be its first order.
func (w *worker) open(order protocol.Order) *run {
	for len(w.runs) <= order.Index() {
		w.runs = append(w.runs, run{})
	}
	r := &w.runs[order.Index()]
	if r.of == nil {
		*r = run{of: order.Run, cancellable: childOf(w.ctx)}
	}
	return r
}

// runOf returns nil if the order's run has been stopped. The result is valid while w.mu is held.
func (w *worker) runOf(order protocol.Order) *run {
	if r := &w.runs[order.Index()]; r.of == order.Run {
		return r
	}
	return nil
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
		c := call{Order: w.calls[w.next], ctx: w.ctx}
		w.calls[w.next] = protocol.Order{}
		w.next++
		if c.Run != nil {
			r := w.runOf(c.Order)
			if r == nil {
				continue
			}
			c.ctx, c.job, c.prepare = r.ctx, r.job, r.prepare
		}
		w.dispatch()
		w.mu.Unlock()

		result := w.perform(&c)

		w.mu.Lock()
		if _, prepared := c.Task.(protocol.Prepare); prepared {
			c.prepare.cancel()
			if r := w.runOf(c.Order); r != nil {
				r.job, r.prepare = c.job, nil
			}
		}
		w.machine.Done(c.Order, result)
		w.takeOrders()
	}
	w.dispatch()
	w.mu.Unlock()
}
