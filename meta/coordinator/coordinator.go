package coordinator

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tidwall/btree"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// Config is a coordinator's settings. Every duration must be positive.
type Config struct {
	// ClusterID names the cluster, unless the catalog already does.
	ClusterID string
	// Address names this leader in the events.
	Address            string
	CheckpointInterval time.Duration
	CheckpointTimeout  time.Duration
	WorkerTimeout      time.Duration
	AutoScale          bool
}

// A Coordinator leads a cluster for one term. It is not safe for concurrent use.
type Coordinator struct {
	cfg        Config
	began, now time.Time
	wake       time.Time
	effects    Effects

	head    *catalog.Catalog
	durable *catalog.Catalog
	leading bool // the term is stored
	journal journal
	stamps  uint64      // how many this term has given out
	next    catalog.IDs // below head's Reserved
	// prepared counts the actors that changes are about to add, beyond those in head.
	prepared workerslot.Counts

	members   map[workerslot.WorkerID]*member
	sessions  map[SessionID]*session
	welcomed  map[workerslot.WorkerID]*session // those that may be sent steps
	outbox    []*session                       // those with a step to send
	directory directory

	jobs     btree.Map[catalog.JobID, *job]
	jobByID  map[catalog.JobID]*job // the same, for a checkpoint's many lookups
	creating map[string]catalog.JobID
	stirred  []*dataflow // those that may have something to do
	// stopping has the crews that will be told to stop a job once its failure is stored.
	stopping map[catalog.JobID][]workerslot.WorkerID

	queue   queue
	settler settler
	chores  chores

	statuses  btree.Map[catalog.JobID, JobStatus]
	viewStale bool
}

// New begins the term after the catalog's last, and takes the catalog over. Its first step stores
// that term. It gives every worker a full timeout to attach.
func New(cfg Config, stored *catalog.Catalog, now time.Time) *Coordinator {
	durable, header := stored.Clone(), stored.Header()
	header.ClusterID = cmp.Or(header.ClusterID, cfg.ClusterID)
	header.Term++
	stored.SetHeader(header)
	c := &Coordinator{
		cfg: cfg, began: now, now: now,
		head: stored, durable: durable, next: header.Reserved,
		prepared: workerslot.Counts{},
		members:  map[workerslot.WorkerID]*member{},
		sessions: map[SessionID]*session{},
		welcomed: map[workerslot.WorkerID]*session{},
		jobByID:  map[catalog.JobID]*job{},
		creating: map[string]catalog.JobID{},
		stopping: map[catalog.JobID][]workerslot.WorkerID{},
		queue:    queue{byID: map[catalog.RequestID]*task{}, byCaller: map[CallerID]*task{}},
		settler:  settler{blocked: map[catalog.JobID]string{}},
	}
	c.logf("leader", cfg.Address, "term %d began", header.Term)
	for w := range stored.Workers() {
		c.admit(w)
	}
	c.adoptAll()
	c.unsettleAll(joinQuiet)
	return c
}

// Step handles the events in order, then starts whatever can start. Events that share a step also
// share its write and its one message per worker, so the driver should pass all that it has.
func (c *Coordinator) Step(now time.Time, events ...Event) Effects {
	c.setClock(now)
	for _, e := range events {
		e.happen(c)
	}
	if c.leading {
		if !c.now.Before(c.wake) {
			c.ringAlarms()
		}
		c.runQueue()
		c.runSettler()
		c.dismissLeavers()
		c.runDataflows()
		c.publish()
	} else {
		c.wake = c.now.Add(c.heartbeat())
	}
	c.flushJournal()
	c.flushOutbox()

	effects := c.effects
	effects.Wake, effects.Resign = c.wake, c.stamps > stampsPerTerm/2
	c.effects = Effects{}
	return effects
}

func (c *Coordinator) setClock(now time.Time) {
	// Steps are at most a heartbeat apart. After a longer gap, it is we who were silent.
	if now.Sub(c.now) > c.cfg.WorkerTimeout/2 {
		for _, m := range c.members {
			m.heard = now
		}
	}
	if now.After(c.now) {
		c.now = now
	}
}

// ringAlarms does what has come due. Whatever is not due yet sets the alarm again.
func (c *Coordinator) ringAlarms() {
	c.wake = c.now.Add(c.heartbeat())
	c.watchWorkers()
	c.doChores()
	for f := range c.dataflows() {
		if !f.wake.IsZero() && c.due(f.wake) {
			c.stir(f)
		}
	}
}

// due reports whether t has come. If it has not, there will be a step when it does.
func (c *Coordinator) due(t time.Time) bool {
	if !t.After(c.now) {
		return true
	}
	if t.Before(c.wake) {
		c.wake = t
	}
	return false
}

// stampsPerTerm is the block of numbers that storing a term reserves.
const stampsPerTerm = 1_000_000_000

// stamp returns a number above any that any leader has given out. Epochs, incarnations, and the
// ids of changes and listings are stamps; 3000000042 is the 42nd of term 3.
func (c *Coordinator) stamp() uint64 {
	c.stamps++
	return uint64(c.head.Header().Term)*stampsPerTerm + c.stamps
}

// logf adds an event for operators, which is stored with the edits that it explains.
func (c *Coordinator) logf(kind, subject, format string, args ...any) {
	c.head.AddEvent(catalog.Event{Time: c.now, Kind: kind, Subject: subject, Message: clip(fmt.Sprintf(format, args...))})
}

// backOff returns the pause after the nth failure in a row: first, doubling up to limit.
func backOff(n int, first, limit time.Duration) time.Duration {
	return min(first<<min(n-1, 16), limit)
}
