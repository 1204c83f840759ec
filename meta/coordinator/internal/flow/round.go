package flow

import (
	"slices"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/splits"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/workerslot"
)

// A stage is one step of a round. It ends when the store, or every participant, has answered.
type stage int

const (
	reserving  stage = iota // the store takes what the round was planned on: ids, a run, splits
	preparing               // workers build the new actors
	passing                 // the barrier passes every actor
	committing              // the store takes the epoch, and the change
	notifying               // workers are told of the commit; nothing is awaited
	confirming              // workers are told of the commit, and act on it
	starting                // workers run the prepared actors from the committed epoch
	reporting               // workers tell a new leader where they stand
)

func (s stage) String() string {
	return [...]string{"reserve", "prepare", "barrier", "commit", "notice", "confirmation", "start", "report"}[s]
}

// An operation is what a round is for: one of those that the package's comment lists.
type operation interface {
	stages() []stage
	// complete follows the last stage. The round has freed its dataflows by then.
	complete(*round)
}

// A requestedOperation is one that somebody waits for, such as a change or a halt. Up to its barrier
// it can be given up, and running work is then untouched.
type requestedOperation interface {
	operation
	// abort takes the place of complete if the round ends early.
	abort(*round, error)
}

// A round takes an operation through its stages.
type round struct {
	set *Set
	op  operation
	// flows are those that it holds. Only the jobs take part, which leaves out those that are not running.
	flows []*Dataflow
	jobs  []*Job

	stage     stage
	remaining []stage
	began     time.Time
	since     time.Time // when the stage began
	barrierAt time.Time // when this leader sent the barrier
	awaited   int       // answers that the stage still needs
	over      bool

	// changeID names what the workers prepare, and epoch the barrier, if the operation has those stages.
	changeID uint64
	epoch    catalog.Epoch
	finished splits.Finished
	refusals refusals
}

func (r *round) requested() bool {
	_, is := r.op.(requestedOperation)
	return is
}

// reversible reports whether giving up the round would leave running work untouched.
func (r *round) reversible() bool { return r.requested() && r.stage <= preparing }

// allowsListing reports whether sources may be given more splits. They may not during a change, which
// was planned without them, or before an adoption has brought the workers up to date.
func (r *round) allowsListing() bool { return !r.requested() && !r.adopting() }

// passes reports whether there is a round, and this epoch's barrier is on its way in it.
func (r *round) passes(epoch catalog.Epoch) bool {
	return r != nil && r.stage == passing && r.epoch == epoch
}

// confirms reports whether there is a round, and it waits for a job's workers to carry out this epoch's commit.
func (r *round) confirms(j *Job, epoch catalog.Epoch) bool {
	return r != nil && (r.stage == confirming || r.stage == starting) && epoch == r.set.journal.Durable().Job(j.id).Committed
}

func (r *round) begin() {
	r.began, r.remaining = r.set.clock.Now(), r.op.stages()
	for _, f := range r.flows {
		f.round = r
	}
	r.advance()
}

// advance enters the next stage.
func (r *round) advance() {
	if r.over {
		return
	}
	if r.refusals.job != nil {
		r.endRefused()
		return
	}
	if r.stage == preparing {
		r.notePrepared()
	}
	if len(r.remaining) == 0 {
		r.complete()
		return
	}
	r.stage, r.remaining, r.since = r.remaining[0], r.remaining[1:], r.set.clock.Now()
	for _, f := range r.flows {
		f.Wake()
	}
	switch r.stage {
	case committing:
		r.commit()
		fallthrough
	case reserving:
		if !r.set.journal.Defer(nextStage{r}) {
			r.advance()
		}
	default:
		r.orderAll()
	}
}

// A Waiter is a step of this package that waits for the store.
type Waiter interface {
	AwaitsWrite()
	// Resume takes the step, once the journal has given it back.
	Resume()
}

type nextStage struct{ round *round }

func (nextStage) AwaitsWrite() {}
func (n nextStage) Resume()    { n.round.advance() }

