package sim

import (
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/workerslot"
)

// A run is the model engine's share of one job on one worker. It moves no records, but it owns
// vnodes and splits, aligns barriers, and saves, loads and publishes by epoch.
type run struct {
	*process
	id      *protocol.Run
	job     catalog.JobID
	stopped bool

	plan      *protocol.Plan // nil until its first barrier or start
	stages    []*stage
	committed protocol.Epoch
	keep      []protocol.Epoch // as of the last commit
	readers   map[protocol.FragmentID][]*reader

	building *protocol.Order
	passage  *passage
	// hung is an actor that will pass no more barriers, or 0.
	hung workerslot.ActorID
}

// perform begins an order of the machine.
func (p *process) perform(order protocol.Order) {
	switch task := order.Task.(type) {
	case protocol.Warm:
		p.warm(order, task)
		return
	case protocol.EndWarm:
		p.endWarm(task.ID)
		return
	}
	if forget, ok := order.Task.(protocol.Forget); ok {
		p.later(p.upTo(5*ms), func() {
			p.forget(forget.Fragment)
			p.machine.Done(order, protocol.Result{})
		})
		return
	}
	if review, ok := order.Task.(protocol.Review); ok {
		p.review(order, review)
		return
	}
	r := p.runOf(order.Run)
	switch task := order.Task.(type) {
	case protocol.Prepare:
		if task.Change.Stop || !r.breaks(inPrepare, order) && !r.refusesLinks(order, task.Change) {
			r.prepare(order, task.Change)
		}
	case protocol.Interrupt:
		r.note("build interrupted", r.name)
		building := r.building
		r.work(ms, func() { r.built(building, errors.New("interrupted")) })
	case protocol.Abort:
		r.note("change aborted", r.name)
		r.finish(order, ms, func() {})
	case protocol.Barrier:
		if !r.breaks(inBarrier, order) {
			r.beginBarrier(order, task)
		}
	case protocol.Commit:
		if r.breaks(inCommit, order) || task.Change != nil && r.breaks(inLoad, order) {
			return
		}
		r.finish(order, r.delay(2*ms, r.weather.slowActor), func() { r.commit(task) })
	case protocol.Assign:
		r.finish(order, r.upTo(ms), func() { r.assign(task) })
	case protocol.List:
		r.list(order, task)
	case protocol.Probe:
		r.work(ms, func() { r.machine.Done(order, protocol.Result{Busy: r.busy()}) })
	case protocol.Stop:
		r.stopped = true
		p.runs = slices.DeleteFunc(p.runs, func(other *run) bool { return other == r })
	}
}

func (p *process) runOf(id *protocol.Run) *run {
	for _, r := range p.runs {
		if r.id == id {
			return r
		}
	}
	r := &run{process: p, id: id, job: catalog.JobID(id.Job), readers: map[protocol.FragmentID][]*reader{}}
	p.runs = append(p.runs, r)
	return r
}

// work does something after a while, unless the run has been stopped by then.
func (r *run) work(d time.Duration, do func()) {
	r.later(d, func() {
		if !r.stopped {
			do()
		}
	})
}

// finish is work that ends an order.
func (r *run) finish(order protocol.Order, d time.Duration, do func()) {
	r.work(d, func() {
		do()
		r.machine.Done(order, protocol.Result{StateBytes: r.stateBytes()})
	})
}

func (r *run) prepare(order protocol.Order, change *protocol.Change) {
	var err error
	if r.weather.brokenJob == r.id.Name && !change.Stop || r.strikes(r.weather.failedBuild) {
		r.note("build failed", r.name)
		err = errors.New("the build failed")
	}
	if own := r.spec.StorageID; own != "" && change.StorageID != "" && change.StorageID != own {
		r.note("wrong storage refused", r.name)
		err = &protocol.BlameError{Err: errors.New("its storage is not the job's")}
	}
	d := r.delay(5*ms, r.weather.slowBuild)
	if r.strikes(r.weather.stuckBuild) || r.weather.stuckWorker == r.name {
		if r.note("build stuck", r.name); r.reached["build stuck"] > 1 {
			r.audit.restarts.doom(r.job, catalog.Run(r.id.Number)) // a drain that is held up twice restarts the job
		}
		d = 2 * r.config.CheckpointTimeout
	}
	r.building = &order
	r.work(d, func() { r.built(&order, err) })
}

func (r *run) built(order *protocol.Order, err error) {
	if order != nil && r.building == order {
		r.building = nil
		r.machine.Done(*order, protocol.Result{Err: err})
	}
}

// commit publishes an epoch and, after a change or on a start, loads what the worker has gained.
func (r *run) commit(c protocol.Commit) {
	r.audit.used(r, c.Epoch)
	r.committed = c.Epoch
	defer r.sweep(c)
	if c.Start {
		r.adopt(c.Change.After)
		r.audit.restarts.started(r)
	}
	if c.Change == nil {
		for _, s := range r.stages {
			r.storage.file(s.ID, c.Epoch).publish(r.id.Worker)
		}
		return
	}
	for _, f := range c.Change.After.Fragments {
		saved := r.storage.file(f.ID, c.Epoch)
		if len(f.Actors)+len(c.Change.Before.Fragment(f.ID).Actors) > 0 {
			saved.publish(everyWorker)
		}
		if at, expected := f.StateAt(c.Epoch); expected && c.Change.Gained(f.ID).Len() > 0 {
			r.audit.loaded(r, f, c.Epoch, r.storage.file(at.Fragment, at.Epoch))
			r.noteWarmth(c, f.ID)
		}
	}
}

// fail is an actor's own failure.
func (r *run) fail() {
	r.note("actor failed", r.name)
	r.audit.restarts.doom(r.job, catalog.Run(r.id.Number))
	var culprit workerslot.ActorID
	if len(r.stages) > 0 {
		culprit = r.stages[0].Actors[0].ID
	}
	r.act(func() { r.machine.Fail(r.id, culprit, errors.New("a record does not parse")) })
}

func (r *run) hang(actor workerslot.ActorID) {
	r.note("actor hung", r.name)
	r.audit.restarts.doom(r.job, catalog.Run(r.id.Number))
	r.hung = actor
}

func (r *run) busy() []workerslot.ActorID {
	if r.hung == 0 {
		return nil
	}
	return []workerslot.ActorID{r.hung}
}
