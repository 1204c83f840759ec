package warming

import (
	"slices"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/clock"
	"github.com/metad/metad/meta/coordinator/internal/journal"
	"github.com/metad/metad/meta/coordinator/internal/members"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// longestStall is the most that a copy may go without progress. It is longer than an engine is likely to
// retry its storage, and short enough that a worker which hangs does not hold a drain up for long.
const longestStall = time.Minute

// An Owner is the task that a move is for.
type Owner interface {
	// Resume says that it is worth asking again whether the plan is ready.
	Resume()
	// Over reports whether the owner has ended, and its move with it.
	Over() bool
}

// Moves holds the moves of one term.
type Moves struct {
	clock   *clock.Clock
	journal *journal.Journal
	members *members.Registry
	// timeout is how long a copy may go without progress.
	timeout time.Duration

	sizes sizes
	// moves are oldest first, which is the order in which they get workers' places.
	moves    []*move
	byOwner  map[Owner]*move
	copies   map[copyID]*stateCopy
	fetching workerslot.Counts
	// pinned has the epochs that the hosts of each job have been told to keep.
	pinned map[catalog.JobID]pins
	// hurried has the incarnation in which a worker said that it is about to exit.
	hurried map[workerslot.WorkerID]catalog.Incarnation

	// workers are the catalog's records, as of the last step that had a move.
	workers       []*catalog.Worker
	workerChanges uint64
	version       uint64
}

// New returns Moves that know of no state yet.
func New(c *clock.Clock, j *journal.Journal, m *members.Registry, timeout time.Duration) *Moves {
	return &Moves{
		clock: c, journal: j, members: m, timeout: min(timeout, longestStall),
		sizes: sizes{}, byOwner: map[Owner]*move{}, copies: map[copyID]*stateCopy{}, fetching: workerslot.Counts{},
		pinned: map[catalog.JobID]pins{}, hurried: map[workerslot.WorkerID]catalog.Incarnation{},
	}
}

// Ready reports whether a plan for running jobs, true of the head, need wait no longer for copies.
// If it must, they are under way, and the owner will be resumed. If the owner has planned again
// and needs the same copies, they go on. A failure is returned once the wait is over.
func (r *Moves) Ready(owner Owner, plan scale.Plan) (bool, *Failure) {
	head := r.journal.Head()
	needs, givers := r.sizes.needs(head, plan)
	m := r.byOwner[owner]
	if m != nil && !slices.EqualFunc(m.copies, needs, func(c *stateCopy, n need) bool { return c.same(n) }) {
		r.End(owner)
		m = nil
	}
	if len(needs) == 0 {
		return true, nil
	}
	if m == nil {
		m = r.add(owner, needs)
	}
	m.givers, m.jobs, m.suspended = givers, nil, false
	for _, n := range needs {
		if j := head.Job(n.job); !slices.Contains(m.jobs, j) {
			m.jobs = append(m.jobs, j)
		}
	}
	if m.rounds == 0 {
		m.beginRound()
	} else {
		r.pinsChanged(m) // its jobs may have new hosts
	}
	return !m.warming(), m.failure
}

func (r *Moves) add(owner Owner, needs []need) *move {
	if len(r.moves) == 0 {
		r.workers = slices.Collect(r.journal.Head().Workers())
	}
	m := &move{room: r, owner: owner}
	for _, n := range needs {
		c := &stateCopy{need: n, id: copyID(r.journal.Stamp()), move: m, total: n.estimate}
		m.copies, r.copies[c.id] = append(m.copies, c), c
	}
	r.moves, r.byOwner[owner] = append(r.moves, m), m
	return m
}

// Warming reports whether an owner is waiting for copies.
func (r *Moves) Warming(owner Owner) bool {
	return r.byOwner[owner] != nil && r.byOwner[owner].warming()
}

// End gives up an owner's move, if it has one.
func (r *Moves) End(owner Owner) {
	m := r.byOwner[owner]
	if m == nil {
		return
	}
	delete(r.byOwner, owner)
	r.moves = slices.DeleteFunc(r.moves, func(other *move) bool { return other == m })
	for _, c := range m.copies {
		r.endCopy(c)
	}
	r.pinsChanged(m)
}

// endCopy has a worker drop a copy. One that is not attached is told when its Hello names the copy.
func (r *Moves) endCopy(c *stateCopy) {
	if r.copies[c.id] == nil {
		return
	}
	delete(r.copies, c.id)
	r.free(c, queued)
	if s := r.session(c.worker); s != nil {
		s.EndWarm(uint64(c.id))
	}
}

// free moves a copy to another stage, and gives up its place on the worker if it has one.
func (r *Moves) free(c *stateCopy, next copyStage) {
	if c.stage == fetching {
		r.fetching[c.worker]--
		r.clock.WakeNow() // an older move may be waiting for the place
	}
	c.stage = next
}

// Run ends the moves whose owners are over, and takes the others forward.
func (r *Moves) Run() {
	if len(r.moves) == 0 {
		return
	}
	workers := slices.Collect(r.journal.Head().Workers())
	workersChanged := !slices.Equal(workers, r.workers) // records are replaced, never edited
	if r.workers = workers; workersChanged {
		r.workerChanges++
	}
	for _, m := range slices.Clone(r.moves) {
		switch {
		case m.owner.Over():
			r.End(m.owner)
		case !m.warming() || m.suspended:
		case m.overtaken():
			m.suspended = true
			m.owner.Resume()
		default:
			if workersChanged {
				m.owner.Resume()
			}
			m.run()
		}
	}
}

// WorkerChanges grows when a worker joins, leaves or is marked while there is a move.
func (r *Moves) WorkerChanges() uint64 { return r.workerChanges }

// Receive takes what a worker reports of state and of copies.
func (r *Moves) Receive(w workerslot.WorkerID, report *metadv1.Report) {
	for _, size := range report.GetStateSizes() {
		r.sizes.take(r.journal.Head(), w, size)
	}
	for _, p := range report.GetWarmProgress() {
		c := r.copies[copyID(p.GetWarmId())]
		if c != nil && c.worker == w && c.stage == fetching && c.epoch() == catalog.Epoch(p.GetEpoch()) {
			c.move.receive(c, p)
		}
	}
	if record := r.journal.Head().Worker(w); record != nil && report.GetLeavingSoon() {
		r.hurried[w] = record.Incarnation
	}
}

func (r *Moves) leavesSoon(id workerslot.WorkerID) bool {
	incarnation, said := r.hurried[id]
	w := r.journal.Head().Worker(id)
	return said && w != nil && w.Incarnation == incarnation
}

// Resync brings a worker that has just been welcomed up to date. It must come before any Commit.
func (r *Moves) Resync(s *wire.Session, hello *metadv1.Hello) {
	if s.Has(metadv1.CapabilityWarm) {
		for _, id := range hello.GetWarmIds() {
			if c := r.copies[copyID(id)]; c == nil || c.worker != s.Worker {
				s.EndWarm(id)
			}
		}
		r.repeatPins(s)
	}
	for _, m := range r.moves {
		for _, c := range m.copies {
			switch {
			case c.worker != s.Worker || !m.warming():
			case !slices.Contains(hello.GetWarmIds(), uint64(c.id)): // a new process has lost even what it had finished
				m.setbacks = 0
				r.free(c, queued)
			case c.stage == fetching: // its answer may have been lost
				r.free(c, queued)
			}
		}
	}
}

// session returns a worker's stream, if it has one and takes part in warm moves.
func (r *Moves) session(w workerslot.WorkerID) *wire.Session {
	if s := r.members.Session(w); s != nil && s.Has(metadv1.CapabilityWarm) {
		return s
	}
	return nil
}

// committed returns the last epoch of a job that workers may have heard of.
func (r *Moves) committed(id catalog.JobID) catalog.Epoch {
	if j := r.journal.Durable().Job(id); j != nil {
		return j.Committed
	}
	return 0
}

// Prune forgets what is known of fragments and workers that are gone. It is to be called now and then.
func (r *Moves) Prune() {
	r.sizes.prune(r.journal.Head())
	for id := range r.hurried {
		if !r.leavesSoon(id) {
			delete(r.hurried, id)
		}
	}
}
