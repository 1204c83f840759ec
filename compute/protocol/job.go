package protocol

import (
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/workerslot"
)

// job is one run on this worker.
type job struct {
	run   Run
	index int32 // See Order.Index.
	phase phase
	out   *output
	jobState
}

// jobState is the part of a job that is cleared when the job is dropped. Like the phase, it
// follows metad's items as they arrive, and may be ahead of the engine.
type jobState struct {
	plan       *Plan    // Nil until the first Barrier or Start.
	planChange changeID // The change that brought plan.
	prepared   *prepared
	keep       []Epoch
	failure    *metadv1.Failure // Set in phaseFailed.
	splits     *splitTracker    // Nil until the first item about splits.

	// The engine gets a job's Prepare, Abort, Barrier, Commit and Assign one at a time.
	current Task // Nil if the engine has none of those.
	queue   []Task

	epoch       Epoch                 // That of the last Barrier or Start.
	epochChange changeID              // That Barrier's change_id, even if this job had nothing prepared.
	uncommitted *Change               // What the job switched to at epoch, until the Commit arrives.
	committed   Epoch                 // That of the last Commit or Start.
	savedBytes  *uint64               // What the engine saved for epoch, if it says.
	sizes       map[FragmentID]uint64 // The sizes of its state, as metad was last told them.
	probing     Epoch                 // That of the Probe in progress, or 0.

	presence presence
	// publishing says that the engine is not done with the last Commit or Start. It is not part of the
	// phase, because the next Barrier may arrive meanwhile.
	publishing bool
	hungry     bool // The engine has called Hungry since the last Barrier.
}

func (j *job) hosted() *metadv1.HostedJob {
	hosted := &metadv1.HostedJob{
		JobId: uint32(j.run.Job), Run: uint64(j.run.Number), Epoch: uint64(j.epoch), CommittedEpoch: uint64(j.committed),
		EpochHasChange: j.epochChange != 0, Stopping: j.presence == stopping,
		Error: j.failure.GetError(), Blame: j.failure.GetBlame(),
	}
	if j.prepared != nil {
		hosted.PreparedChangeId = uint64(j.prepared.id)
	}
	return hosted
}

// ended reports whether a Commit has taken the job's last actor from this worker.
func (j *job) ended() bool { return j.presence != hasActors && j.uncommitted == nil }

// order gives the engine a task at once.
func (j *job) order(task Task) {
	j.out.orders = append(j.out.orders, Order{Run: &j.run, Task: task, job: j})
}

// enqueue gives the engine a task when it is done with those enqueued before.
func (j *job) enqueue(task Task) {
	if j.current != nil {
		j.queue = append(j.queue, task)
		return
	}
	j.current = task
	j.order(task)
}

// dequeue follows the end of the current task, and orders the next if there is one.
func (j *job) dequeue() {
	if j.current = nil; len(j.queue) == 0 {
		return
	}
	j.current = j.queue[0]
	j.order(j.current)
	if j.queue = j.queue[1:]; len(j.queue) == 0 {
		j.queue = nil
	}
}

// enqueuedDone takes the result of an enqueued task. An error fails the job, except that of a
// Prepare, which only refuses the change.
func (m *Machine) enqueuedDone(j *job, task Task, result Result) {
	if _, refusable := task.(Prepare); result.Err != nil && !refusable {
		m.fail(j, 0, result.Err)
		return
	}
	switch task := task.(type) {
	case Prepare:
		m.prepareDone(j, task.Change, result.Err)
	case Barrier:
		if task.Previous != 0 { // Otherwise metad has yet to store the job, and the Commit will tell it.
			m.noteSizes(j, result.StateBytes)
		}
		m.barrierDone(j, result)
	case Commit:
		m.noteSizes(j, result.StateBytes)
		m.commitDone(j, task)
	}
	j.dequeue()
}

// fail stops a run, and keeps its record so that the failure can be reported again.
func (m *Machine) fail(j *job, actor workerslot.ActorID, err error) {
	m.stop(j, onFailure)
	j.failure = &metadv1.Failure{
		JobId: uint32(j.run.Job), Run: uint64(j.run.Number), ActorId: uint32(actor), Error: errorText(err), Blame: blameOf(err),
	}
	m.outbox.failures = append(m.outbox.failures, j.failure)
}

// drop stops a run and forgets it.
func (m *Machine) drop(j *job) {
	m.stop(j, onDrop)
	delete(m.jobs, j.run.Job)
	m.slab.remove(j)
}

// stop orders the engine to end a run, unless it has been already, and discards the run's waiting work.
func (m *Machine) stop(j *job, why event) {
	if !j.phase.stopped() {
		j.order(Stop{})
	}
	m.transition(j, why)
	delete(m.confirming, j.run.Job)
	j.queue, j.splits, j.hungry = nil, nil, false
}
