package coordinator

import (
	"time"

	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
)

type (
	// SessionID identifies one stream from a worker. The driver never gives one out twice.
	SessionID uint64
	// CallerID identifies one call. The driver never gives one out twice.
	CallerID uint64
)

// An Event is something that happened outside the coordinator.
type Event interface{ happen(*Coordinator) }

// Attached is the first message of a worker's stream.
type Attached struct {
	Session SessionID
	Hello   *metadv1.Hello
}

// Reported is any later message of that stream.
type Reported struct {
	Session SessionID
	Report  *metadv1.Report
}

// Detached is the end of that stream.
type Detached struct{ Session SessionID }

// Requested is a call. It gets one Answer, unless it is Cancelled or the term ends.
type Requested struct {
	Caller  CallerID
	Request Request
}

// A Request is the message of an RPC that answers with an Outcome.
type Request interface {
	proto.Message
	GetRequestId() string
}

// Cancelled says that a caller has stopped waiting. A change that has begun goes on.
type Cancelled struct{ Caller CallerID }

// Stored says that the batch of the last Effects.Store is durable.
type Stored struct{}

func (e Attached) happen(c *Coordinator)  { c.attach(e.Session, e.Hello) }
func (e Reported) happen(c *Coordinator)  { c.receive(e.Session, e.Report) }
func (e Detached) happen(c *Coordinator)  { c.detach(e.Session) }
func (e Requested) happen(c *Coordinator) { c.enqueue(e.Caller, e.Request) }
func (e Cancelled) happen(c *Coordinator) { c.cancel(e.Caller) }
func (Stored) happen(c *Coordinator)      { c.stored() }

// Effects are what the driver must do after a step, in the order of the fields.
type Effects struct {
	// View, unless nil, replaces the one that readers see.
	View *View
	// Store, unless nil, is to be written atomically, and followed by Stored. If it cannot be, the
	// term must end. There is at most one at a time.
	Store *catalog.Batch
	// Snapshot says that the store is fit to back up after that write, and before the next.
	Snapshot bool
	Sends    []Send
	Answers  []Answer
	// Wake is when to step again if no event comes first.
	Wake time.Time
	// Resign says that the term is running out of epochs, and a new one is needed.
	Resign bool
	Tally  Tally
}

// A Send is a message for a worker, the end of its stream, or the one and then the other.
// Messages share the contents of their items, so those must not be changed.
type Send struct {
	Session SessionID
	Message *metadv1.AttachResponse
	Close   bool
}

// An Answer ends a call, with an outcome or with one of the catalog's refusals.
type Answer struct {
	Caller  CallerID
	Outcome *metadv1.Outcome
	Err     error
}
