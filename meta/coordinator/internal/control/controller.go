// Package control makes the changes that nobody asks for. It moves actors off draining workers, lets
// adaptive jobs follow the cluster, evens out fixed ones, and dismisses the workers that want to leave.
//
// It works by reviews: a review plans one job as it should be now, and applies that plan if it differs.
// A sweep queues a review of every job, after the workers have changed. Reviews are cheap and can be
// repeated, so the controller need only remember which jobs to look at, never what to do.
package control

import (
	"maps"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/clock"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/journal"
	"github.com/metad/metad/meta/coordinator/internal/members"
	"github.com/metad/metad/meta/coordinator/internal/planning"
	"github.com/metad/metad/meta/coordinator/internal/requests"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

const (
	// Workers that join, or drain, within these times of each other cause one sweep.
	joinQuiet, drainQuiet = 500 * time.Millisecond, 50 * time.Millisecond
	// longestQuiet keeps a trickle of joins from putting the sweep off for ever.
	longestQuiet = 2 * time.Second
	// maxChanges is how many dataflows are changed at a time.
	maxChanges = 8
	// maxWarming is how many more may wait for copies of their state, which can take long.
	maxWarming = 64
	// reviewsPerStep keeps a sweep from holding up checkpoints.
	reviewsPerStep = 32
)

// Config is what a Controller works with.
type Config struct {
	// AutoScale lets adaptive jobs follow the cluster. Drains go on without it.
	AutoScale bool

	Clock   *clock.Clock
	Journal *journal.Journal
	Members *members.Registry
	Flows   *flow.Set
	Queue   *requests.Queue
	Planner *planning.Planner
}

// A Controller keeps the jobs of one term where they should be.
type Controller struct {
	autoScale bool
	clock     *clock.Clock
	journal   *journal.Journal
	members   *members.Registry
	flows     *flow.Set
	queue     *requests.Queue
	planner   *planning.Planner

	// sweepAt is when the next sweep is due, or zero. sweepAsked is when it was first asked for.
	sweepAt, sweepAsked time.Time
	// reviews has the jobs that are to be reviewed, and queued the order of those that can be.
	reviews map[catalog.JobID]review
	queued  []catalog.JobID
	// changing has the jobs whose review is under way, and failures counts those that have failed in a row.
	changing map[catalog.JobID]*requests.Task
	failures int

	// blocked holds why jobs cannot leave a draining worker.
	blocked map[catalog.JobID]string
	// capped has the jobs that could use the room that comes free under a worker's cap.
	capped    btree.Set[catalog.JobID]
	roomFreed bool
	// openings counts the notices that may have made room, so that a review can tell if it has missed one.
	openings uint64

	leavers  []workerslot.WorkerID
	evener   *evener
	draining []workerslot.WorkerID // those whose drain has not ended yet

	balancer     balancer
	sizer        scale.Sizer
	actorsWanted map[catalog.FragmentID]int

	version uint64
}

// New returns a controller whose first sweep is due once the workers have had a moment to attach.
func New(cfg Config) *Controller {
	c := &Controller{
		autoScale: cfg.AutoScale, clock: cfg.Clock, journal: cfg.Journal, members: cfg.Members,
		flows: cfg.Flows, queue: cfg.Queue, planner: cfg.Planner,
		reviews: map[catalog.JobID]review{}, changing: map[catalog.JobID]*requests.Task{}, blocked: map[catalog.JobID]string{},
	}
	c.balancer.Controller = c
	c.evener = &evener{clock: c.clock, journal: c.journal, members: c.members, flows: c.flows, queue: c.queue, planner: c.planner}
	c.evener.lookLater()
	for w := range c.journal.Head().Workers() {
		if c.watchLeaver(w); w.Drained && c.journal.ActorsOn(w.ID) > 0 {
			c.WatchDrain(w.ID)
		}
	}
	c.sweepAfter(joinQuiet)
	return c
}

// WorkerArrived is called when a worker has joined, restarted or come back.
func (c *Controller) WorkerArrived(w *catalog.Worker) {
	c.watchLeaver(w)
	c.CapacityChanged()
}

// CapacityChanged reconsiders every job after the workers, or the room on them, have changed.
func (c *Controller) CapacityChanged() {
	c.evener.workersChanged()
	c.flows.RetryDown()
	c.sweepAfter(joinQuiet)
}

// DrainAsked is CapacityChanged with a shorter wait, since somebody is waiting for the worker.
func (c *Controller) DrainAsked() {
	c.evener.workersChanged()
	c.flows.RetryDown()
	c.sweepAfter(drainQuiet)
}

// AutoScale reports whether adaptive jobs follow the cluster.
func (c *Controller) AutoScale() bool { return c.autoScale }

// NoteCapped records that a job would take more actors if max_actors left room.
func (c *Controller) NoteCapped(job catalog.JobID) { c.capped.Insert(job) }

// sweepAfter has every job reviewed, once the cluster has been quiet for a while.
func (c *Controller) sweepAfter(quiet time.Duration) {
	if c.sweepAt.IsZero() {
		c.sweepAsked = c.clock.Now()
	}
	c.sweepAt = c.clock.Now().Add(max(0, min(quiet, longestQuiet-c.clock.Since(c.sweepAsked))))
}

// Observe takes the notices that the dataflows have left.
func (c *Controller) Observe() {
	for _, notice := range c.flows.TakeNotices() {
		switch n := notice.(type) {
		case flow.JobIdle:
			if c.reviews[n.Job].stage == deferred {
				c.enqueue(n.Job)
			}
		case flow.JobStarted:
			c.evener.lookLater()
			c.enqueue(n.Job)
		case flow.JobSettled:
			c.enqueue(n.Job)
			c.evener.lookLater()
		case flow.JobGone:
			c.evener.lookLater()
			delete(c.reviews, n.Job)
			c.setBlocked(n.Job, nil)
		case flow.JobsFinished:
			c.evener.lookLater()
			c.sweepAfter(joinQuiet)
		case flow.PlanStored: // it may have made room for those that could not move
			c.openings++
			for _, id := range slices.Sorted(maps.Keys(c.blocked)) {
				c.enqueue(id)
			}
		case flow.RoomFreed:
			c.openings++
			c.roomFreed = true
		}
	}
}

// Run does the reviews that this step has time for, and dismisses the workers that can go.
func (c *Controller) Run() {
	c.Observe()
	if c.roomFreed && len(c.queued) == 0 {
		c.offerRoom()
	}
	if !c.sweepAt.IsZero() && c.clock.Due(c.sweepAt) {
		c.sweep()
	}
	for n := min(len(c.queued), reviewsPerStep); n > 0 && c.hasRoom(); n-- {
		c.reviewNext()
		c.Observe()
	}
	if (len(c.queued) > 0 || c.roomFreed) && c.hasRoom() {
		c.clock.WakeNow()
	}
	c.balancer.run()
	c.draining = slices.DeleteFunc(c.draining, c.drainEnded)
	if c.autoScale {
		c.evener.run()
	}
	c.leavers = slices.DeleteFunc(c.leavers, c.dismiss)
}

func (c *Controller) sweep() {
	c.sweepAt = time.Time{}
	for _, j := range c.flows.Jobs() {
		c.enqueue(j.ID())
		c.reviews[j.ID()] = review{stage: queued, swept: true}
	}
}

// offerRoom has those that wait for room try again. It looks at no job that is running as it should.
func (c *Controller) offerRoom() {
	c.roomFreed = false
	for _, id := range c.capped.Keys() {
		if c.flows.Job(id) != nil {
			c.enqueue(id)
		}
	}
	c.flows.RetryUnplaced()
}
