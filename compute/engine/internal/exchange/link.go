package exchange

import (
	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/enginepb"
	"github.com/metad/metad/workerslot"
)

type edgeID struct {
	cluster  string
	from, to compute.FragmentID
}

// path is an edge's way between two workers. A change that keeps a path keeps its link.
type path struct {
	edgeID
	run              compute.RunNumber
	sender, receiver workerslot.WorkerID
}

func pathOf(cluster string, edge compute.Edge, sender, receiver workerslot.WorkerID) path {
	return path{edgeID: edgeID{cluster: cluster, from: edge.From, to: edge.To}, run: edge.Run, sender: sender, receiver: receiver}
}

// linkID tells apart the links of a path that goes and comes back.
type linkID struct {
	path
	since compute.Epoch
}

func (id linkID) encode() *enginepb.Link {
	return &enginepb.Link{
		ClusterId: id.cluster, FromFragmentId: uint32(id.from), ToFragmentId: uint32(id.to), Run: uint64(id.run),
		Since: uint64(id.since), SenderId: uint32(id.sender), ReceiverId: uint32(id.receiver),
	}
}

func decodeLink(l *enginepb.Link) linkID {
	edge := compute.Edge{From: compute.FragmentID(l.GetFromFragmentId()), To: compute.FragmentID(l.GetToFragmentId()), Run: compute.RunNumber(l.GetRun())}
	return linkID{
		path:  pathOf(l.GetClusterId(), edge, workerslot.WorkerID(l.GetSenderId()), workerslot.WorkerID(l.GetReceiverId())),
		since: compute.Epoch(l.GetSince()),
	}
}
