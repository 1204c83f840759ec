package sim

import (
	"slices"

	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/workerslot"
)

// A stage is a fragment that has actors on this worker, and how it is wired.
type stage struct {
	protocol.Fragment
	inputs  []input
	outputs []protocol.Edge
}

type input struct {
	protocol.Edge
	senders []workerslot.WorkerID
}

func (s *stage) hosts(id workerslot.ActorID) bool {
	return slices.ContainsFunc(s.Actors, func(a workerslot.Actor) bool { return a.ID == id })
}

// A passage is a barrier on its way through a run's stages.
type passage struct {
	protocol.Barrier
	order    protocol.Order
	ahead    []*stage
	finished []protocol.SplitIDs
	// due says that align is about to be called.
	due bool
}

// adopt wires the run by a plan.
func (r *run) adopt(plan *protocol.Plan) {
	r.plan, r.stages = plan, nil
	for _, f := range plan.Fragments {
		if len(f.Actors) == 0 {
			continue
		}
		s := &stage{Fragment: f}
		for _, e := range plan.Edges {
			if e.To == f.ID {
				s.inputs = append(s.inputs, input{Edge: e, senders: e.Senders(r.id.Worker)})
			} else if e.From == f.ID {
				s.outputs = append(s.outputs, e)
			}
		}
		r.stages = append(r.stages, s)
	}
	r.watchLinks()
}

func (r *run) beginBarrier(order protocol.Order, b protocol.Barrier) {
	if r.plan != nil && b.Previous != r.committed {
		r.audit.failf(epochChain, "%s holds job %d as of %d, but barrier %d follows %d", r.name, r.job, r.committed, b.Epoch, b.Previous)
	}
	r.passage = &passage{Barrier: b, order: order, ahead: slices.Clone(r.stages), due: true}
	key := jobEpoch{r.id.Job, b.Epoch}
	r.storage.aligning[key] = append(r.storage.aligning[key], r)
	r.work(r.delay(2*ms, r.weather.slowActor), r.align)
}

// nudge has the run look again at the barrier that it is aligning, if any.
func (r *run) nudge() {
	if r.passage != nil && !r.passage.due {
		r.passage.due = true
		r.work(r.upTo(ms), r.align)
	}
}

// resume lets a stalled process's barriers pass.
func (p *process) resume() {
	p.stalled = false
	for _, r := range p.runs {
		r.nudge()
	}
}

// align passes the barrier through each stage that has it on all inputs.
func (r *run) align() {
	p := r.passage
	for before := -1; before != len(p.ahead) && !r.stalled; {
		before = len(p.ahead)
		p.ahead = slices.DeleteFunc(p.ahead, func(s *stage) bool { return r.pass(s, p) })
	}
	if p.due = false; len(p.ahead) > 0 || r.stalled {
		return
	}
	r.passage = nil
	if p.Change != nil {
		r.adopt(p.Change.After)
		r.release(p.Change)
		r.audit.switched(r, p.Epoch)
	}
	r.machine.Done(p.order, protocol.Result{StateBytes: r.stateBytes(), Finished: p.finished, SavedBytes: r.savedBytes(p.Epoch)})
}

// pass saves a stage's state and forwards the barrier, if it can yet.
func (r *run) pass(s *stage, p *passage) bool {
	if s.hosts(r.hung) || slices.ContainsFunc(s.inputs, func(in input) bool { return !r.arrived(in, p.Epoch) }) {
		return false
	}
	saved := r.save(s, p.Barrier)
	if finished := r.read(s, saved); len(finished) > 0 {
		p.finished = append(p.finished, protocol.SplitIDs{Fragment: s.ID, IDs: finished})
	}
	for _, e := range s.outputs {
		for _, receiver := range r.storage.aligning[jobEpoch{e.ToJob, p.Epoch}] {
			receiver.nudge()
		}
	}
	return true
}

// arrived reports whether every sender of an input has forwarded the barrier, which it does on saving.
func (r *run) arrived(in input, epoch protocol.Epoch) bool {
	upstream := r.storage.file(in.From, epoch)
	for _, sender := range in.senders {
		share := upstream.shareOf(sender)
		if share == nil || r.cut(sender, r.id.Worker) {
			return false
		}
		if !slices.ContainsFunc(share.outputs, func(out protocol.Edge) bool { return sameEdge(out, in.Edge) }) {
			r.audit.failf(oneOwner, "in epoch %d, workers %d and %d route edge %d -> %d differently", epoch, sender, r.id.Worker, in.From, in.To)
		}
	}
	return true
}

func sameEdge(a, b protocol.Edge) bool {
	return a.To == b.To && a.Type == b.Type && a.Run == b.Run && sameLayout(a.FromLayout, b.FromLayout) && sameLayout(a.ToLayout, b.ToLayout)
}

func sameLayout(a, b *workerslot.Layout) bool {
	return a == b || slices.EqualFunc(a.Actors(), b.Actors(), sameActor)
}

func sameActor(a, b workerslot.Actor) bool {
	return a.ID == b.ID && a.Worker == b.Worker && a.VNodes.Equal(b.VNodes)
}
