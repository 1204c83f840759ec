package protocol

import metadv1 "github.com/metad/metad/api/metad/v1"

// probe asks the engine what holds up an epoch, unless it has yet to answer the last such question.
func (j *job) probe(task Probe, epoch Epoch) {
	if j.probing == 0 {
		j.probing = epoch
		j.order(task)
	}
}

// probeDone takes the result of a Probe. A result that names nothing is reported too,
// because metad shows the last Holdup until another replaces it.
func (m *Machine) probeDone(j *job, task Probe, result Result) {
	epoch := j.probing
	j.probing = 0
	switch {
	case result.Err != nil:
		m.fail(j, 0, result.Err)
	case task.Commit && epoch == j.committed && m.confirming[j.run.Job] != nil:
		m.outbox.holdUp(j, epoch, Result{Obstacle: result.Obstacle})
	case !task.Commit && epoch == j.epoch && j.phase.passing():
		m.outbox.holdUp(j, epoch, result)
	}
}

func (o *outbox) holdUp(j *job, epoch Epoch, result Result) {
	holdup := &metadv1.Holdup{JobId: uint32(j.run.Job), Epoch: uint64(epoch), ActorIds: convert[uint32](result.Busy)}
	if result.Obstacle != nil {
		holdup.Reason = errorText(result.Obstacle)
	}
	o.holdups = append(o.holdups, holdup)
}
