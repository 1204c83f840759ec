package coordinator

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/bits-and-blooms/bitset"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// A dataflow is jobs joined by edges, which pass barriers, fail and restart together.
// Workers know only jobs, so merging or splitting dataflows takes no message.
type dataflow struct {
	jobs     []*job
	interval time.Duration
	health
	round *round
	// wantedBy is the first request that waits for it. Nothing else may start meanwhile.
	wantedBy *task

	checkpointAt time.Time
	wake         time.Time // zero if only an event can give it something to do
	stirred      bool
}

// health is what a dataflow passes on when it is merged or split.
type health struct {
	state flowState
	// published says that workers have confirmed the output of the committed epoch.
	published bool
	upSince   time.Time

	// cause is why it went down; empty if it was only suspended.
	cause string
	// blocked is why it cannot be placed.
	blocked string
	// faults counts its own failures since it last ran for a while.
	faults int
	// cutShort counts the starts in a row that a worker's end has cut short.
	cutShort int
	retryAt  time.Time
}

type flowState int

const (
	up flowState = iota
	down
	rebuilding
	parked // suspended or finished
)

// live reports whether workers should have the dataflow.
func (h *health) live() bool { return h.state == up || h.state == rebuilding }

func (h *health) trouble() string { return cmp.Or(h.blocked, h.cause) }

// A job is what the leader tracks of one job, besides the catalog's record.
type job struct {
	id   catalog.JobID
	flow *dataflow
	// hosts are the workers with its actors, in id order. The crew is those, and during a change
	// also the workers that it joins or leaves.
	hosts, crew []workerslot.WorkerID

	// These last for a round.
	awaited  bitset.BitSet // by index in crew
	prepares map[workerslot.WorkerID]*metadv1.Prepare
	holdups  map[workerslot.WorkerID][]workerslot.ActorID
	creating *catalog.Job

	feeds []*feed
	pins  pins
	// waiters are requests that are answered when it runs again.
	waiters []*task
	settle  settleState
}

func has(sorted []workerslot.WorkerID, w workerslot.WorkerID) bool {
	_, found := slices.BinarySearch(sorted, w)
	return found
}

func (j *job) awaits(w workerslot.WorkerID) bool {
	i, found := slices.BinarySearch(j.crew, w)
	return found && j.awaited.Test(uint(i))
}

// hasLeft reports whether a stored change has taken the last of the job's actors off a worker of its crew.
func (j *job) hasLeft(w workerslot.WorkerID) bool {
	return j.flow.round != nil && j.flow.round.stage == confirming && !has(j.hosts, w)
}

func (j *job) awaitedWorkers() iter.Seq[workerslot.WorkerID] {
	return func(yield func(workerslot.WorkerID) bool) {
		for i := range j.awaited.EachSet() {
			if !yield(j.crew[i]) {
				return
			}
		}
	}
}

func (c *Coordinator) job(id catalog.JobID) *job { return c.jobByID[id] }

// dataflows yields each dataflow once, in the order of their first jobs.
func (c *Coordinator) dataflows() iter.Seq[*dataflow] {
	return func(yield func(*dataflow) bool) {
		c.jobs.Scan(func(_ catalog.JobID, j *job) bool { return j != j.flow.jobs[0] || yield(j.flow) })
	}
}

// jobsOn returns the jobs in whose crew a worker is.
func (c *Coordinator) jobsOn(w workerslot.WorkerID) []*job {
	return slices.DeleteFunc(c.jobs.Values(), func(j *job) bool { return !has(j.crew, w) })
}

// track starts to follow a job, as a dataflow of its own until it is regrouped.
func (c *Coordinator) track(record *catalog.Job) *job {
	j := &job{id: record.ID}
	j.flow = &dataflow{jobs: []*job{j}, interval: c.intervalOf(record)}
	c.jobs.Set(j.id, j)
	c.jobByID[j.id] = j
	return j
}

func (c *Coordinator) intervalOf(j *catalog.Job) time.Duration {
	return cmp.Or(j.CheckpointInterval, c.cfg.CheckpointInterval)
}

// regroup derives these idle dataflows afresh from the head, after their jobs have changed.
func (c *Coordinator) regroup(flows ...*dataflow) {
	var jobs []*job
	for _, f := range flows {
		jobs, f.jobs = append(jobs, f.jobs...), nil
	}
	for _, j := range jobs {
		switch {
		case c.head.Job(j.id) == nil:
			c.untrack(j)
		case j.flow.jobs == nil:
			c.gather(c.head.Dataflow(j.id), j.flow)
		}
	}
}

