package catalog

import (
	"time"

	"google.golang.org/protobuf/proto"

	storedv1 "github.com/metad/metad/catalog/internal/stored/v1"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// The stored enums, indexed by ours.
var (
	storedStates = []storedv1.State{
		Running:   storedv1.State_STATE_RUNNING,
		Suspended: storedv1.State_STATE_SUSPENDED,
		Finished:  storedv1.State_STATE_FINISHED,
	}
	storedEdgeTypes = []storedv1.EdgeType{
		Hash:      storedv1.EdgeType_EDGE_TYPE_HASH,
		Broadcast: storedv1.EdgeType_EDGE_TYPE_BROADCAST,
		Simple:    storedv1.EdgeType_EDGE_TYPE_SIMPLE,
		NoShuffle: storedv1.EdgeType_EDGE_TYPE_NO_SHUFFLE,
	}
)

func marshal(m proto.Message) []byte {
	value, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	if err != nil {
		panic(err) // the schema has no required field, and checks no string
	}
	return value
}

func encodeHeader(h *Header) []byte {
	return marshal(&storedv1.Header{
		ClusterId: h.ClusterID, Term: uint64(h.Term), Revision: uint64(h.Revision), NextWorker: uint32(h.NextWorker),
		ReservedJob: uint32(h.Reserved.Job), ReservedFragment: uint32(h.Reserved.Fragment), ReservedActor: uint32(h.Reserved.Actor),
		RestoredTerm:  uint64(h.RestoredTerm),
		HadSavepoints: h.HadSavepoints,
	})
}

func encodeWorker(w *Worker) []byte {
	return marshal(&storedv1.Worker{
		Id: uint32(w.ID), Name: w.Name, Address: w.Address,
		Parallelism: uint32(w.Parallelism), MaxActors: uint32(w.MaxActors), Labels: w.Labels, Murmur2: w.Murmur2,
		Incarnation: uint64(w.Incarnation), Nonce: w.Nonce,
		Cordoned: w.Cordoned, Drained: w.Drained, Leaving: w.Leaving, Lost: w.Lost, Left: w.Left, Avoidance: encodeAvoidance(w.Avoidance),
	})
}

func encodeJob(j *Job) []byte {
	m := &storedv1.Job{
		Id: uint32(j.ID), Name: j.Name, Murmur2: j.Hash == vnode.Murmur2,
		Policy: int32(j.Policy), Vnodes: uint32(j.VNodes), Placement: j.Placement, MaxConcurrent: uint32(j.MaxConcurrent),
		SplitBatch: uint32(j.SplitBatch), CheckpointIntervalNanos: int64(j.CheckpointInterval),
		State: storedStates[j.State], Revision: uint64(j.Revision), Run: uint64(j.Run),
		Set: j.Set, Restarts: uint64(j.Restarts), LastError: j.LastError, LastErrorAt: encodeTime(j.LastErrorAt), Rewound: j.Rewound, BalanceByLoad: j.Balance == BalanceLoad,
	}
	if a := j.Autoscale; a != (Autoscale{}) {
		m.Autoscale = &storedv1.Autoscale{Min: uint32(a.Min), Max: uint32(a.Max), Target: a.Target, DownAfterNanos: int64(a.DownAfter)}
	}
	for _, f := range j.Fragments {
		m.Fragments = append(m.Fragments, &storedv1.Fragment{
			Id: uint32(f.ID), Name: f.Name, Operator: f.Operator, Single: f.Single,
			Policy: int32(f.Policy), FirstEpoch: uint64(f.FirstEpoch), Origin: encodeOrigin(f.Origin), Source: f.Source != nil,
		})
	}
	for _, e := range j.Edges {
		m.Edges = append(m.Edges, &storedv1.Edge{From: uint32(e.From), To: uint32(e.To), Type: storedEdgeTypes[e.Type]})
	}
	for _, epoch := range j.Keep {
		m.Keep = append(m.Keep, uint64(epoch))
	}
	return marshal(m)
}

func encodeCommit(j *Job) []byte {
	return marshal(&storedv1.Commit{Epoch: uint64(j.Committed), Time: encodeTime(j.CommittedAt)})
}

func encodeConfig(f *Fragment) []byte { return marshal(&storedv1.Config{Config: f.Config}) }

func encodeLayout(l *workerslot.Layout) []byte {
	n := len(l.Actors())
	m := &storedv1.Layout{
		Vnodes:  uint32(l.VNodeCount()),
		IdSteps: make([]uint32, n), Workers: make([]uint32, n), RangeCounts: make([]uint32, n),
		RangeFirsts: make([]uint32, 0, n), RangeLengths: make([]uint32, 0, n),
	}
	var previous workerslot.ActorID
	for i, a := range l.Actors() {
		m.IdSteps[i], m.Workers[i], previous = uint32(a.ID-previous), uint32(a.Worker), a.ID
		for r := range a.VNodes.Ranges() {
			m.RangeCounts[i]++
			m.RangeFirsts = append(m.RangeFirsts, uint32(r.First))
			m.RangeLengths = append(m.RangeLengths, uint32(r.Last-r.First+1))
		}
	}
	return marshal(m)
}

func encodeSource(s *Source) []byte {
	return marshal(&storedv1.Source{Cursor: s.Cursor, Ended: s.Ended, Endless: s.Endless, Finished: uint64(s.Finished)})
}

func encodeSplit(s *Split) []byte {
	return marshal(&storedv1.Split{
		Id: string(s.ID), Actor: uint32(s.Actor), Data: s.Data, Size: s.Size,
		Preferred: s.Preferred, Endless: s.Endless, Withdrawn: s.Withdrawn,
	})
}

func encodeEvent(e *Event) []byte {
	return marshal(&storedv1.Event{Sequence: e.Sequence, Time: encodeTime(e.Time), Kind: e.Kind, Subject: e.Subject, Message: e.Message, Caller: e.Caller})
}

func encodeReceipt(r *Receipt) []byte {
	return marshal(&storedv1.Receipt{
		Id: string(r.ID), Digest: r.Digest, Time: encodeTime(r.Time), Answer: r.Answer, StartingJob: uint32(r.Starting), Failure: r.Failure,
	})
}

func encodeTombstone(id FragmentID, t *tombstone) []byte {
	return marshal(&storedv1.Tombstone{Fragment: uint32(id), HeldSince: uint64(t.heldSince)})
}

func encodeTime(t time.Time) *storedv1.Time {
	if t.IsZero() {
		return nil
	}
	return &storedv1.Time{Seconds: t.Unix(), Nanos: uint32(t.Nanosecond())}
}
