package compute

import (
	"context"
	"log/slog"
	"sync"

	"github.com/metad/metad/compute/protocol"
)

// worker joins the protocol's machine to an engine.
type worker struct {
	ctx       context.Context // The parent of every run's.
	engine    Engine
	links     *links
	storage   *storageCheck
	log       *slog.Logger
	reporter  *reporter
	mayReport chan struct{} // Signalled when the machine may have a Report.

	mu       sync.Mutex
	machine  *protocol.Machine
	runs     []run            // By their orders' Index.
	queue    []protocol.Order // The orders from queue[next] on have not been begun.
	next     int
	copies   copies
	starting bool // A goroutine has been started for the queue, and has not yet taken from it.
}

// run is the engine's side of a protocol.Run. It is zero once the run has been stopped.
type run struct {
	id  *protocol.Run
	job Job // Set by the first Prepare, before any other call is ordered.
	cancellable
	prepare *cancellable // That of the Prepare in progress.
	// measured is the plan of a LoadJob, from the Commit of one change to the Barrier of the next.
	measured *Plan
}

type cancellable struct {
	ctx    context.Context
	cancel context.CancelFunc
}

func childOf(parent context.Context) (c cancellable) {
	c.ctx, c.cancel = context.WithCancel(parent)
	return c
}

func newWorker(ctx context.Context, machine *protocol.Machine, engine Engine, storage *storageCheck, log *slog.Logger) *worker {
	w := &worker{ctx: ctx, engine: engine, links: newLinks(engine), storage: storage, log: log, mayReport: make(chan struct{}, 1), machine: machine}
	w.copies = copies{}
	w.reporter = newReporter(w)
	go w.reporter.run()
	return w
}

// update gives the machine an input, and carries out the orders that result.
func (w *worker) update(input func(*protocol.Machine)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	input(w.machine)
	w.takeOrders()
	w.dispatch()
}

// takeOrders queues the machine's orders. Stop, Interrupt and EndWarm only cancel a context, so it does those at once.
func (w *worker) takeOrders() {
	queued := len(w.queue)
	orders := w.machine.AppendOrders(w.queue)
	for _, order := range orders[queued:] {
		switch task := order.Task.(type) {
		case protocol.Stop:
			w.runs[order.Index()].cancel()
			w.runs[order.Index()] = run{}
			continue
		case protocol.Interrupt:
			w.runs[order.Index()].prepare.cancel()
			continue
		case protocol.EndWarm:
			w.copies.end(task.ID)
			continue
		case Warm:
			w.copies.begin(w.ctx, task.ID)
		case protocol.Prepare:
			r := w.open(order)
			r.prepare = new(childOf(r.ctx))
		}
		orders[queued] = order
		queued++
	}
	clear(orders[queued:])
	w.queue = orders[:queued]
}

// open returns the run of a Prepare, which may be its first order.
func (w *worker) open(order protocol.Order) *run {
	for len(w.runs) <= order.Index() {
		w.runs = append(w.runs, run{})
	}
	r := &w.runs[order.Index()]
	if r.id == nil {
		*r = run{id: order.Run, cancellable: childOf(w.ctx)}
	}
	return r
}

// runOf returns nil if the order's run has been stopped. The result is valid while w.mu is held.
func (w *worker) runOf(order protocol.Order) *run {
	if r := &w.runs[order.Index()]; r.id == order.Run {
		return r
	}
	return nil
}

// dispatch makes sure that one more goroutine is starting whenever orders are queued. If the
// engine's calls are quick, a few goroutines make them all; if one call blocks, the new goroutine
// takes the rest. The sender of Reports is woken only once the queue is empty, so that the answers
// to one Step tend to share a Report.
func (w *worker) dispatch() {
	switch {
	case w.next == len(w.queue):
		w.queue, w.next = w.queue[:0], 0
		select {
		case w.mayReport <- struct{}{}:
		default:
		}
	case !w.starting:
		w.starting = true
		go w.work()
	}
}

// work performs queued orders until there are none.
func (w *worker) work() {
	w.mu.Lock()
	w.starting = false
	for w.next < len(w.queue) {
		c := call{Order: w.queue[w.next], ctx: w.ctx}
		w.queue[w.next] = protocol.Order{}
		w.next++
		if c.Run != nil {
			r := w.runOf(c.Order)
			if r == nil {
				continue
			}
			c.ctx, c.job, c.prepare = r.ctx, r.job, r.prepare
			w.reporter.beforeCall(r, c.Order)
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
		if result.Err == nil {
			w.reporter.afterCall(c.Order)
		}
		w.machine.Done(c.Order, result)
		w.takeOrders()
	}
	w.dispatch()
	w.mu.Unlock()
}
