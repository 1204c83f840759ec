package exchange

import (
	"context"
	"maps"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/enginepb"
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
	targets []target
	// partners has, for each actor and each route, the actor's target if that is a no_shuffle edge.
	partners map[workerslot.ActorID][]int
	links    map[path]*sender
	retired  []*sender
}

// route is one edge.
type route struct {
	edge    compute.Edge
	links   map[workerslot.WorkerID]*sender
	targets []int   // Its own, among the outlet's.
	owners  []int32 // The target of each vnode. A broadcast edge has none.
}

// target is an actor at the far end of a link, or with actor 0 all of them.
type target struct {
	link  *sender
	actor workerslot.ActorID
}

// NewOutlet returns an outlet with no links. It sends until ctx ends.
func (n *Node) NewOutlet(ctx context.Context, at Endpoint, fragment compute.FragmentID) *Outlet {
	return &Outlet{ctx: ctx, node: n, at: at, fragment: fragment}
}

// Barrier sends a barrier once on each link, behind all that was flushed. It never blocks.
func (o *Outlet) Barrier(epoch compute.Epoch) {
	frame := &enginepb.Frame{Barrier: uint64(epoch)}
	for _, link := range o.links {
		_ = link.push(o.ctx, frame, 0, nil) // Only a wait for room can fail.
	}
}

// Rewire switches to a plan: after the Barrier of a change, or at the start with since 0.
func (o *Outlet) Rewire(plan *compute.Plan, since compute.Epoch) {
	old := o.links
	o.routes, o.targets, o.partners, o.links = nil, nil, map[workerslot.ActorID][]int{}, map[path]*sender{}
	name := o.at.Job + "/" + plan.Fragment(o.fragment).Name
	actors := plan.Fragment(o.fragment).Actors
	for _, edge := range plan.Edges {
		if edge.From != o.fragment || len(actors) == 0 {
			continue
		}
		r := route{edge: edge, links: map[workerslot.WorkerID]*sender{}}
		for _, peer := range edge.Receivers(o.at.Worker) {
			p := pathOf(o.at.Cluster, edge, o.at.Worker, peer)
			if o.links[p] = old[p]; old[p] == nil {
				o.links[p] = o.node.startSender(o.ctx, o.at, linkID{path: p, since: since}, name)
			}
			r.links[peer] = o.links[p]
			delete(old, p)
		}
		o.addRoute(r, actors)
	}
	o.retired = slices.AppendSeq(o.retired, maps.Values(old))
}

// addRoute finds the targets of an edge whose links have been made.
func (o *Outlet) addRoute(r route, senders []workerslot.Actor) {
	add := func(to target) int {
		o.targets, r.targets = append(o.targets, to), append(r.targets, len(o.targets))
		return len(o.targets) - 1
	}
	if r.edge.Type == metadv1.EdgeType_EDGE_TYPE_BROADCAST {
		for _, link := range r.links {
			add(target{link: link})
		}
	} else {
		r.owners = make([]int32, r.edge.ToLayout.VNodeCount())
		for _, a := range r.edge.ToLayout.Actors() {
			if link := r.links[a.Worker]; link != nil { // A no_shuffle edge does not reach them all.
				index := int32(add(target{link: link, actor: a.ID}))
				for v := range a.VNodes.All() {
					r.owners[v] = index
				}
			}
		}
	}
	for _, a := range senders {
		partner := 0
		if r.edge.Type == metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE {
			partner = int(r.owners[a.VNodes.First()])
		}
		o.partners[a.ID] = append(o.partners[a.ID], partner)
	}
	o.routes = append(o.routes, r)
}

// Commit drops the links that the last Rewire ended. Their last barrier has arrived,
// or it could not have committed.
func (o *Outlet) Commit() {
	for _, link := range o.retired {
		link.stop()
	}
	o.retired = nil
}

// quota returns how many records each actor may gather, so that all together hold a quarter of an edge's windows.
func (o *Outlet) quota() int {
	quota := unlimited
	for _, r := range o.routes {
		sum := 0
		for _, link := range r.links {
			sum += int(link.limit.Load())
		}
		if r.edge.Type == metadv1.EdgeType_EDGE_TYPE_BROADCAST {
			sum /= max(len(r.links), 1)
		}
		quota = min(quota, sum/(4*len(o.partners)))
	}
	return max(quota, 1)
}