// gather makes one dataflow of these jobs, as the heir of an old one.
func (c *Coordinator) gather(ids []catalog.JobID, old *dataflow) {
	f := &dataflow{health: old.health, checkpointAt: old.checkpointAt}
	if c.head.Job(ids[0]).State != catalog.Running {
		f.health = health{state: parked}
	} else if f.state == parked {
		f.state = down
	}
	for _, id := range ids {
		j, stored := c.job(id), c.head.Job(id)
		f.published = f.published && j.flow.published
		j.flow, j.hosts, j.creating = f, nil, nil
		if stored.State != catalog.Finished {
			j.hosts = stored.Hosts()
		}
		j.crew = j.hosts
		j.forgetListings(func(w workerslot.WorkerID) bool { return !has(j.hosts, w) })
		c.resumeSettling(j)
		f.jobs = append(f.jobs, j)
		interval := c.intervalOf(stored)
		f.interval = min(interval, cmp.Or(f.interval, interval))
		if f.state == parked {
			j.feeds = nil
			c.releaseWaiters(j, "it was stopped")
		}
	}
	if tick := c.nextTick(f); f.checkpointAt.IsZero() || tick.Before(f.checkpointAt) {
		f.checkpointAt = tick
	}
	c.stir(f)
}

func (c *Coordinator) untrack(j *job) {
	c.releaseWaiters(j, "it was dropped")
	c.setStatus(j.id, JobStatus{})
	c.setBlocked(j.id, nil)
	c.jobs.Delete(j.id)
	delete(c.jobByID, j.id)
}

// nextTick counts intervals from the start of the term, so that dataflows with the same one share
// their messages and their write.
func (c *Coordinator) nextTick(f *dataflow) time.Time {
	return c.now.Add(f.interval - c.now.Sub(c.began)%f.interval)
}

// stir has the dataflow looked at before this step ends.
func (c *Coordinator) stir(f *dataflow) {
	if !f.stirred {
		f.stirred = true
		c.stirred = append(c.stirred, f)
	}
}

// dueIn reports whether t has come. If it has not, the dataflow will be stirred when it does.
func (c *Coordinator) dueIn(f *dataflow, t time.Time) bool {
	if c.due(t) {
		return true
	}
	if f.wake.IsZero() || t.Before(f.wake) {
		f.wake = t
	}
	return false
}

func (c *Coordinator) runDataflows() {
	var epoch catalog.Epoch  // shared by the checkpoints that start together
	for len(c.stirred) > 0 { // looking at one may stir another
		f := c.stirred[0]
		c.stirred = c.stirred[1:]
		f.stirred, f.wake = false, time.Time{}
		if r := f.round; r != nil {
			c.checkDeadline(r, f)
		}
		if f.jobs == nil {
			continue // it has been regrouped
		}
		if f.state == up {
			c.runFeeds(f)
		}
		if f.round == nil && f.wantedBy == nil && f.state != parked {
			c.beginRound(f, &epoch)
		}
		for _, j := range f.jobs {
			c.updateStatus(j)
		}
	}
	c.stirred = nil
}

// beginRound starts what an idle dataflow is due for, if anything.
func (c *Coordinator) beginRound(f *dataflow, epoch *catalog.Epoch) {
	mayAt := func(t time.Time) bool { return c.dueIn(f, t) && c.allPresent(f) }
	if f.state == down {
		if mayAt(f.retryAt) {
			c.rebuild(f)
		}
	} else if spent := c.spentJobs(f); len(spent) > 0 && mayAt(f.retryAt) {
		c.finish(f, spent)
	} else if mayAt(f.checkpointAt) {
		if *epoch == 0 {
			*epoch = catalog.Epoch(c.stamp())
		}
		c.begin(&round{flows: []*dataflow{f}, jobs: f.jobs, stages: checkpointStages, epoch: *epoch})
	}
}

// allPresent reports whether every host is attached or known to be lost. Until then a barrier
// would only stall the others, and a rebuild might have to be done twice.
func (c *Coordinator) allPresent(f *dataflow) bool {
	if len(c.welcomed) == len(c.members) {
		return true
	}
	for _, j := range f.jobs {
		for _, w := range j.hosts {
			if c.sessionOf(w) == nil && !c.isLost(w) {
				return false
			}
		}
	}
	return true
}
