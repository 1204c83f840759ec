package coordinator

import (
	"slices"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/planning"
	"github.com/metad/metad/meta/coordinator/internal/requests"
	"github.com/metad/metad/meta/coordinator/internal/wire"
)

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
	// Plans are to be run on other goroutines. At most two are out at a time, and none without Config.MaxInlinePlan.
	Plans []Planning
	// Wake is when to step again if no event comes first.
	Wake time.Time
	// Resign says that a new term is needed, and ResignCause why.
	Resign      bool
	ResignCause string
	Tally       Tally
}

// A Planning is a plan that is too large to make within a step.
type Planning struct{ run *planning.Run }

// Run makes the plan, and returns the event to hand to a later step. It shares nothing that the
// coordinator changes, so it may run beside it.
func (p Planning) Run() Event {
	p.run.Do()
	return planned(p)
}

type planned Planning

func (e planned) happen(c *Coordinator) { c.planner.Finish(e.run) }

// A Send is a message for the worker of a session, the end of its stream, or the one and then the other.
// Messages share the contents of their items, so those must not be changed.
type Send struct {
	Session SessionID
	Message *metadv1.AttachResponse
	Close   bool
}

func exportSend(s wire.Send) Send { return Send{SessionID(s.Session), s.Message, s.Close} }

// An Answer ends a call, with an outcome or with one of the catalog's refusals.
type Answer struct {
	Caller  CallerID
	Outcome *metadv1.Outcome
	Err     error
}

func exportAnswer(a requests.Answer) Answer { return Answer{CallerID(a.Caller), a.Outcome, a.Err} }

// ErrNotStarted marks the one error that is no refusal: the request is stored, and its job then failed to start.
var ErrNotStarted = requests.ErrNotStarted

// exportAll converts what an internal package gives. The exported types are declared in this package, and are
// not aliases, so that the packages behind it can change without changing its API.
func exportAll[Internal, Exported any](values []Internal, export func(Internal) Exported) []Exported {
	exported := slices.Grow([]Exported(nil), len(values))
	for _, v := range values {
		exported = append(exported, export(v))
	}
	return exported
}
