package flow

import (
	"fmt"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// A Holdup is a worker that has not answered in an overdue stage, and the actors that it blames.
type Holdup struct {
	// Epoch is 0 unless the operation has sent its barrier.
	Epoch catalog.Epoch
	// Worker is 0 if the stage waits for the store.
	Worker workerslot.WorkerID
	Actors []workerslot.ActorID
	// Reason is what else the worker says is in the way, such as failing storage.
	Reason string
	Stage  string
	Since  time.Time
	// Disconnected says that the worker has no stream, and is not lost yet. Only View.Holdups sets it.
	Disconnected bool
}

func (h Holdup) explained() bool { return len(h.Actors) > 0 || h.Reason != "" }

// Stall says what the dataflow waits for, if workers have kept one stage waiting for this long. Otherwise it returns "".
func (f *Dataflow) Stall(atLeast time.Duration) string {
	r := f.round
	if r == nil || r.awaited == 0 || f.set.clock.Since(r.since) < atLeast {
		return ""
	}
	_, w := r.straggler()
	return fmt.Sprintf("its %v has waited %v for worker %s", r.stage, f.set.clock.Since(r.since).Round(time.Second), f.set.members.Name(w))
}

// overdue returns the chief holdup of the dataflow's stage, or nil if that has not lasted a heartbeat yet.
func (f *Dataflow) overdue() *Holdup {
	r := f.round
	if r == nil || !f.timer.Due(r.since.Add(f.set.members.Heartbeat())) {
		return nil
	}
	if r.awaited == 0 {
		return &Holdup{Epoch: r.epoch, Stage: "store", Since: r.since}
	}
	return new(r.holdup(r.straggler()))
}

func (r *round) holdup(j *Job, w workerslot.WorkerID) Holdup {
	return Holdup{Epoch: r.epoch, Worker: w, Actors: j.holdups[w].Actors, Reason: j.holdups[w].Reason, Stage: r.stage.String(), Since: r.since}
}

// listHoldups returns the workers that owe an answer for the job. If none does, the job waits all the
// same, for the chief holdup of its dataflow.
func (j *Job) listHoldups(chief Holdup) (holdups []Holdup) {
	for w := range j.awaitedWorkers() {
		holdups = append(holdups, j.flow.round.holdup(j, w))
	}
	if len(holdups) == 0 {
		return []Holdup{chief}
	}
	return holdups
}
