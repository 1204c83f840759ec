package protocol

import (
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/workerslot"
)

// job is one run on this worker.
type job struct {
	run    Run
	index  int32
	halted bool // It has failed, or been dropped.
	standing
}

// standing is where this worker stands with a run. Its fields follow metad's items as
// they arrive, which may be ahead of the engine.
type standing struct {
	plan     *Plan // Nil until the first Barrier or Start.
	prepared *prepared
	switched changeID // The change that brought plan.
	keep     []Epoch
	failure  *metadv1.Failure
	reading  *reading // Nil until metad speaks of its splits.
	vacant   bool     // The plan has no actor here.

	working bool   // The engine has one of the orders that come one at a time.
	queue   []Task // Those that wait for it.

	// The last Barrier or Start.
	epoch     Epoch
	change    *Change // What it switched to, until its Commit arrives.
	probing   Epoch   // That of the Probe in progress, or 0.
	hasChange bool
	stopping  bool
	passing   bool // The engine has yet to pass it.
	passed    bool // The engine has passed it, so it is acknowledged.
	slow      bool // It was here at the last Tick.
	hungry    bool // A reader has run low since.

	// The last Commit or Start to arrive.
	publishing bool // The engine is not done with it.
	confirm    bool // metad wants to hear when it is.
	committed  Epoch
}

func (j *job) hosted() *metadv1.HostedJob {
	hosted := &metadv1.HostedJob{
		JobId: uint32(j.run.Job), Run: uint64(j.run.Number), Epoch: uint64(j.epoch),
		EpochHasChange: j.hasChange, Stopping: j.stopping, Error: j.failure.GetError(),
	}
	if j.prepared != nil {
		hosted.PreparedChangeId = uint64(j.prepared.id)
	}
	return hosted
}

// ended reports whether a Commit has taken the job's last actor from this worker.
func (j *job) ended() bool { return j.vacant && j.change == nil }

// order gives the engine a task at once.
func (m *Machine) order(j *job, task Task) {
	m.orders = append(m.orders, Order{Run: &j.run, Task: task, job: j})
}

// enqueue gives the engine a task when it is done with those enqueued before.
func (m *Machine) enqueue(j *job, task Task) {
	if j.working {
		j.queue = append(j.queue, task)
		return
	}
	j.working = true
	m.order(j, task)
}

// advance takes the result of an enqueued task, and orders the next.
func (m *Machine) advance(j *job, task Task, result Result) {
	if _, refusable := task.(Prepare); result.Err != nil && !refusable {
		m.fail(j, 0, result.Err)
		return
	}
	switch task := task.(type) {
	case Prepare:
		m.built(j, task.Change, result.Err)
	case Barrier:
		m.passed(j, result.Finished)
	case Commit:
		m.published(j, task)
	}
	if j.working = len(j.queue) > 0; j.working {
		m.order(j, j.queue[0])
		if j.queue = j.queue[1:]; len(j.queue) == 0 {
			j.queue = nil
		}
	}
}

// fail stops a run, and keeps its record so that the failure can be told again.
func (m *Machine) fail(j *job, actor workerslot.ActorID, err error) {
	m.halt(j)
	j.failure = &metadv1.Failure{JobId: uint32(j.run.Job), Run: uint64(j.run.Number), ActorId: uint32(actor), Error: errorText(err)}
	m.outbox.failures = append(m.outbox.failures, j.failure)
}

// drop stops a run and leaves nothing of it.
func (m *Machine) drop(j *job) {
	m.halt(j)
	delete(m.jobs, j.run.Job)
	m.slab.remove(j)
}

func (m *Machine) halt(j *job) {
	if !j.halted {
		m.order(j, Stop{})
	}
	m.setPassing(j, false)
	j.halted, j.queue, j.reading, j.hungry = true, nil, nil, false
}
