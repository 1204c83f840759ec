package catalog

import (
	"cmp"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	storedv1 "github.com/metad/metad/catalog/internal/stored/v1"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// Decoding checks what the rest of metad relies on, but not the limits on specs: those may change,
// and what was accepted once must always load.

var errZeroID = errors.New("it has the id 0")

func decodeHeader(m *storedv1.Header) (Header, error) {
	h := Header{
		ClusterID: m.ClusterId, Term: Term(m.Term), Revision: Revision(m.Revision), NextWorker: workerslot.WorkerID(m.NextWorker),
		Reserved:      IDs{JobID(m.ReservedJob), FragmentID(m.ReservedFragment), workerslot.ActorID(m.ReservedActor)},
		RestoredTerm:  Term(m.RestoredTerm),
		HadSavepoints: m.HadSavepoints,
	}
	if h == (Header{}) {
		return h, errors.New("it is empty")
	}
	return h, nil
}

func decodeWorker(m *storedv1.Worker) (*Worker, error) {
	if m.Id == 0 {
		return nil, errZeroID
	}
	return &Worker{
		ID: workerslot.WorkerID(m.Id), Name: m.Name, Address: m.Address,
		Parallelism: int(m.Parallelism), MaxActors: int(m.MaxActors), Labels: m.Labels, Murmur2: m.Murmur2,
		Incarnation: Incarnation(m.Incarnation), Nonce: m.Nonce,
		Cordoned: m.Cordoned, Drained: m.Drained, Leaving: m.Leaving, Lost: m.Lost, Left: m.Left, Avoidance: decodeAvoidance(m.Avoidance),
	}, checkName("name", m.Name)
}

// decodeJob leaves out the parts that have records of their own.
func decodeJob(m *storedv1.Job) (*Job, error) {
	j := &Job{
		ID: JobID(m.Id), Name: m.Name,
		Settings: Settings{
			Policy: Policy(m.Policy), VNodes: int(m.Vnodes), Placement: m.Placement, MaxConcurrent: int(m.MaxConcurrent),
			SplitBatch: int(m.SplitBatch), CheckpointInterval: time.Duration(m.CheckpointIntervalNanos),
		},
		State: State(slices.Index(storedStates, m.State)), Revision: Revision(m.Revision), Run: Run(m.Run),
		Set: m.Set, Restarts: int(m.Restarts), LastError: m.LastError, LastErrorAt: decodeTime(m.LastErrorAt), Rewound: m.Rewound,
	}
	if m.BalanceByLoad {
		j.Balance = BalanceLoad
	}
	if a := m.Autoscale; a != nil {
		j.Autoscale = Autoscale{Min: int(a.Min), Max: int(a.Max), Target: a.Target, DownAfter: time.Duration(a.DownAfterNanos)}
	}
	if m.Murmur2 {
		j.Hash = vnode.Murmur2
	}
	switch {
	case j.ID == 0:
		return nil, errZeroID
	case j.State < 0:
		return nil, errors.Newf("state %d is unknown", m.State)
	case len(m.Fragments) == 0:
		return nil, errors.New("it has no fragments")
	}
	for _, epoch := range m.Keep {
		j.Keep = append(j.Keep, Epoch(epoch))
	}
	for _, e := range m.Edges {
		edge := Edge{From: FragmentID(e.From), To: FragmentID(e.To), Type: EdgeType(slices.Index(storedEdgeTypes, e.Type))}
		if edge.Type < 0 {
			return nil, errors.Newf("edge type %d is unknown", e.Type)
		}
		j.Edges = append(j.Edges, edge)
	}
	if err := cmp.Or(checkName("name", j.Name), checkRange("vnodes", j.VNodes, 1, vnode.MaxCount), checkStoredPolicy(j.Policy, j.VNodes),
		j.Autoscale.validate(j.VNodes)); err != nil {
		return nil, err
	}
	return j, decodeFragments(j, m.Fragments)
}

func decodeFragments(j *Job, stored []*storedv1.Fragment) error {
	named := map[string]bool{}
	for i, m := range stored {
		f := &Fragment{
			ID: FragmentID(m.Id), Name: m.Name, Operator: m.Operator, Single: m.Single,
			Policy: Policy(m.Policy), FirstEpoch: Epoch(m.FirstEpoch), Origin: decodeOrigin(m.Origin),
		}
		if m.Source {
			f.Source = &Source{}
		}
		err := cmp.Or(checkName("name", f.Name), checkStoredPolicy(f.Policy, j.VNodes))
		switch {
		case f.ID == 0:
			err = errZeroID
		case named[f.Name]:
			err = errors.Newf("the name %s is given twice", f.Name)
		}
		if err != nil {
			return errors.Wrapf(err, "fragments[%d]", i)
		}
		named[f.Name] = true
		j.Fragments = append(j.Fragments, f)
	}
	return nil
}

func checkStoredPolicy(p Policy, vnodes int) error {
	return checkRange("parallelism", int(p), int(ByLoad), vnodes)
}

// A layoutDecoder keeps its buffers from one layout to the next.
type layoutDecoder struct {
	actors []workerslot.Actor
	ranges []vnode.Range
}

func (d *layoutDecoder) decode(m *storedv1.Layout, vnodes int) (*workerslot.Layout, error) {
	if err := checkColumns(m, vnodes); err != nil {
		return nil, err
	}
	d.actors, d.ranges = d.actors[:0], d.ranges[:0]
	for i, first := range m.RangeFirsts {
		d.ranges = append(d.ranges, vnode.Range{First: vnode.ID(first), Last: vnode.ID(first + m.RangeLengths[i] - 1)})
	}
	var id workerslot.ActorID
	ranges := d.ranges
	for i, count := range m.RangeCounts {
		id += workerslot.ActorID(m.IdSteps[i])
		bitmap, err := vnode.FromRanges(vnodes, ranges[:count]...)
		if err != nil {
			return nil, errors.Wrapf(err, "actor %d", id)
		}
		d.actors = append(d.actors, workerslot.Actor{ID: id, Worker: workerslot.WorkerID(m.Workers[i]), VNodes: bitmap})
		ranges = ranges[count:]
	}
	return workerslot.NewLayout(vnodes, d.actors)
}

// checkColumns makes the columns safe to index, and bounds the work that they can ask for.
func checkColumns(m *storedv1.Layout, vnodes int) error {
	actors, ranges := len(m.IdSteps), len(m.RangeFirsts)
	switch {
	case int(m.Vnodes) != vnodes:
		return errors.Newf("it has %d vnodes, but its job has %d", m.Vnodes, vnodes)
	case len(m.Workers) != actors || len(m.RangeCounts) != actors || len(m.RangeLengths) != ranges || sum(m.RangeCounts) != uint64(ranges):
		return errors.New("its columns differ in length")
	case actors > vnodes || sum(m.RangeLengths) != uint64(vnodes):
		return errors.Newf("its %d actors have %d vnodes, not %d", actors, sum(m.RangeLengths), vnodes)
	}
	return nil
}

func sum(column []uint32) (total uint64) {
	for _, n := range column {
		total += uint64(n)
	}
	return total
}

func decodeSource(m *storedv1.Source) Source {
	return Source{Cursor: m.Cursor, Ended: m.Ended, Endless: m.Endless, Finished: int(m.Finished)}
}

func decodeSplit(m *storedv1.Split) Split {
	return Split{
		ID: SplitID(m.Id), Actor: workerslot.ActorID(m.Actor), Data: m.Data, Size: m.Size,
		Preferred: m.Preferred, Endless: m.Endless, Withdrawn: m.Withdrawn,
	}
}

func decodeEvent(m *storedv1.Event) Event {
	return Event{Sequence: m.Sequence, Time: decodeTime(m.Time), Kind: m.Kind, Subject: m.Subject, Message: m.Message, Caller: m.Caller}
}

func decodeReceipt(m *storedv1.Receipt) *Receipt {
	return &Receipt{
		ID: RequestID(m.Id), Digest: m.Digest, Time: decodeTime(m.Time), Answer: m.Answer, Starting: JobID(m.StartingJob), Failure: m.Failure,
	}
}

func decodeTime(m *storedv1.Time) time.Time {
	if m == nil {
		return time.Time{}
	}
	return time.Unix(m.Seconds, int64(m.Nanos)).UTC()
}
