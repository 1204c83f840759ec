package coordinator

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/btree"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

const (
	// Workers that join, or drain, within these times of each other cause one change.
	joinQuiet, drainQuiet = 500 * time.Millisecond, 50 * time.Millisecond
	// longestQuiet keeps a trickle of joins from putting the change off for ever.
	longestQuiet = 2 * time.Second
	// settlePace is how many dataflows are changed at a time.
	settlePace = 8
	// sweepPace is how many jobs are looked at in one step, so that a sweep holds up no checkpoint.
	sweepPace = 32
)

// The settler makes the changes that nobody asks for: it moves actors off draining workers, and
// lets adaptive jobs follow the cluster.
type settler struct {
	// sweepAt is when every job will be looked at, if not zero; firstAsked is since when that is so.
	sweepAt, firstAsked time.Time
	pending             []catalog.JobID
	running, failures   int
	// blocked holds why jobs cannot leave a draining worker.
	blocked map[catalog.JobID]string
	// cramped has the jobs that may have a use for places that come free under a worker's cap.
	cramped btree.Set[catalog.JobID]
	leavers []workerslot.WorkerID
	// roomFreed says that a worker with a cap has fewer actors than when some job was last looked at.
	roomFreed bool
}

// settleState is where one job stands with the settler.
type settleState struct {
	stage settleStage
	// swept says that a sweep has asked for it. It then follows the cluster even if the next sweep is
	// already due, or a trickle of joins or failures would keep the last jobs from ever following.
	swept bool
}

type settleStage int

const (
	settled  settleStage = iota
	pending              // it is in settler.pending
	deferred             // its dataflow was busy; it will be pending when the round ends
)

// unsettleAll has every job looked at, once the cluster has been quiet for a while.
func (c *Coordinator) unsettleAll(quiet time.Duration) {
	s := &c.settler
	if s.sweepAt.IsZero() {
		s.firstAsked = c.now
	}
	s.sweepAt = c.now.Add(max(0, min(quiet, longestQuiet-c.now.Sub(s.firstAsked))))
}

func (c *Coordinator) unsettle(j *job) {
	if j.settle.stage != pending {
		j.settle.stage = pending
		c.settler.pending = append(c.settler.pending, j.id)
		c.wake = c.now
	}
}

func (c *Coordinator) resumeSettling(j *job) {
	if j.settle.stage == deferred {
		c.unsettle(j)
	}
}

// retryBlocked looks again at the jobs that could not move, as a change may have made room.
func (c *Coordinator) retryBlocked() {
	for _, id := range slices.Sorted(maps.Keys(c.settler.blocked)) {
		c.unsettle(c.job(id))
	}
}

// noteRoom has the cramped jobs looked at again if places have been freed under a worker's cap.
func (c *Coordinator) noteRoom(id workerslot.WorkerID, freed int) {
	if w := c.head.Worker(id); freed > 0 && w != nil && w.MaxActors > 0 && w.Schedulable() {
		c.settler.roomFreed = true
	}
}

// setBlocked records why a job cannot leave a draining worker, or with nil that it waits for nothing.
func (c *Coordinator) setBlocked(id catalog.JobID, why error) {
	was := c.settler.blocked[id]
	c.settler.cramped.Delete(id)
	if delete(c.settler.blocked, id); why != nil {
		c.settler.blocked[id] = clip(why.Error())
		c.settler.cramped.Insert(id)
	}
	c.viewStale = c.viewStale || was != c.settler.blocked[id]
}

func (c *Coordinator) runSettler() {
	s := &c.settler
	if s.roomFreed && len(s.pending) == 0 {
		s.roomFreed = false
		c.offerRoom()
	}
	if !s.sweepAt.IsZero() && c.due(s.sweepAt) {
		s.sweepAt = time.Time{}
		for _, j := range c.jobs.Values() {
			j.settle.swept = true
			c.unsettle(j)
		}
	}
	for n := min(len(s.pending), sweepPace); n > 0 && s.running < settlePace; n-- {
		j := c.job(s.pending[0])
		s.pending = s.pending[1:]
		switch {
		case j == nil:
		case j.flow.round != nil || j.flow.wantedBy != nil:
			j.settle.stage = deferred
		default:
			c.settle(j)
		}
	}
	if s.running < settlePace && (len(s.pending) > 0 || s.roomFreed) {
		c.wake = c.now
	}
}