// orderAll sends the stage's orders, and awaits their answers.
func (r *round) orderAll() {
	if r.stage == passing {
		r.barrierAt = r.since
		if r.epoch == 0 {
			r.epoch = catalog.Epoch(r.set.journal.Stamp())
		}
	}
	for _, j := range r.jobs {
		j.holdups = nil // they were of an earlier stage
		stored := r.set.journal.Durable().Job(j.id)
		switch {
		case r.stage == preparing && j.prepares == nil:
			continue // nothing changes for it, so it only passes the barrier
		case r.stage == passing:
			j.flow.checkpointAt = j.flow.nextTick()
		case r.stage == confirming && j.prepares != nil:
			j.hosts = stored.Hosts()
		}
		for _, w := range j.participants {
			if s := r.set.members.Session(w); s != nil {
				r.order(s, j, stored)
			}
		}
		if r.stage != notifying {
			j.awaited.FlipRange(0, uint(len(j.participants)))
			r.awaited += len(j.participants)
		}
	}
	if r.awaited == 0 {
		r.advance()
	}
}

// order sends a worker the stage's order for a job, for the first time or again. The stored job is
// nil if it is being created.
func (r *round) order(s *wire.Session, j *Job, stored *catalog.Job) {
	switch r.stage {
	case preparing:
		s.Prepare(j.prepares[s.Worker])
		r.set.pins.Invalidate(j.id, s.Worker)
	case passing:
		var previous catalog.Epoch
		if stored != nil {
			previous = stored.Committed
		}
		s.Barrier(j.id, r.epoch, previous, r.changeID)
	case notifying:
		r.set.sendCommit(s, stored, false)
	case confirming:
		r.set.sendCommit(s, stored, true)
		if ch, is := r.op.(*change); r.adopting() || is && ch.movesSplits(stored) {
			splits.SendAll(s, stored)
		}
	case starting:
		r.set.pins.Announce(s, stored)
		s.Start(j.id, stored.Committed, r.changeID)
		splits.SendAll(s, stored)
	default:
	}
}

func (s *Set) sendCommit(to *wire.Session, stored *catalog.Job, confirm bool) {
	s.pins.Announce(to, stored)
	to.Commit(stored.ID, stored.Committed, confirm)
}

// answered counts a worker's answer for a job, if the stage is waiting for it.
func (r *round) answered(j *Job, w workerslot.WorkerID) {
	i, found := slices.BinarySearch(j.participants, w)
	if !found || !j.awaited.Test(uint(i)) {
		return
	}
	j.awaited.Clear(uint(i))
	if r.awaited--; r.awaited == 0 {
		r.advance()
	} else if r.set.clock.Since(r.since) >= r.set.members.Heartbeat() {
		j.flow.Wake() // its status names the workers that are late
	}
}

// commit edits the head, once every worker has acknowledged the barrier.
func (r *round) commit() {
	if ch, is := r.op.(*change); is {
		ch.commit(r)
	}
	for _, j := range r.jobs {
		j.flow.published = false
		r.finished.RemoveFrom(r.set.head, j.id)
		r.set.head.Checkpoint(j.id, r.epoch, r.set.clock.Now())
	}
	if s, is := r.op.(*savepoint); is {
		s.commit()
	}
}

func (r *round) complete() {
	confirmed := r.stage == confirming || r.stage == starting
	for _, j := range r.jobs {
		j.flow.published = j.flow.published || confirmed
	}
	r.release()
	r.op.complete(r)
}

// release ends the round, well or badly, and frees its dataflows.
func (r *round) release() {
	r.over = true
	for _, f := range r.flows {
		f.round = nil
		for _, j := range f.jobs {
			j.awaited.ClearAll()
			j.prepares, j.holdups = nil, nil
		}
		f.becameIdle()
	}
}

// abort ends the round early. If workers are preparing a change, they discard it.
func (r *round) abort(err error) {
	if r.reversible() && r.stage == preparing {
		for _, j := range r.jobs {
			if j.prepares != nil {
				r.discard(j)
			}
		}
	}
	r.release()
	if op, is := r.op.(requestedOperation); is {
		op.abort(r, err)
	}
}

// discard has a job's participants throw away what they have prepared.
func (r *round) discard(j *Job) {
	for s := range j.sessions() {
		s.Abort(j.id, r.changeID)
	}
}
