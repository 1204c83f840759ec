package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/workerslot"
)

// A defect is a fault that never heals. The zero defect is none.
type defect struct {
	// worker fails, or hangs, whenever it comes to the step.
	worker string
	step   step
	hangs  bool
	// peer, unless empty, is a worker that the other cannot send to, nor with bothWays receive from.
	peer     string
	bothWays bool
	// job, unless empty, fails at the step on every worker.
	job string
	// tells says that the engine checks its storage and its links, and says when they are to blame.
	// An engine of the first release does not.
	tells bool
}

// A step is a part of a worker's work at which a defect can show.
type step string

const (
	inPrepare step = "prepare"
	inLoad    step = "load" // of state, at a start or after a change
	inBarrier step = "barrier"
	inCommit  step = "commit"
	inSending step = "sending"
)

func (d defect) String() string {
	switch {
	case d.job != "":
		return "a job fails everywhere"
	case d.step == inSending && d.tells:
		return "a link is cut"
	case d.step == inSending:
		return "a link is cut, and nothing pings it"
	case d.hangs:
		return "a worker hangs in " + string(d.step)
	default:
		return "a worker fails in " + string(d.step)
	}
}

// breaks reports whether the defect keeps the run from a step. If it fails there, the order ends with an error.
func (r *run) breaks(at step, order protocol.Order) bool {
	d := r.defect
	if d.step != at || d.worker != r.name && d.job != r.id.Name && (r.cheat != spreadingDefect || d.job != "") {
		return false
	}
	r.note("defect struck", r.name)
	r.audit.restarts.doom(r.job, catalog.Run(r.id.Number))
	err := errors.Newf("it is defective in %s", at)
	if d.tells && d.job == "" {
		err = &protocol.BlameError{Err: err}
	}
	r.answer(order, ms, err, d.hangs)
	return true
}

// answer ends an order with an error after a while, or never. A Prepare can be interrupted meanwhile.
func (r *run) answer(order protocol.Order, after time.Duration, err error, never bool) {
	end := func() { r.machine.Done(order, protocol.Result{Err: err}) }
	if _, is := order.Task.(protocol.Prepare); is {
		r.building, end = &order, func() { r.built(&order, err) }
	}
	if !never {
		r.work(after, end)
	}
}

// cut reports whether one worker cannot send to another.
func (w *world) cut(from, to workerslot.WorkerID) bool {
	d := w.defect
	if d.step != inSending {
		return false
	}
	is := func(id workerslot.WorkerID, name string) bool {
		worker := w.store.catalog.Worker(id)
		return worker != nil && worker.Name == name
	}
	return is(from, d.worker) && is(to, d.peer) || d.bothWays && is(from, d.peer) && is(to, d.worker)
}

// unreachablePeers returns an error that blames the workers that a plan has the run send to in vain, if there are any.
func (r *run) unreachablePeers(plan *protocol.Plan) error {
	if r.defect.step != inSending || plan == nil {
		return nil
	}
	var peers []workerslot.WorkerID
	for _, e := range plan.Edges {
		if len(plan.Fragment(e.From).Actors) > 0 {
			peers = append(peers, slices.DeleteFunc(slices.Clone(e.Receivers(r.id.Worker)), func(to workerslot.WorkerID) bool { return !r.cut(r.id.Worker, to) })...)
		}
	}
	if len(peers) == 0 {
		return nil
	}
	r.note("defect struck", r.name)
	r.audit.restarts.doom(r.job, catalog.Run(r.id.Number))
	return &protocol.BlameError{Err: fmt.Errorf("cannot reach worker %d", peers[0]), Peers: peers}
}

// refusesLinks pings a change's peers, with the patience of package compute, and reports whether it will refuse it.
func (r *run) refusesLinks(order protocol.Order, change *protocol.Change) bool {
	if !r.defect.tells || change.Stop {
		return false
	}
	err := r.unreachablePeers(change.After)
	if err != nil {
		r.answer(order, r.config.WorkerTimeout*5/4, err, false)
	}
	return err != nil
}

// watchLinks fails a run that sends over a cut link, if its engine would notice.
func (r *run) watchLinks() {
	if r.unreachablePeers(r.plan) != nil && r.defect.tells {
		r.work(r.config.WorkerTimeout*17/10, func() {
			if err := r.unreachablePeers(r.plan); err != nil {
				r.machine.Fail(r.id, 0, err)
			}
		})
	}
}

// afflict gives the world a defect.
func (w *world) afflict(d defect) {
	w.note("defect: "+d.String(), fmt.Sprintf("%+v", struct{ Worker, Peer, Job string }{d.worker, d.peer, d.job}))
	w.defect, w.afflicted = d, w.now
	for _, p := range w.processes {
		for _, r := range p.runs {
			r.watchLinks()
		}
	}
}
