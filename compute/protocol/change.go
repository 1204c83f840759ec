package protocol

import (
	"slices"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// prepared is a change that has had no Barrier or Start.
type prepared struct {
	id     changeID
	change *Change
	built  bool
}

func (j *job) hasPrepared(id changeID) bool { return j.prepared != nil && j.prepared.id == id }

// latest returns the plan that a Prepare of the same run adds to.
func (j *job) latest() *Plan {
	if j.plan == nil {
		return j.prepared.change.After
	}
	return j.plan
}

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
	case j.failure != nil:
		m.outbox.answerPrepare(jobID, id, errors.Newf("the job has failed here: %s", j.failure.GetError()))
		return
	case j.hasPrepared(id) && !j.prepared.built:
		return
	case j.hasPrepared(id) || j.switched == id:
		m.outbox.answerPrepare(jobID, id, nil)
		return
	case j.ended():
		base = j.plan
		m.drop(j)
	default:
		if base = j.latest(); j.prepared != nil {
			m.abort(j)
		}
	}
	plan, err := m.decodePlan(p, base)
	if err != nil {
		m.outbox.answerPrepare(jobID, id, errors.Wrap(err, "protocol violation"))
		return
	}
	j := m.host(p)
	j.keep = convert[Epoch](p.GetKeepEpochs())
	j.prepared = &prepared{id: id, change: &Change{
		Before: j.plan, After: plan, Released: decodeSplitIDs(p.GetReleasedSplits()),
		Stop: p.GetStop(), Next: decodeFragments(p.GetNextFragments()),
	}}
	m.enqueue(j, Prepare{Change: j.prepared.change})
}

// host returns the job of a Prepare, and begins a run if there is none.
func (m *Machine) host(p *metadv1.Prepare) *job {
	id := JobID(p.GetJobId())
	if m.jobs[id] == nil {
		m.jobs[id] = m.slab.add(Run{
			Cluster: m.cluster, Worker: m.worker, Job: id, Name: p.GetJobName(), Number: RunNumber(p.GetRun()), Silence: m.silence,
		})
	}
	return m.jobs[id]
}

// built takes the result of a Prepare.
func (m *Machine) built(j *job, change *Change, err error) {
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
		if s := j.reading.source(f.ID); s != nil {
			m.nextListing(j, s)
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
	if j.failure != nil {
		return
	}
	queued := slices.IndexFunc(j.queue, func(task Task) bool {
		_, is := task.(Prepare)
		return is
	})
	if queued >= 0 {
		j.queue = slices.Delete(j.queue, queued, queued+1)
		return
	}
	if !p.built {
		m.order(j, Interrupt{})
	}
	m.enqueue(j, Abort{})
}

// adopt makes the prepared change the job's plan.
func (j *job) adopt(change *Change) {
	j.plan, j.change, j.switched, j.stopping, j.prepared = change.After, change, j.prepared.id, change.Stop, nil
	j.vacant = !j.plan.hasActors()
}
