package warming

import (
	"fmt"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/quote"
	"github.com/metad/metad/workerslot"
)

const (
	// perWorker is how many copies a worker fetches at a time. One move takes at most perMove of
	// those places, so that a large one leaves room for another.
	perWorker, perMove = 4, 2
	// maxFailures is how many errors of one copy end its move.
	maxFailures = 3
	// maxSetbacks is how many rounds that are hardly smaller than the one before end a move that is still behind.
	maxSetbacks = 2
)

// A move is the copies that one plan needs.
type move struct {
	room   *Moves
	owner  Owner
	copies []*stateCopy
	givers []workerslot.WorkerID
	// jobs are those of the copies, as they were when the owner last found its plan to stand.
	jobs []*catalog.Job
	// suspended says that one of those has changed since, and that the owner has been told.
	// The move asks for nothing until the owner has looked at its plan again.
	suspended bool

	// epochs has the epoch of each job that this round copies. It is nil once the rounds are over.
	epochs map[catalog.JobID]catalog.Epoch
	rounds int
	// lastRound is how many bytes the round before this one fetched.
	lastRound uint64
	setbacks  int
	// spoiled says that a copy has failed in this round, so that there must be another.
	spoiled bool
	// failure is why the rounds ended early.
	failure *Failure
}

// A Failure says which worker could not make its copy, and why.
type Failure struct {
	Worker workerslot.WorkerID
	Job    catalog.JobID
	Cause  string
	// Draining says that the state was to leave a worker that is being emptied.
	Draining bool
}

func (m *move) warming() bool { return m.epochs != nil }

// beginRound has every copy brought up to the epoch that is stored now. No worker has been told of a
// later one, so it is in time to pin it.
func (m *move) beginRound() {
	m.epochs, m.rounds, m.spoiled = map[catalog.JobID]catalog.Epoch{}, m.rounds+1, false
	for _, j := range m.jobs {
		m.epochs[j.ID] = m.room.committed(j.ID)
	}
	for _, c := range m.copies {
		c.stage, c.activeAt = queued, m.room.clock.Now()
		if m.rounds > 1 {
			c.earlier, c.done, c.total = c.earlier+c.done, 0, 0
		}
	}
	m.room.pinsChanged(m)
}

// run takes the move as far as it can go in this step.
func (m *move) run() {
	if slices.ContainsFunc(m.givers, m.room.leavesSoon) {
		m.stop(nil) // a pause is better than the restart that the worker's exit would cause
	}
	for m.warming() && m.fetchAll() {
		m.endRound()
	}
}

// fetchAll asks for the copies that workers have room for, and reports whether the round has all of them.
func (m *move) fetchAll() bool {
	r, all := m.room, true
	taken := workerslot.Counts{}
	for _, c := range m.copies {
		if c.stage == fetching {
			taken[c.worker]++
		}
	}
	for _, c := range m.copies {
		if c.stage == queued {
			switch s := r.members.Session(c.worker); {
			case s == nil: // it has until the timeout to attach
			case !s.Has(metadv1.CapabilityWarm):
				c.stage, c.total = fetched, 0
			case taken[c.worker] < perMove && r.fetching[c.worker] < perWorker:
				taken[c.worker]++
				r.fetching[c.worker]++
				c.stage, c.activeAt = fetching, r.clock.Now()
				s.Warm(c.order(m.job(c.job)))
			default:
				c.activeAt = r.clock.Now()
			}
		}
		if c.stage != fetched && r.clock.Due(c.activeAt.Add(r.timeout)) {
			m.fail(c, fmt.Sprintf("it has made no progress for %v", r.timeout))
			return false
		}
		all = all && c.stage == fetched
	}
	return all
}

// endRound begins another round if the job has moved on, and the copies are still gaining on it.
func (m *move) endRound() {
	var bytes uint64
	for _, c := range m.copies {
		bytes += c.total
	}
	behind := slices.ContainsFunc(m.jobs, func(j *catalog.Job) bool { return m.room.committed(j.ID) != m.epochs[j.ID] })
	if m.rounds > 1 && bytes >= m.lastRound-m.lastRound/4 {
		m.setbacks++
	}
	if m.spoiled || behind && m.setbacks < maxSetbacks {
		m.lastRound = bytes
		m.beginRound()
	} else {
		m.stop(nil)
	}
}

// receive takes a worker's word on a copy that it is fetching.
func (m *move) receive(c *stateCopy, p *metadv1.WarmProgress) {
	total := min(p.GetBytesTotal(), maxBytes)
	done := min(p.GetBytesDone(), total)
	if done != c.done || p.GetFinished() || p.GetError() != "" {
		c.activeAt = m.room.clock.Now()
	}
	c.done, c.total = done, total
	m.room.version++
	switch {
	case p.GetError() != "":
		m.spoiled = true
		m.room.free(c, fetched)
		if c.failures++; c.failures >= maxFailures {
			m.fail(c, quote.Error(p.GetError(), m.room.journal.Configs(c.job)))
		}
	case p.GetFinished():
		c.done = total
		m.room.free(c, fetched)
	}
}

func (m *move) fail(c *stateCopy, why string) {
	members := m.room.members
	m.stop(&Failure{
		Worker: c.worker, Job: c.job, Draining: slices.ContainsFunc(m.givers, members.IsDraining),
		Cause: quote.Clip(fmt.Sprintf("worker %s cannot copy the state of job %s: %s", members.Name(c.worker), m.job(c.job).Name, why)),
	})
}

// stop ends the rounds, and tells the owner. Workers keep the copies that are whole until the move ends.
func (m *move) stop(failure *Failure) {
	if !m.warming() {
		return
	}
	m.epochs, m.failure = nil, failure
	for _, c := range m.copies {
		if c.stage == fetching {
			m.room.endCopy(c)
		}
	}
	m.room.pinsChanged(m)
	m.owner.Resume()
}

func (m *move) job(id catalog.JobID) *catalog.Job {
	return m.jobs[slices.IndexFunc(m.jobs, func(j *catalog.Job) bool { return j.ID == id })]
}

// overtaken reports whether one of the move's jobs has been changed, stopped or dropped.
func (m *move) overtaken() bool {
	return slices.ContainsFunc(m.jobs, func(was *catalog.Job) bool {
		is := m.room.journal.Head().Job(was.ID)
		return is == nil || is.Revision != was.Revision || is.State != was.State
	})
}
