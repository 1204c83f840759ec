package coordinator

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/members"
	"github.com/metad/metad/meta/coordinator/internal/requests"
	"github.com/metad/metad/meta/coordinator/internal/splits"
	"github.com/metad/metad/meta/coordinator/internal/wire"
)

type (
	// SessionID identifies one stream from a worker. The driver never gives one out twice.
	SessionID uint64
	// CallerID identifies one call. The driver never gives one out twice.
	CallerID uint64
	// A Request is the message of an RPC that answers with an Outcome.
	Request interface {
		proto.Message
		GetRequestId() string
	}
)

// MaxRequestID is the most bytes that a request id may have.
const MaxRequestID = requests.MaxID

// An Event is something that happened outside the coordinator.
type Event interface{ happen(*Coordinator) }

// Attached is the first message of a worker's stream.
type Attached struct {
	Session SessionID
	Hello   *metadv1.Hello
}

func (e Attached) happen(c *Coordinator) {
	if c.guard.Inspect(e.Hello, c.members.MayHaveGreeted(e.Hello.GetName())); c.guard.Found() {
		return
	}
	caughtUp := c.guard.CatchUp(e.Hello)
	a := c.members.Accept(wire.SessionID(e.Session), e.Hello, c.guard.Warning(e.Hello))
	if a == nil {
		return
	}
	if a.Kind == members.Restarted {
		c.relay()
		c.flows.WorkerRestarted(a.Worker)
	}
	was := c.journal.Head().Worker(a.Worker.ID)
	stored := c.members.Register(a)
	if was != nil {
		c.avoid.Arrived(was)
	}
	c.relay()
	if a.Kind != members.Reconnected {
		c.control.WorkerArrived(a.Worker)
	}
	if stored && (!caughtUp || !c.journal.Defer(a)) {
		c.welcome(a)
	}
}

func (c *Coordinator) welcome(a *members.Arrival) {
	if c.members.Welcome(a) {
		c.moves.Resync(a.Session, a.Hello)
		c.flows.Resync(a.Session, a.Hello.GetJobs())
	}
}

// Reported is any later message of that stream.
type Reported struct {
	Session SessionID
	Report  *metadv1.Report
}

func (e Reported) happen(c *Coordinator) {
	s := c.members.Heard(wire.SessionID(e.Session))
	if s == nil {
		return
	}
	c.moves.Receive(s.Worker, e.Report)
	c.flows.Receive(s.Worker, e.Report)
	c.desk.Receive(s.Worker, e.Report.GetVerdicts())
	c.collector.Forgotten(s.Worker, wire.Convert[catalog.FragmentID](e.Report.GetForgottenFragmentIds()))
	if e.Report.GetLeaving() {
		c.relay()
		c.control.Leave(s.Worker)
	}
}

// Detached is the end of that stream.
type Detached struct{ Session SessionID }

func (e Detached) happen(c *Coordinator) { c.members.Detach(wire.SessionID(e.Session)) }

// Requested is a call. It gets one Answer, unless it is Cancelled or the term ends.
type Requested struct {
	Caller  CallerID
	Request Request
	// By is who asks, for the events.
	By string
}

func (e Requested) happen(c *Coordinator) { e.Measured().happen(c) }

// Measured returns the same event, with the work done that grows with the request's size. A driver
// calls it on the caller's goroutine, so that a large request does not hold up a step.
func (e Requested) Measured() Event {
	return measured{requests.NewCall(requests.CallerID(e.Caller), e.By, e.Request)}
}

type measured struct{ call requests.Call }

func (e measured) happen(c *Coordinator) { c.queue.Add(e.call) }

// Cancelled says that a caller has stopped waiting. A change that has begun goes on.
type Cancelled struct{ Caller CallerID }

func (e Cancelled) happen(c *Coordinator) { c.queue.Cancel(requests.CallerID(e.Caller)) }

// SnapshotWanted asks for a moment at which to copy the store. Effects.Snapshot gives it.
type SnapshotWanted struct {
	// By is who asks, for the events.
	By string
}

func (e SnapshotWanted) happen(c *Coordinator) { c.pins.WantSnapshot(e.By) }

// Stored says that the batch of the last Effects.Store is durable.
type Stored struct{}

func (Stored) happen(c *Coordinator) {
	for waiter := range c.journal.Stored() {
		switch w := waiter.(type) {
		case *members.Arrival:
			c.welcome(w)
		case members.Challenge:
			c.outbox.Post(w.Send)
		case splits.Batch:
			if c.feeds.Deliver(w) {
				c.flows.Job(w.Job).Dataflow().Wake()
			}
		case flow.Waiter:
			w.Resume()
		case requests.Reply:
			w.Send()
		default:
			panic(fmt.Sprintf("nothing takes a %T from the journal", w))
		}
	}
}
