package exchange

import (
	"context"
	"maps"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/enginepb"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// Outlet sends on all the output edges of one fragment on one worker. Call Barrier
// and Rewire only while every Writer is flushed and at rest.
type Outlet struct {
	ctx      context.Context
	node     *Node
	at       Endpoint
	fragment compute.FragmentID

	routes  []route
	links   map[path]*sender
	retired []*sender
}

// route is one edge.
type route struct {
	kind     metadv1.EdgeType
	owners   vnode.Mapping[workerslot.Owner]
	partners map[workerslot.ActorID]workerslot.Owner // On a no_shuffle edge.
	links    map[workerslot.WorkerID]*sender
}

// NewOutlet returns an outlet with no links. It sends until ctx ends.
func (n *Node) NewOutlet(ctx context.Context, at Endpoint, fragment compute.FragmentID) *Outlet {
	return &Outlet{ctx: ctx, node: n, at: at, fragment: fragment}
}

// Barrier sends a barrier once on each link, behind all that was flushed. It never blocks.
func (o *Outlet) Barrier(epoch compute.Epoch) {
	frame := &enginepb.Frame{Barrier: uint64(epoch)}
	for _, link := range o.links {
		_ = link.push(o.ctx, frame, nil) // Only a wait for room can fail.
	}
}

// Rewire switches to a plan: after the Barrier of a change, or at the start with since 0.
func (o *Outlet) Rewire(plan *compute.Plan, since compute.Epoch) {
	old := o.links
	o.routes, o.links = nil, map[path]*sender{}
	actors := plan.Fragment(o.fragment).Actors
	for _, edge := range plan.Edges {
		if edge.From != o.fragment || len(actors) == 0 {
			continue
		}
		r := newRoute(edge, actors)
		for _, peer := range edge.Receivers(o.at.Worker) {
			p := pathOf(o.at.Cluster, edge, o.at.Worker, peer)
			if o.links[p] = old[p]; old[p] == nil {
				o.links[p] = o.node.startSender(o.ctx, o.at, linkID{path: p, since: since})
			}
			r.links[peer] = o.links[p]
			delete(old, p)
		}
		o.routes = append(o.routes, r)
	}
	o.retired = slices.AppendSeq(o.retired, maps.Values(old))
}

func newRoute(edge compute.Edge, senders []workerslot.Actor) route {
	r := route{kind: edge.Type, owners: edge.ToLayout.Mapping(), links: map[workerslot.WorkerID]*sender{}}
	if r.kind == metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE {
		r.partners = map[workerslot.ActorID]workerslot.Owner{}
		for _, a := range senders {
			r.partners[a.ID] = r.owners.Owner(a.VNodes.First())
		}
	}
	return r
}

// Commit drops the links that the last Rewire ended. Their last barrier has arrived,
// or it could not have committed.
func (o *Outlet) Commit() {
	for _, link := range o.retired {
		link.stop()
	}
	o.retired = nil
}

// Writer gathers one actor's output.
type Writer struct {
	// Blocked is called when Flush begins to wait for room.
	Blocked func()

	outlet  *Outlet
	actor   workerslot.ActorID
	batches map[target]*Batch
	bytes   int
	records int
}

type target struct {
	link  *sender
	actor workerslot.ActorID
}

// NewWriter returns the writer of an actor. It stays good across a Rewire.
func (o *Outlet) NewWriter(actor workerslot.ActorID) *Writer {
	return &Writer{Blocked: func() {}, outlet: o, actor: actor, batches: map[target]*Batch{}}
}

// Write copies a record to each edge. It never blocks, and sends nothing until Flush.
func (w *Writer) Write(record []byte) {
	w.records++
	for i := range w.outlet.routes {
		switch r := &w.outlet.routes[i]; r.kind {
		case metadv1.EdgeType_EDGE_TYPE_BROADCAST:
			for _, link := range r.links {
				w.add(target{link: link}, record)
			}
		case metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE:
			w.add(r.to(r.partners[w.actor]), record)
		default:
			w.add(r.to(r.owners.Owner(vnode.Of(record, r.owners.Count()))), record)
		}
	}
}

func (r *route) to(owner workerslot.Owner) target {
	return target{link: r.links[owner.Slot.Worker], actor: owner.Actor}
}

func (w *Writer) add(to target, record []byte) {
	batch := w.batches[to]
	if batch == nil {
		batch = new(Batch)
		w.batches[to] = batch
	}
	*batch = batch.with(record)
	w.bytes += len(record) + 1
}

// Written returns the number of records since the last Flush.
func (w *Writer) Written() int { return w.records }

// Full reports whether there is enough to flush, even though more input is at hand.
func (w *Writer) Full() bool { return w.bytes >= window/4 }

// Flush sends all that was written, and waits for room where there is none.
func (w *Writer) Flush(ctx context.Context) error {
	for to, batch := range w.batches {
		if err := to.link.push(ctx, &enginepb.Frame{ActorId: uint32(to.actor), Records: *batch}, w.Blocked); err != nil {
			return err
		}
	}
	clear(w.batches)
	w.bytes, w.records = 0, 0
	return nil
}
