package coordinator

import (
	"fmt"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/recovery"
	"github.com/metad/metad/workerslot"
)

const (
	firstRetry, lastRetry = 100 * time.Millisecond, 10 * time.Second
	// stableAfter is how long a dataflow must run for its earlier faults to be forgotten.
	stableAfter = 10 * time.Second
	// deadlyStarts is how many starts in a row must end with a worker before the dataflow is blamed.
	deadlyStarts = 3
)

// A fault is why a dataflow cannot go on.
type fault struct {
	kind  FaultKind // empty if it was stopped at a checkpoint
	cause string
	// own says that the dataflow is to blame, and so may well fail again.
	own bool
}

// stuck reports whether a dataflow that is down should not be expected up soon.
func (h *health) stuck() bool { return h.blocked != "" || h.faults > 1 }

// dueUp reports whether a dataflow is down, and should soon be rebuilt.
func (f *dataflow) dueUp() bool { return f.jobs != nil && f.state == down && !f.stuck() }

// failAt handles a job's failure on one worker of its crew.
func (c *Coordinator) failAt(j *job, w workerslot.WorkerID, why fault) {
	switch r := j.flow.round; {
	case r != nil && r.reversible() && (!has(j.hosts, w) || r.isTrial()):
		c.abandon(r, interrupted(why)) // it ran nothing of the job yet
	case j.hasLeft(w):
		if s := c.sessionOf(w); s != nil {
			c.sendStop(s, j.id)
		}
		c.answered(j, w) // those that stay publish its share
	default:
		c.fail(j.flow, why)
	}
}

// fail stops a dataflow, which will be rebuilt from its committed epoch. A change that has sent
// its barrier takes all its dataflows along, as some of their actors may have switched to it.
func (c *Coordinator) fail(f *dataflow, why fault) {
	if !f.live() {
		return
	}
	r := f.round
	victims := []*dataflow{f}
	if r != nil && !r.reversible() {
		victims = r.flows
	}
	for _, v := range victims {
		if v.live() {
			c.takeDown(v, why)
		}
	}
	switch {
	case r == nil:
	case r.reversible():
		c.abandon(r, interrupted(why))
	default:
		c.release(r)
		if r.change != nil {
			c.endChange(r, interrupted(why))
		}
	}
}

func interrupted(why fault) error {
	return catalog.Refuse(catalog.ErrRetry, "nothing has changed; try again", "the change was interrupted: %s", why.cause)
}

// takeDown gives a dataflow a new run, and stops its actors once that is stored. So no leader can
// mistake a worker that missed the Stop for one that is up to date, and a deposed one stops nothing.
func (c *Coordinator) takeDown(f *dataflow, why fault) {
	if f.state == up && c.now.Sub(f.upSince) >= stableAfter {
		f.faults = 0
	}
	if f.state == rebuilding && (why.kind == WorkerLost || why.kind == WorkerRestarted) {
		f.cutShort++
		why.own = f.cutShort >= deadlyStarts // it may be what kills them, as by loading too much
	}
	f.state, f.cause, f.retryAt = down, clip(why.cause), c.now
	if why.kind != "" {
		c.effects.Tally.Faults = append(c.effects.Tally.Faults, why.kind)
	}
	if why.own {
		if f.faults++; f.faults > 1 {
			f.retryAt = c.now.Add(backOff(f.faults-1, firstRetry, lastRetry))
		}
	}
	for _, j := range f.jobs {
		if stored := c.head.Job(j.id); stored != nil {
			next := *stored
			next.Run++
			c.head.PutJob(&next)
		}
		c.stopWhenDurable(j.id, j.crew)
		j.feeds = nil
		if why.own { // otherwise the next start may well succeed
			c.releaseWaiters(j, why.cause)
		}
	}
	c.stir(f)
}

func (c *Coordinator) stopWhenDurable(id catalog.JobID, crew []workerslot.WorkerID) {
	if _, pending := c.stopping[id]; pending {
		return // and nothing has been built since
	}
	c.stopping[id] = crew
	c.whenDurable(func() {
		delete(c.stopping, id)
		for _, w := range crew {
			if s := c.sessionOf(w); s != nil {
				c.sendStop(s, id)
			}
		}
	})
}

// rebuild places a down dataflow's lost actors, and starts it.
func (c *Coordinator) rebuild(f *dataflow) {
	plan, err := recovery.Plan(c.cluster(), f.jobIDs())
	if err != nil {
		c.block(f, err)
		return
	}
	c.reserve(plan.Next)
	if len(plan.Jobs) > 0 {
		c.store(plan)
	}
	changes := describeChanges(plan)
	c.effects.Tally.addMoves(changes)
	r := &round{flows: []*dataflow{f}, jobs: f.jobs, stages: rebuildStages, changeID: c.stamp()}
	f.state, f.blocked, f.checkpointAt = rebuilding, "", time.Time{}
	for _, j := range f.jobs {
		if f.cause != "" {
			next := *c.head.Job(j.id)
			next.Restarts, next.LastError = next.Restarts+1, f.cause
			c.head.PutJob(&next)
			c.logf("recovery", next.Name, "restarting from epoch %d (%s): %s", next.Committed, summarize(changes, next.Name), f.cause)
		} else if stored := c.head.Job(j.id); len(changes) > 0 {
			c.logf("recovery", stored.Name, "resuming from epoch %d (%s): its workers have changed", stored.Committed, summarize(changes, stored.Name))
		}
		c.planPrepares(r, j, nil, c.head)
		j.hosts = j.crew
	}
	c.begin(r)
}

// block leaves a dataflow down for want of room. It is tried again when a worker joins, and now
// and then in case other jobs have made room.
func (c *Coordinator) block(f *dataflow, err error) {
	blocked := clip(fmt.Sprint("cannot be placed: ", err))
	for _, j := range f.jobs {
		if f.blocked == "" {
			c.logf("recovery_blocked", c.head.Job(j.id).Name, "%s", blocked)
		}
		c.releaseWaiters(j, blocked)
	}
	f.blocked, f.retryAt = blocked, c.now.Add(c.cfg.WorkerTimeout)
	c.dueIn(f, f.retryAt)
}

// unblockAll tries the dataflows that wait for room again.
func (c *Coordinator) unblockAll() {
	for f := range c.dataflows() {
		if f.state == down {
			if f.blocked != "" {
				f.retryAt = c.now
			}
			c.stir(f)
		}
	}
}

func (c *Coordinator) completeRebuild(f *dataflow) {
	f.state, f.cause, f.upSince, f.cutShort = up, "", c.now, 0
	if f.checkpointAt.IsZero() { // or else a worker that started early is hungry already
		f.checkpointAt = c.nextTick(f)
	}
	for _, j := range f.jobs {
		c.releaseWaiters(j, "")
		c.unsettle(j) // the cluster may have changed while it was down
	}
}

func (f *dataflow) jobIDs() []catalog.JobID {
	ids := make([]catalog.JobID, len(f.jobs))
	for i, j := range f.jobs {
		ids[i] = j.id
	}
	return ids
}
