package protocol

import (
	"slices"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// prepared is a change that has had a Prepare, but no Barrier or Start.
type prepared struct {
	id     changeID
	change *Change
	built  bool // The engine has finished its Prepare.
}

func (j *job) hasPrepared(id changeID) bool { return j.prepared != nil && j.prepared.id == id }

// basePlan returns the plan that a Prepare of the same run adds to.
func (j *job) basePlan() *Plan {
	if j.plan == nil {
		return j.prepared.change.After
	}
	return j.plan
}

// prepare orders the engine to build a change, unless the item is a repeat or must be refused.
func (m *Machine) prepare(p *metadv1.Prepare) {
	id, jobID := changeID(p.GetChangeId()), JobID(p.GetJobId())
	var base *Plan
	switch j := m.jobs[jobID]; {
	case id == 0:
		m.outbox.answerPrepare(jobID, id, errors.New("protocol violation: the change has no id"))
		return
	case j == nil:
	case j.run.Number != RunNumber(p.GetRun()):
		m.drop(j)
	case j.phase == phaseFailed:
		m.outbox.answerPrepare(jobID, id, errors.Newf("the job has failed here: %s", j.failure.GetError()))
		return
	case j.hasPrepared(id) && !j.prepared.built:
		return // The answer follows when the engine is done.
	case j.hasPrepared(id) || j.planChange == id:
		m.outbox.answerPrepare(jobID, id, nil)
		return
	case j.ended():
		base = j.plan
		m.drop(j)
	default:
		if base = j.basePlan(); j.prepared != nil {
			m.abort(j)
		}
	}
	plan, err := planDecoder{worker: m.worker, decodeLayout: m.config.DecodeLayout}.plan(p, base)
	if err != nil {
		m.outbox.answerPrepare(jobID, id, errors.Wrap(err, "protocol violation"))
		return
	}
	j := m.jobFor(p)
	j.keep = convert[Epoch](p.GetKeepEpochs())
	j.prepared = &prepared{id: id, change: &Change{
		Before: j.plan, After: plan, Released: decodeSplitIDs(p.GetReleasedSplits()),
		Stop: p.GetStop(), Next: decodeFragments(p.GetNextFragments()),
		StorageID: p.GetStorageId(), RunningEpoch: Epoch(p.GetRunningEpoch()),
	}}
	j.enqueue(Prepare{Change: j.prepared.change})
}

// jobFor returns the job of a Prepare, and begins a run if there is none.
func (m *Machine) jobFor(p *metadv1.Prepare) *job {
	id := JobID(p.GetJobId())
	if m.jobs[id] == nil {
		m.jobs[id] = m.slab.add(Run{
			Cluster: m.cluster, Worker: m.worker, Job: id, Name: p.GetJobName(), Number: RunNumber(p.GetRun()), Silence: m.silence,
		}, &m.output)
	}
	return m.jobs[id]
}

// prepareDone takes the result of a Prepare.
func (m *Machine) prepareDone(j *job, change *Change, err error) {
	if j.prepared == nil || j.prepared.change != change {
		return // It was aborted, and its Abort is next in the queue.
	}
	j.prepared.built = true
	m.outbox.answerPrepare(j.run.Job, j.prepared.id, err)
	if err != nil {
		m.abort(j)
		return
	}
	for _, f := range change.After.Fragments {
		if s := j.splits.source(f.ID); s != nil {
			j.nextListing(s)
		}
	}
}

// abort discards the prepared change, and the job if it has nothing else.
func (m *Machine) abort(j *job) {
	if j.plan == nil {
		m.drop(j)
		return
	}
	p := j.prepared
	j.prepared = nil
	if j.phase == phaseFailed {
		return
	}
	queued := slices.IndexFunc(j.queue, func(task Task) bool {
		_, is := task.(Prepare)
		return is
	})
	if queued >= 0 { // The engine has not seen the change, so it has nothing to discard.
		j.queue = slices.Delete(j.queue, queued, queued+1)
		return
	}
	if !p.built {
		j.order(Interrupt{})
	}
	j.enqueue(Abort{})
}

// switchTo puts the prepared change in force.
func (j *job) switchTo(change *Change) {
	j.plan, j.planChange, j.uncommitted, j.prepared = change.After, j.prepared.id, change, nil
	switch {
	case change.Stop:
		j.presence = stopping
	case j.plan.hasActors():
		j.presence = hasActors
	default:
		j.presence = movedAway
	}
}
