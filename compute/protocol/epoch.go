package protocol

import (
	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

func (m *Machine) barrierAll(b *metadv1.Barrier) {
	shared := Task(Barrier{Epoch: Epoch(b.GetEpoch()), Previous: Epoch(b.GetPreviousEpoch())})
	m.applyToAll(b.GetJobIds(), func(j *job) error { return m.barrier(j, b, shared) })
}

// barrier orders one job to pass a barrier. Jobs with no change all get the shared task, which saves
// an allocation for each.
func (m *Machine) barrier(j *job, b *metadv1.Barrier, shared Task) error {
	epoch, previous := Epoch(b.GetEpoch()), Epoch(b.GetPreviousEpoch())
	switches := j.hasPrepared(changeID(b.GetChangeId()))
	switch {
	case epoch <= previous:
		return errors.Newf("barrier %d follows epoch %d", epoch, previous)
	case epoch <= j.epoch:
		if epoch == j.epoch && j.phase.acked() {
			m.outbox.ack(j)
		}
		return nil
	case switches && !j.prepared.built:
		return errors.Newf("barrier %d came before its change was prepared", epoch)
	case j.phase == phaseNew && !switches:
		return errors.Newf("barrier %d is for a job that has not started", epoch)
	case !j.phase.allows(onBarrier):
		return errors.Newf("barrier %d came before the commit of %d", epoch, j.epoch)
	case j.phase != phaseNew && previous != j.committed:
		return errors.Newf("barrier %d follows epoch %d, but the last commit was %d", epoch, previous, j.committed)
	case j.ended():
		return errors.Newf("barrier %d is for a job that has ended here", epoch)
	}
	m.transition(j, onBarrier)
	j.epoch, j.epochChange, j.committed, j.hungry = epoch, changeID(b.GetChangeId()), previous, false
	j.splits.beginEpoch()
	switch {
	case switches && previous == 0:
		j.switchTo(j.prepared.change.createdAt(epoch))
	case switches:
		j.switchTo(j.prepared.change)
	}
	if j.uncommitted == nil {
		j.enqueue(shared)
	} else {
		j.enqueue(Barrier{Epoch: epoch, Previous: previous, Change: j.uncommitted})
	}
	return nil
}

// barrierDone takes the result of a Barrier.
func (m *Machine) barrierDone(j *job, result Result) {
	m.transition(j, onPassed)
	j.splits.finish(result.Finished)
	j.savedBytes = result.SavedBytes
	m.outbox.ack(j)
}

func (m *Machine) commitAll(c *metadv1.Commit) {
	if c.GetConfirm() {
		for _, id := range c.GetJobIds() {
			if m.jobs[JobID(id)] == nil {
				m.outbox.confirm(JobID(id), Epoch(c.GetEpoch()))
			}
		}
	}
	shared := Task(Commit{Epoch: Epoch(c.GetEpoch())})
	m.applyToAll(c.GetJobIds(), func(j *job) error { return m.commit(j, c, shared) })
}

// commit orders one job to publish an epoch. Jobs with no change and no epochs to keep all get the
// shared task.
func (m *Machine) commit(j *job, c *metadv1.Commit, shared Task) error {
	epoch, keep := Epoch(c.GetEpoch()), m.warmer.keep(j)
	switch {
	case j.phase == phaseNew:
		return nil // It is only prepared. If it is to publish this epoch, a Start will say so.
	case epoch <= j.committed: // A repeat.
	case epoch != j.epoch || !j.phase.allows(onCommit):
		return errors.Newf("commit of epoch %d, which this worker has not acknowledged", epoch)
	case j.uncommitted == nil && len(keep) == 0:
		m.publish(j, onCommit, shared)
	default:
		m.publish(j, onCommit, Commit{Epoch: epoch, Change: j.uncommitted, Keep: keep})
	}
	if c.GetConfirm() {
		m.confirm(j, epoch)
	}
	return nil
}

// start runs a prepared job from a checkpoint. To the engine, that is a Commit with no Barrier before it.
func (m *Machine) start(j *job, s *metadv1.Start) error {
	id, epoch := changeID(s.GetChangeId()), Epoch(s.GetEpoch())
	switch {
	case j.phase != phaseNew && j.planChange == id && epoch <= j.committed: // A repeat.
	case !j.phase.allows(onStart):
		return errors.Newf("start at epoch %d of a job that is running", epoch)
	case !j.hasPrepared(id) || !j.prepared.built:
		return errors.Newf("start of change %d, which is not prepared", id)
	default:
		j.epoch = epoch
		j.switchTo(j.prepared.change)
		m.publish(j, onStart, Commit{Epoch: epoch, Change: j.uncommitted, Keep: m.warmer.keep(j), Start: true})
	}
	m.confirm(j, epoch)
	return nil
}

// publish orders the Commit of the job's epoch, and then the assignments that waited for it.
func (m *Machine) publish(j *job, why event, commit Task) {
	m.transition(j, why)
	change := j.uncommitted
	j.committed, j.uncommitted, j.publishing = j.epoch, nil, true
	delete(m.confirming, j.run.Job)
	j.enqueue(commit)
	if j.splits != nil {
		j.splits.forget(change)
		j.assignHeld()
	}
	j.reportHunger()
}

// confirm sends a Confirmation once the engine has published the epoch.
func (m *Machine) confirm(j *job, epoch Epoch) {
	if j.publishing && epoch == j.committed {
		m.confirming[j.run.Job] = j
	} else {
		m.outbox.confirm(j.run.Job, epoch)
	}
}

// commitDone takes the result of a Commit.
func (m *Machine) commitDone(j *job, commit Commit) {
	if m.confirming[j.run.Job] != nil {
		delete(m.confirming, j.run.Job)
		m.outbox.confirm(j.run.Job, commit.Epoch)
	}
	j.publishing = false
	if commit.Change != nil && j.ended() {
		m.drop(j)
	}
}
