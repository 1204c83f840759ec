package protocol

import (
	"slices"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/workerslot"
)

// Step takes a message of the stream that was last welcomed.
func (m *Machine) Step(step *metadv1.Step) {
	if !m.attached {
		return
	}
	m.revision = max(m.revision, step.GetRevision())
	for _, p := range step.GetPeers() {
		m.peers[workerslot.WorkerID(p.GetWorkerId())] = p.GetAddress()
	}
	for _, item := range step.GetItems() {
		m.takeItem(item)
	}
}

func (m *Machine) takeItem(item *metadv1.Item) {
	switch kind := item.GetKind().(type) {
	case *metadv1.Item_Prepare:
		m.prepare(kind.Prepare)
	case *metadv1.Item_Abort:
		if j := m.jobs[JobID(kind.Abort.GetJobId())]; j != nil && j.hasPrepared(changeID(kind.Abort.GetChangeId())) {
			m.abort(j)
		}
	case *metadv1.Item_Barrier:
		m.barrierAll(kind.Barrier)
	case *metadv1.Item_Commit:
		m.commitAll(kind.Commit)
	case *metadv1.Item_Start:
		m.applyTo(kind.Start.GetJobId(), func(j *job) error { return m.start(j, kind.Start) })
	case *metadv1.Item_Stop:
		if j := m.jobs[JobID(kind.Stop.GetJobId())]; j != nil {
			m.drop(j)
		}
	case *metadv1.Item_ListSplits:
		m.applyTo(kind.ListSplits.GetJobId(), func(j *job) error { return j.list(kind.ListSplits, m.term) })
	case *metadv1.Item_AssignSplits:
		m.applyTo(kind.AssignSplits.GetJobId(), func(j *job) error { return j.assign(kind.AssignSplits) })
	case *metadv1.Item_Keep:
		if j := m.jobs[JobID(kind.Keep.GetJobId())]; j != nil {
			j.keep = convert[Epoch](kind.Keep.GetEpochs())
		}
	case *metadv1.Item_Review:
		m.review(kind.Review)
	case *metadv1.Item_Warm:
		m.warm(kind.Warm)
	case *metadv1.Item_EndWarm:
		m.endWarm(WarmID(kind.EndWarm.GetWarmId()))
	case *metadv1.Item_WarmPins:
		m.warmer.pin(kind.WarmPins)
	case *metadv1.Item_Waiting:
		m.waiting = kind.Waiting.GetReason()
	case *metadv1.Item_Forget:
		for _, id := range convert[FragmentID](kind.Forget.GetFragmentIds()) {
			if !m.forgetting[id] {
				m.forgetting[id] = true
				m.orders = append(m.orders, Order{Task: Forget{Cluster: m.cluster, Fragment: id}})
			}
		}
	}
}

// applyTo applies an item to a job, unless the job is absent or has failed. An error fails the job.
func (m *Machine) applyTo(id uint32, apply func(*job) error) { m.applyToAll([]uint32{id}, apply) }

func (m *Machine) applyToAll(ids []uint32, apply func(*job) error) {
	found := make([]*job, 0, 512)
	for _, id := range ids {
		if j := m.jobs[JobID(id)]; j != nil {
			found = append(found, j)
		}
	}
	// This pass also brings the jobs into the CPU's cache. In so short a loop the misses overlap,
	// and they are most of a checkpoint's cost.
	found = slices.DeleteFunc(found, func(j *job) bool { return j.phase.stopped() })
	for _, j := range found {
		if j.phase.stopped() {
			continue // It is named twice, and failed the first time.
		}
		if err := apply(j); err != nil {
			m.fail(j, 0, errors.Wrap(err, "protocol violation"))
		}
	}
}
