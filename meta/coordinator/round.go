package coordinator

import (
	"fmt"
	"slices"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// A stage is one step of a round. It ends when the store, or every worker in the crew, has answered.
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

// These are all the rounds there are.
var (
	checkpointStages = []stage{passing, committing, notifying}
	changeStages     = []stage{reserving, preparing, passing, committing, confirming}
	rebuildStages    = []stage{reserving, preparing, starting}
	// A checkpoint that the last leader left in flight follows these.
	adoptionStages = []stage{reporting, confirming}
)

// prepareTimeout bounds a stage that holds up checkpoints but is harmless to give up.
const prepareTimeout = 30 * time.Second

// A round holds some dataflows, and takes the live ones through its stages.
type round struct {
	flows []*dataflow
	jobs  []*job // of the live flows

	stage   stage
	stages  []stage // those to come
	began   time.Time
	since   time.Time // when the stage began
	awaited int       // answers that the stage still needs
	over    bool

	epoch    catalog.Epoch
	finished map[catalog.FragmentID]map[catalog.SplitID]bool
	// changeID names what is prepared, in a change or a rebuild.
	changeID uint64
	change   *change
}

// reversible reports whether giving up the round would leave running work untouched.
func (r *round) reversible() bool { return r.change != nil && r.stage <= preparing }

// passes reports whether there is a round, and this epoch's barrier is on its way in it.
func (r *round) passes(epoch catalog.Epoch) bool {
	return r != nil && r.stage == passing && r.epoch == epoch
}

func (c *Coordinator) begin(r *round) {
	r.began = c.now
	for _, f := range r.flows {
		f.round = r
	}
	c.advance(r)
}

// advance enters the round's next stage.
func (c *Coordinator) advance(r *round) {
	if r.over {
		return
	}
	if len(r.stages) == 0 {
		c.complete(r)
		return
	}
	r.stage, r.stages, r.since = r.stages[0], r.stages[1:], c.now
	for _, f := range r.flows {
		c.stir(f)
	}
	switch r.stage {
	case committing:
		c.commit(r)
		fallthrough
	case reserving:
		c.whenDurable(func() { c.advance(r) })
	default:
		c.orderAll(r)
	}
}

func (c *Coordinator) orderAll(r *round) {
	if r.stage == passing && r.epoch == 0 {
		r.epoch = catalog.Epoch(c.stamp())
	}
	for _, j := range r.jobs {
		if r.stage == passing {
			j.flow.checkpointAt = c.nextTick(j.flow)
		}
		if r.stage == preparing && j.prepares == nil {
			continue
		}
		stored := c.durable.Job(j.id)
		if r.stage == confirming && j.prepares != nil {
			j.hosts = stored.Hosts()
		}
		for i, w := range j.crew {
			c.order(r, j, stored, w)
			if r.stage != notifying {
				j.awaited.Set(uint(i))
				r.awaited++
			}
		}
	}
	if r.awaited == 0 {
		c.advance(r)
	}
}

// order sends a worker the stage's order for a job, be it for the first time or again.
// The stored job is nil if it is being created.
func (c *Coordinator) order(r *round, j *job, stored *catalog.Job, w workerslot.WorkerID) {
	s := c.sessionOf(w)
	if s == nil {
		return
	}
	switch r.stage {
	case preparing:
		c.sendPrepare(s, j.prepares[w])
		delete(j.pins.told, w) // it replaces the worker's pins, with those of when it was planned
	case passing:
		var previous catalog.Epoch
		if stored != nil {
			previous = stored.Committed
		}
		c.sendBarrier(s, j.id, r.epoch, previous, r.changeID)
	case notifying:
		c.sendCommit(s, stored, false)
	case confirming:
		c.sendCommit(s, stored, true)
		if r.change == nil || r.change.movesSplits(stored) {
			c.sendAllSplits(s, stored)
		}
	case starting:
		c.sendKeep(s, stored)
		c.send(s, &metadv1.Item{Kind: &metadv1.Item_Start{Start: &metadv1.Start{
			ChangeId: r.changeID, JobId: uint32(j.id), Epoch: uint64(stored.Committed),
		}}})
		c.sendAllSplits(s, stored)
	default:
	}
}

// answered counts a worker's answer, if the job's round is waiting for it.
func (c *Coordinator) answered(j *job, w workerslot.WorkerID) {
	i, found := slices.BinarySearch(j.crew, w)
	if !found || !j.awaited.Test(uint(i)) {
		return
	}
	j.awaited.Clear(uint(i))
	r := j.flow.round
	if r.awaited--; r.awaited == 0 {
		c.advance(r)
	} else if c.now.Sub(r.since) >= c.heartbeat() {
		c.stir(j.flow) // its holdups have changed
	}
}

// commit edits the head once every worker has acknowledged the barrier.
func (c *Coordinator) commit(r *round) {
	if r.change != nil {
		c.commitChange(r)
	}
	for _, j := range r.jobs {
		j.flow.published, j.holdups = false, nil
		c.finishSplits(j.id, r.finished)
		c.head.Checkpoint(j.id, r.epoch, c.now)
	}
}

func (c *Coordinator) complete(r *round) {
	c.effects.Tally.addRound(r, c.now)
	confirmed := r.stage == confirming || r.stage == starting
	for _, j := range r.jobs {
		j.flow.published = j.flow.published || confirmed
	}
	c.release(r)
	switch {
	case r.change != nil:
		c.completeChange(r)
	case r.stage == starting:
		c.completeRebuild(r.flows[0])
	}
}

// release ends a round, well or badly, and frees its dataflows.
func (c *Coordinator) release(r *round) {
	r.over = true
	for _, f := range r.flows {
		f.round = nil
		for _, j := range f.jobs {
			j.awaited.ClearAll()
			j.prepares, j.holdups = nil, nil
			c.resumeSettling(j)
		}
		c.stir(f)
	}
}

// checkDeadline gives up on a stage that workers have not answered in time.
func (c *Coordinator) checkDeadline(r *round, f *dataflow) {
	timeout := c.cfg.CheckpointTimeout
	if r.stage == preparing {
		timeout = min(timeout, prepareTimeout)
	}
	// A worker that does not report is lost soon enough.
	if r.awaited == 0 || r.stage == reporting || !c.dueIn(f, r.since.Add(timeout)) {
		return
	}
	j, w := r.laggard()
	cause := fmt.Sprintf("the %v timed out after %v on worker %s", r.stage, timeout, c.workerName(w))
	if actors := j.holdups[w]; len(actors) > 0 {
		cause += fmt.Sprintf(", held up by actors %v", actors)
	}
	if r.reversible() {
		c.abandon(r, catalog.Refuse(catalog.ErrForbidden, "look at that worker's log, then try again", "%s", cause))
	} else {
		c.fail(j.flow, fault{kind: TimedOut, cause: cause, own: true})
	}
}

// laggard returns a job and a worker that the round waits for, if possible one that blames an actor.
func (r *round) laggard() (laggard *job, on workerslot.WorkerID) {
	for _, j := range r.jobs {
		for w := range j.awaitedWorkers() {
			if laggard == nil || (len(laggard.holdups[on]) == 0 && len(j.holdups[w]) > 0) {
				laggard, on = j, w
			}
		}
	}
	return laggard, on
}
