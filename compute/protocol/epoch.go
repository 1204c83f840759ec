package protocol

import (
	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

func (m *Machine) barrierAll(b *metadv1.Barrier) {
	plain := Task(Barrier{Epoch: Epoch(b.GetEpoch()), Previous: Epoch(b.GetPreviousEpoch())})
	m.withEach(b.GetJobIds(), func(j *job) error { return m.barrier(j, b, plain) })
}

// barrier orders the plain task, which all jobs share, unless the job has a change.
func (m *Machine) barrier(j *job, b *metadv1.Barrier, plain Task) error {
	epoch, previous := Epoch(b.GetEpoch()), Epoch(b.GetPreviousEpoch())
	switches := j.hasPrepared(changeID(b.GetChangeId()))
	switch {
	case epoch <= previous:
		return errors.Newf("barrier %d follows epoch %d", epoch, previous)
	case epoch <= j.epoch:
		if epoch == j.epoch && j.passed {
			m.outbox.ack(j)
		}
		return nil
	case switches && !j.prepared.built:
		return errors.Newf("barrier %d came before its change was prepared", epoch)
	case j.plan == nil && !switches:
		return errors.Newf("barrier %d is for a job that has not started", epoch)
	case j.plan != nil && j.epoch != j.committed:
		return errors.Newf("barrier %d came before the commit of %d", epoch, j.epoch)
	case j.plan != nil && previous != j.committed:
		return errors.Newf("barrier %d follows epoch %d, but the last commit was %d", epoch, previous, j.committed)
	case j.ended():
		return errors.Newf("barrier %d is for a job that has ended here", epoch)
	}
	j.epoch, j.committed, j.hasChange = epoch, previous, b.GetChangeId() != 0
	j.passed, j.slow, j.hungry = false, false, false
	j.reading.beginEpoch()
	switch {
	case switches && previous == 0:
		j.adopt(j.prepared.change.createdAt(epoch))
	case switches:
		j.adopt(j.prepared.change)
	}
	m.setPassing(j, true)
	if j.change == nil {
		m.enqueue(j, plain)
	} else {
		m.enqueue(j, Barrier{Epoch: epoch, Previous: previous, Change: j.change})
	}
	return nil
}

func (m *Machine) setPassing(j *job, passing bool) {
	if j.passing {
		m.passing--
	}
	if j.passing = passing; passing {
		m.passing++
	}
}

// passed takes the result of a Barrier.
func (m *Machine) passed(j *job, finished []SplitIDs) {
	j.passed = true
	j.reading.finish(finished)
	m.setPassing(j, false)
	m.outbox.ack(j)
}

// probed takes the result of a Probe. One that names no actor is reported too, since
// it replaces the last.
func (m *Machine) probed(j *job, result Result) {
	epoch := j.probing
	j.probing = 0
	switch {
	case result.Err != nil:
		m.fail(j, 0, result.Err)
	case epoch == j.epoch && !j.passed:
		m.outbox.holdups = append(m.outbox.holdups, &metadv1.Holdup{
			JobId: uint32(j.run.Job), Epoch: uint64(epoch), ActorIds: convert[uint32](result.Busy),
		})
	}
}

func (m *Machine) commitAll(c *metadv1.Commit) {
	if c.GetConfirm() {
		for _, id := range c.GetJobIds() {
			if m.jobs[JobID(id)] == nil {
				m.outbox.confirm(JobID(id), Epoch(c.GetEpoch()))
			}
		}
	}
	plain := Task(Commit{Epoch: Epoch(c.GetEpoch())})
	m.withEach(c.GetJobIds(), func(j *job) error { return m.commit(j, c, plain) })
}

// commit orders the plain task, which all jobs share, unless the job has a change or epochs to keep.
func (m *Machine) commit(j *job, c *metadv1.Commit, plain Task) error {
	epoch := Epoch(c.GetEpoch())
	switch {
	case j.plan == nil:
		return nil // It is only prepared. If it is to publish this epoch, a Start will say so.
	case epoch <= j.committed:
	case epoch != j.epoch || !j.passed:
		return errors.Newf("commit of epoch %d, which this worker has not acknowledged", epoch)
	case j.change == nil && len(j.keep) == 0:
		m.publish(j, plain)
	default:
		m.publish(j, Commit{Epoch: epoch, Change: j.change, Keep: j.keep})
	}
	if c.GetConfirm() {
		m.confirm(j, epoch)
	}
	return nil
}

func (m *Machine) start(j *job, s *metadv1.Start) error {
	id, epoch := changeID(s.GetChangeId()), Epoch(s.GetEpoch())
	switch {
	case j.plan != nil && j.switched == id && epoch <= j.committed:
	case j.plan != nil:
		return errors.Newf("start at epoch %d of a job that is running", epoch)
	case !j.hasPrepared(id) || !j.prepared.built:
		return errors.Newf("start of change %d, which is not prepared", id)
	default:
		j.epoch = epoch
		j.adopt(j.prepared.change)
		m.publish(j, Commit{Epoch: epoch, Change: j.change, Keep: j.keep, Start: true})
	}
	m.confirm(j, epoch)
	return nil
}

// publish orders the Commit of the job's epoch, and all that waited for it.
func (m *Machine) publish(j *job, commit Task) {
	change := j.change
	j.committed, j.change, j.publishing = j.epoch, nil, true
	m.enqueue(j, commit)
	if j.reading != nil {
		j.reading.forget(change)
		m.assignHeld(j)
	}
	m.reportHunger(j)
}

// confirm answers once the engine has published the epoch.
func (m *Machine) confirm(j *job, epoch Epoch) {
	if j.publishing && epoch == j.committed {
		j.confirm = true
	} else {
		m.outbox.confirm(j.run.Job, epoch)
	}
}

// published takes the result of a Commit.
func (m *Machine) published(j *job, commit Commit) {
	if j.confirm {
		m.outbox.confirm(j.run.Job, commit.Epoch)
	}
	j.publishing, j.confirm = false, false
	if commit.Change != nil && j.ended() {
		m.drop(j)
	}
}
