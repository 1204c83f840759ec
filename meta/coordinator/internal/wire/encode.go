package wire

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// Definitions encodes what a job's fragments are.
func Definitions(j *catalog.Job) []*metadv1.FragmentDefinition {
	definitions := make([]*metadv1.FragmentDefinition, len(j.Fragments))
	for i, f := range j.Fragments {
		definitions[i] = &metadv1.FragmentDefinition{
			Id: uint32(f.ID), Name: f.Name, Operator: f.Operator, Config: []byte(f.Config),
			Source: f.Source != nil, FirstEpoch: uint64(f.FirstEpoch), Origin: encodeOrigin(j, f), Hash: encodeHash(j),
		}
	}
	return definitions
}

// encodeHash leaves the default out, so that workers which do not know the field are never sent it.
func encodeHash(j *catalog.Job) metadv1.Hash {
	if j.Hash == vnode.CRC32 {
		return metadv1.Hash_HASH_UNSPECIFIED
	}
	return metadv1.HashOf(j.Hash)
}

// encodeOrigin returns nil once the job has saved state of its own.
func encodeOrigin(j *catalog.Job, f *catalog.Fragment) *metadv1.Origin {
	if f.FirstEpoch != j.Committed || f.Origin == (catalog.Origin{}) {
		return nil
	}
	return &metadv1.Origin{FragmentId: uint32(f.Origin.Fragment), Epoch: uint64(f.Origin.Epoch)}
}

func encodeLayout(id catalog.FragmentID, l *workerslot.Layout) *metadv1.Layout {
	actors, runs := l.Actors(), l.Mapping().Runs()
	encoded := &metadv1.Layout{
		FragmentId: uint32(id),
		ActorIds:   make([]uint32, len(actors)), WorkerIds: make([]uint32, len(actors)),
		RunLengths: make([]uint32, len(runs)), RunActors: make([]uint32, len(runs)),
	}
	for i, a := range actors {
		encoded.ActorIds[i], encoded.WorkerIds[i] = uint32(a.ID), uint32(a.Worker)
	}
	for i, run := range runs {
		index, _ := slices.BinarySearch(encoded.ActorIds, uint32(run.Owner.Actor))
		encoded.RunLengths[i], encoded.RunActors[i] = uint32(run.Last-run.First+1), uint32(index)
	}
	return encoded
}

var edgeTypes = [...]metadv1.EdgeType{
	catalog.Hash:      metadv1.EdgeType_EDGE_TYPE_HASH,
	catalog.Broadcast: metadv1.EdgeType_EDGE_TYPE_BROADCAST,
	catalog.Simple:    metadv1.EdgeType_EDGE_TYPE_SIMPLE,
	catalog.NoShuffle: metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE,
}

func encodeEdges(cat *catalog.Catalog, edges []catalog.Edge) []*metadv1.Edge {
	encoded := make([]*metadv1.Edge, len(edges))
	for i, e := range edges {
		to := cat.JobOf(e.To)
		encoded[i] = &metadv1.Edge{
			FromFragmentId: uint32(e.From), ToFragmentId: uint32(e.To), Type: edgeTypes[e.Type],
			FromJobId: uint32(cat.JobOf(e.From).ID), ToJobId: uint32(to.ID), Run: uint64(to.Run), Hash: encodeHash(to),
		}
	}
	return encoded
}

// Convert changes the type of some ids, between ours and the wire's.
func Convert[To, From ~uint32 | ~uint64](from []From) []To {
	if len(from) == 0 {
		return nil
	}
	to := make([]To, len(from))
	for i, id := range from {
		to[i] = To(id)
	}
	return to
}