// offerRoom has those that wait for room try again. It looks at no job that is running as it should.
func (c *Coordinator) offerRoom() {
	for _, id := range c.settler.cramped.Keys() {
		if j := c.job(id); j != nil {
			c.unsettle(j)
		}
	}
	for _, id := range c.statuses.Keys() {
		if f := c.job(id).flow; f.state == down && f.blocked != "" {
			f.retryAt = c.now
			c.stir(f)
		}
	}
}

// applyAs applies a request's plan, whose events will be of this kind.
func (c *Coordinator) applyAs(t *task, kind string, plan scale.Plan) error {
	t.kind = kind
	if plan.Capped && !t.dryRun {
		for _, j := range plan.Jobs {
			c.settler.cramped.Insert(j.ID)
		}
	}
	return c.apply(t, plan)
}

func (c *Coordinator) settle(j *job) {
	// Workers that are still arriving will be followed by the sweep that they have asked for.
	follow := c.cfg.AutoScale && j.flow.state == up && (j.settle.swept || c.settler.sweepAt.IsZero())
	j.settle = settleState{}
	if c.head.Job(j.id).State == catalog.Finished {
		c.setBlocked(j.id, nil)
		return
	}
	plan, blocked := scale.Settle(c.cluster(), j.id, follow)
	c.setBlocked(j.id, blocked)
	if plan.Capped {
		c.settler.cramped.Insert(j.id)
	}
	if len(plan.Jobs) == 0 {
		return
	}
	c.settler.running++
	t := &task{kind: "auto_scale", done: func(err error) { c.settled(j.id, err) }}
	if slices.ContainsFunc(j.hosts, c.isDraining) {
		t.kind = "drain"
	}
	if err := c.apply(t, plan); err != nil {
		t.done(err)
	}
}

func (c *Coordinator) isDraining(id workerslot.WorkerID) bool {
	w := c.head.Worker(id)
	return w != nil && w.Draining()
}

// settled ends one of the settler's changes.
func (c *Coordinator) settled(id catalog.JobID, err error) {
	s := &c.settler
	s.running--
	c.wake = c.now
	if err == nil {
		s.failures = 0
		return
	}
	s.cramped.Delete(id) // or the room that the change gives back would start it again at once
	if stored := c.head.Job(id); stored != nil {
		c.logf("reschedule_failed", stored.Name, "will be tried again: %v", err)
	}
	if s.failures++; s.sweepAt.IsZero() {
		s.sweepAt, s.firstAsked = c.now.Add(backOff(s.failures, firstRetry, lastRetry)), c.now
	}
}

func (c *Coordinator) onLeaving(id workerslot.WorkerID) {
	if !slices.Contains(c.settler.leavers, id) {
		c.settler.leavers = append(c.settler.leavers, id)
	}
	if w := *c.head.Worker(id); !w.Leaving {
		w.Leaving = true
		c.head.PutWorker(&w)
		c.logf("worker_leaving", w.Name, "its process wants to exit")
		c.unsettleAll(drainQuiet)
	}
}

// dismissLeavers lets go of the workers that asked to leave, once nothing more can be moved off them.
func (c *Coordinator) dismissLeavers() {
	c.settler.leavers = slices.DeleteFunc(c.settler.leavers, func(id workerslot.WorkerID) bool {
		w := c.head.Worker(id)
		if w == nil || !w.Leaving || w.Lost {
			return true
		}
		if c.actorsOn(id) > 0 && (!c.settler.sweepAt.IsZero() || len(c.settler.pending) > 0) {
			return false
		}
		jobs := c.jobsOn(id)
		left := &metadv1.Dismissal{Reason: metadv1.Dismissal_REASON_LEFT}
		switch {
		case len(jobs) == 0 && c.actorsOn(id) == 0:
			c.logf("worker_left", w.Name, "it hosts nothing")
			c.lose(w, left)
		case !c.settler.sweepAt.IsZero() || c.sessionOf(id) == nil || slices.ContainsFunc(jobs, (*job).mayMove):
			return false
		default:
			// It is not lost yet: if it is being restarted, its actors need not move at all.
			left.Message = fmt.Sprintf("%d actors could not be moved: %s", c.actorsOn(id), c.blockedDrains()[id])
			c.logf("worker_left", w.Name, "%s", left.Message)
			c.hangUp(c.sessionOf(id), left)
		}
		return true
	})
}

// mayMove reports whether the job's actors are being moved, or are yet to be considered.
func (j *job) mayMove() bool {
	r := j.flow.round
	return (r != nil && r.change != nil) || slices.ContainsFunc(j.flow.jobs, func(j *job) bool { return j.settle.stage != settled })
}
