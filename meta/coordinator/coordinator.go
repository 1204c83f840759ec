package coordinator

import (
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/avoid"
	"github.com/metad/metad/meta/coordinator/internal/clock"
	"github.com/metad/metad/meta/coordinator/internal/commands"
	"github.com/metad/metad/meta/coordinator/internal/control"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/journal"
	"github.com/metad/metad/meta/coordinator/internal/members"
	"github.com/metad/metad/meta/coordinator/internal/planning"
	"github.com/metad/metad/meta/coordinator/internal/requests"
	"github.com/metad/metad/meta/coordinator/internal/retain"
	"github.com/metad/metad/meta/coordinator/internal/reviews"
	"github.com/metad/metad/meta/coordinator/internal/rewind"
	"github.com/metad/metad/meta/coordinator/internal/splits"
	"github.com/metad/metad/meta/coordinator/internal/tally"
	"github.com/metad/metad/meta/coordinator/internal/warming"
	"github.com/metad/metad/meta/coordinator/internal/wire"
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
	// MaxInlinePlan, unless 0, is the size of the largest plan that a step makes itself. Larger ones are
	// left to the driver, in Effects.Plans. A plan's size is about the vnodes of all the fragments that it
	// may change, and SmallPlan is a good limit.
	MaxInlinePlan int
	// KeepBackups is how many of the latest confirmed backups stay restorable. 0 stands for 1.
	KeepBackups int
}

// SmallPlan is the size of a plan that takes a few milliseconds at most.
const SmallPlan = 16384

// A Coordinator leads a cluster for one term. It is not safe for concurrent use.
type Coordinator struct {
	clock     *clock.Clock
	journal   *journal.Journal
	outbox    wire.Outbox
	members   *members.Registry
	avoid     *avoid.List
	guard     *rewind.Guard
	pins      *retain.Pins
	collector *retain.Collector
	feeds     *splits.Feeds
	flows     *flow.Set
	queue     *requests.Queue
	moves     *warming.Moves
	desk      *reviews.Desk
	planner   *planning.Planner
	control   *control.Controller
	commands  *commands.Commands

	tally       tally.Tally
	heartbeatAt time.Time
	// published is the version of the last view.
	published uint64
}

// New begins the term after the catalog's last, and takes the catalog over. Its first step stores
// that term. It gives every worker a full timeout to attach.
func New(cfg Config, stored *catalog.Catalog, now time.Time) *Coordinator {
	c := &Coordinator{clock: clock.New(now)}
	c.journal = journal.New(stored, cfg.ClusterID, c.clock)
	c.journal.Logf("leader", cfg.Address, "term %d began", stored.Header().Term)
	c.members = members.New(c.clock, c.journal, &c.outbox, cfg.WorkerTimeout)
	c.guard = rewind.NewGuard(c.clock, c.journal)
	c.avoid = avoid.New(c.clock, c.journal, cfg.WorkerTimeout)
	c.pins = retain.NewPins(c.journal, cfg.KeepBackups)
	c.collector = retain.NewCollector(c.clock, c.journal)
	c.feeds = splits.NewFeeds(c.clock, c.journal, c.members)
	c.flows = flow.NewSet(flow.Config{
		CheckpointInterval: cfg.CheckpointInterval, CheckpointTimeout: cfg.CheckpointTimeout,
		Clock: c.clock, Journal: c.journal, Members: c.members, Avoid: c.avoid, Feeds: c.feeds, Pins: c.pins, Tally: &c.tally,
	})
	c.queue = requests.NewQueue(c.clock, c.journal, c.flows, &c.tally)
	c.moves = warming.New(c.clock, c.journal, c.members, cfg.CheckpointTimeout)
	c.desk = reviews.NewDesk(c.clock, c.journal, c.members)
	c.planner = planning.New(c.clock, c.journal, c.avoid, c.flows, c.moves, c.desk, cfg.MaxInlinePlan)
	c.control = control.New(control.Config{
		AutoScale: cfg.AutoScale,
		Clock:     c.clock, Journal: c.journal, Members: c.members, Flows: c.flows, Queue: c.queue, Planner: c.planner,
	})
	c.commands = &commands.Commands{
		Clock: c.clock, Sizes: c.moves,
		Journal: c.journal, Members: c.members, Avoid: c.avoid, Pins: c.pins, Flows: c.flows, Queue: c.queue, Planner: c.planner, Control: c.control,
	}
	return c
}

// Step handles the events in order, then starts whatever can start. Events that share a step also
// share its write and its one message per worker, so the driver should pass all that it has.
func (c *Coordinator) Step(now time.Time, events ...Event) Effects {
	c.members.ExcuseGap(now)
	c.clock.Advance(now)
	for ; len(events) > 0 && !c.guard.Found(); events = events[1:] {
		events[0].happen(c)
		c.relay()
	}
	if c.guard.Found() {
		return c.stepRewound(events)
	}
	var effects Effects
	if c.journal.TermStored() {
		c.decide()
		effects.View = c.nextView()
	} else {
		c.clock.WakeIn(c.members.Heartbeat())
	}
	effects.Snapshot = c.pins.PinForSnapshot(now)
	effects.Store = c.journal.Flush()
	effects.Sends = exportAll(c.outbox.Flush(c.journal.Durable().Header().Revision), exportSend)
	effects.Answers = exportAll(c.queue.TakeAnswers(), exportAnswer)
	for _, run := range c.planner.EndStep() {
		effects.Plans = append(effects.Plans, Planning{run})
	}
	if effects.Wake = c.clock.Wake(); c.journal.LowOnStamps() {
		effects.Resign, effects.ResignCause = true, "the term has used up its epochs"
	}
	effects.Tally, c.tally = exportTally(c.tally), tally.Tally{}
	return effects
}

// decide gives out the idle dataflows: first to requests, then to the controller's changes, and last
// to their own checkpoints and rebuilds.
func (c *Coordinator) decide() {
	if c.clock.Expired() {
		c.clock.WakeIn(c.members.Heartbeat()) // what is not due yet books its step again
		c.expireWorkers()
		c.heartbeat()
		if c.avoid.Run() {
			c.control.CapacityChanged()
		}
		c.flows.ExpireTimers()
	}
	c.desk.Run()
	c.queue.Run(c.commands.Begin)
	c.control.Run()
	c.relay()
	c.flows.Run()
	c.moves.Run()
	c.relay()
}

// relay passes on what the lower packages have to tell those above them.
func (c *Coordinator) relay() {
	for _, w := range c.members.TakeClosed() {
		c.flows.StreamClosed(w)
		c.collector.StopWaiting(w)
	}
	c.control.Observe()
}

func (c *Coordinator) expireWorkers() {
	silent, obsolete := c.members.Overdue()
	outage := len(silent) > 0 && c.members.Outage()
	for _, w := range silent {
		if !outage {
			c.avoid.Lost(w.ID)
		}
		c.members.TimeOut(w)
		c.relay()
		c.flows.WorkerLost(w)
	}
	for _, w := range obsolete {
		c.members.Expire(w)
	}
}

// heartbeat sends every worker a message, and does the housekeeping that needs no exact time.
func (c *Coordinator) heartbeat() {
	if !c.clock.Due(c.heartbeatAt) {
		return
	}
	c.heartbeatAt = c.clock.Now().Add(c.members.Heartbeat())
	sessions := c.members.Sessions()
	for _, s := range sessions {
		s.Heartbeat()
	}
	c.tellLeavers(sessions)
	c.moves.Prune()
	c.queue.ExpireReceipts()
	c.collector.Run(sessions)
}
