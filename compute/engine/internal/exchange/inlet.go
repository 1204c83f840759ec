package exchange

import (
	"context"
	"maps"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/workerslot"
)

// Queues has the input of each of a fragment's actors on this worker.
type Queues map[workerslot.ActorID]chan<- Batch

// Inlet receives all the input edges of one fragment on one worker. Its methods are
// not safe for concurrent use.
type Inlet struct {
	ctx      context.Context
	node     *Node
	at       Endpoint
	fragment compute.FragmentID
	arrivals chan arrival

	queues  Queues // Changed only while every link rests.
	links   map[path]*receiver
	retired []*receiver
	resting []arrival
}

// arrival is a link that rests at a barrier.
type arrival struct {
	epoch  compute.Epoch
	resume chan struct{}
}

// NewInlet returns an inlet with no links. It delivers until ctx ends; then Close it.
func (n *Node) NewInlet(ctx context.Context, at Endpoint, fragment compute.FragmentID) *Inlet {
	return &Inlet{ctx: ctx, node: n, at: at, fragment: fragment, arrivals: make(chan arrival)}
}

// Align returns when the barrier has come on every link. All records before it are
// then in the queues, and none after it will be until Resume.
func (in *Inlet) Align(ctx context.Context, epoch compute.Epoch) error {
	for len(in.resting) < len(in.links) {
		select {
		case a := <-in.arrivals:
			if a.epoch != epoch {
				return errors.Newf("barrier %d came on an input where %d was due", a.epoch, epoch)
			}
			in.resting = append(in.resting, a)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Rewire switches to a plan: between Align and Resume, or at the start with since 0.
func (in *Inlet) Rewire(plan *compute.Plan, since compute.Epoch, queues Queues) {
	old := in.links
	in.queues, in.links = queues, map[path]*receiver{}
	for _, edge := range plan.Edges {
		if edge.To != in.fragment {
			continue
		}
		for _, peer := range edge.Senders(in.at.Worker) {
			p := pathOf(in.at.Cluster, edge, peer, in.at.Worker)
			if in.links[p] = old[p]; old[p] == nil {
				in.links[p] = &receiver{id: linkID{path: p, since: since}, inlet: in, from: plan.Fragment(edge.From).Name, backlog: newBacklog()}
				in.node.registry.add(in.links[p])
			}
			delete(old, p)
		}
	}
	in.retired = slices.AppendSeq(in.retired, maps.Values(old))
}

// Resume lets the links go on after Align.
func (in *Inlet) Resume() {
	for _, a := range in.resting {
		close(a.resume)
	}
	in.resting = nil
}

// Commit drops the links that the last Rewire ended.
func (in *Inlet) Commit() {
	for _, r := range in.retired {
		in.node.registry.remove(r)
	}
	in.retired = nil
}

// Close drops all links.
func (in *Inlet) Close() {
	in.retired = slices.AppendSeq(in.retired, maps.Values(in.links))
	in.Commit()
}

func (in *Inlet) rest(epoch compute.Epoch) error {
	a := arrival{epoch: epoch, resume: make(chan struct{})}
	if err := put(in.ctx, in.arrivals, a); err != nil {
		return err
	}
	select {
	case <-a.resume:
		return nil
	case <-in.ctx.Done():
		return in.ctx.Err()
	}
}

func put[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
