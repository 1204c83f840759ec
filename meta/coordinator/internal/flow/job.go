package flow

import (
	"iter"
	"slices"

	"github.com/bits-and-blooms/bitset"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/quote"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/workerslot"
)

// A Job is what the leader tracks of one job, besides the catalog's record.
type Job struct {
	id   catalog.JobID
	flow *Dataflow
	// hosts are the workers with its actors, in id order. The participants are those, and during a
	// change also the workers that it joins or leaves.
	hosts, participants []workerslot.WorkerID
	// creating is the job as planned, until the change that creates it has ended.
	creating *catalog.Job
	watchers []StartWatcher
	// unconfirmed says that no worker has told this leader yet that it runs the job as it is stored.
	unconfirmed bool

	// These last for one round.
	awaited  bitset.BitSet // by index in participants
	prepares map[workerslot.WorkerID]*metadv1.Prepare
	holdups  map[workerslot.WorkerID]Holdup
	acks     acks
}

// A StartWatcher waits for a job that is down to run again.
type StartWatcher interface {
	// StartEnded says why the job did not start, or with "" that it did.
	StartEnded(trouble string)
}

// ID returns the job's id.
func (j *Job) ID() catalog.JobID { return j.id }

// Dataflow returns the dataflow that the job is in now.
func (j *Job) Dataflow() *Dataflow { return j.flow }

// Hosts returns the workers that have the job's actors, in id order. It must only be read.
func (j *Job) Hosts() []workerslot.WorkerID { return j.hosts }

// WatchStart tells w, once, how the job's next start ends.
func (j *Job) WatchStart(w StartWatcher) { j.watchers = append(j.watchers, w) }

func (j *Job) endStart(trouble string) {
	for _, w := range j.watchers {
		w.StartEnded(trouble)
	}
	j.watchers = nil
}

func has(sorted []workerslot.WorkerID, w workerslot.WorkerID) bool {
	_, found := slices.BinarySearch(sorted, w)
	return found
}

func (j *Job) awaits(w workerslot.WorkerID) bool {
	i, found := slices.BinarySearch(j.participants, w)
	return found && j.awaited.Test(uint(i))
}

func (j *Job) awaitedWorkers() iter.Seq[workerslot.WorkerID] {
	return func(yield func(workerslot.WorkerID) bool) {
		for i := range j.awaited.EachSet() {
			if !yield(j.participants[i]) {
				return
			}
		}
	}
}

// hasLeft reports whether a stored change has taken the last of the job's actors off a participant.
func (j *Job) hasLeft(w workerslot.WorkerID) bool {
	return j.flow.round != nil && j.flow.round.stage == confirming && !has(j.hosts, w)
}

// run returns the run that the job's workers should have.
func (j *Job) run() catalog.Run {
	if stored := j.flow.set.head.Job(j.id); stored != nil {
		return stored.Run
	}
	return j.creating.Run
}

// quote makes a worker's error about the job fit for logs and readers.
func (j *Job) quote(w workerslot.WorkerID, text string) string {
	configs := j.flow.set.journal.Configs(j.id)
	for _, f := range slices.Concat(j.prepares[w].GetFragments(), j.prepares[w].GetNextFragments()) {
		configs = append(configs, string(f.GetConfig()))
	}
	return quote.Error(text, configs)
}

// sessions yields the streams of those participants that have one.
func (j *Job) sessions() iter.Seq[*wire.Session] { return j.flow.set.sessionsOf(j.participants) }

// Needs reports whether the job has actors on a worker, or is waiting for it in a change. A worker
// that has handed its last actors over, and has said so, is not needed while others load them.
func (j *Job) Needs(w workerslot.WorkerID) bool {
	return has(j.participants, w) && (!j.hasLeft(w) || j.awaits(w))
}
