package operator

import (
	"context"
	"math"
	"os"
	"slices"
	"time"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/define"
	"github.com/metad/metad/compute/engine/internal/state"
	"github.com/metad/metad/workerslot"
)

// Operator is one fragment on one worker. Its methods are called one at a time; all but
// Commit only while its tasks are at rest.
type Operator interface {
	// Task returns the work of a new actor.
	Task(actor workerslot.ActorID, out Output) (Task, error)
	// Cut takes the state as of a barrier. The function it returns makes that durable,
	// while the tasks go on.
	Cut(compute.Barrier) (save func() error)
	// Switch takes on a change: after its Cut, or at the start of a run from that epoch.
	Switch(*compute.Change, compute.Epoch)
	// Commit publishes and loads. Each task is polled after one with a change.
	Commit(compute.Commit) error
	Close()
}

// Output is where an actor's records go.
type Output struct {
	// Emit copies a record.
	Emit define.Emit
	// Room returns how many records one Poll should emit at most.
	Room func() int
}

// Task is the work of one actor, whose goroutine alone calls it.
type Task interface {
	// Process takes an input record, whose bytes it may keep.
	Process(ctx context.Context, in *define.Record) error
	// Poll does a little of the work that no record prompts, and says when there will be
	// more. It is also called before each barrier.
	Poll(ctx context.Context) (next time.Duration, err error)
}

// MeasuredTask is a Task that knows more of its load than its actor does.
type MeasuredTask interface {
	// Measure adds to an actor's load. It is called beside all other calls, one at a time.
	Measure(workerslot.Actor, *compute.ActorLoad)
}

// Saver is an Operator that saves something at a barrier.
type Saver interface {
	// SavedBytes returns what the save of the last Cut wrote.
	SavedBytes() uint64
}

// Never is what Poll returns when only an event can bring more work.
const Never = time.Duration(math.MaxInt64)

// Env is what a worker gives an operator.
type Env struct {
	Files      *os.Root
	SecretsDir string
	State      state.Store
	Host       *compute.Host
	Sources    map[string]NewSource
	Operators  map[string]define.Operator
	// Hungry asks for an early barrier.
	Hungry func()
	// Tap, if not nil, sees each record that a sink takes.
	Tap func(record []byte)
}

// HasState reports whether an operator expects to find what it saved.
func HasState(op Operator) bool {
	switch op.(type) {
	case *keyed, *Reading:
		return true
	}
	return false
}

// removedActors returns this worker's actors that a change takes away.
func removedActors(change *compute.Change, id compute.FragmentID) []workerslot.Actor {
	after := change.After.Fragment(id)
	return slices.DeleteFunc(slices.Clone(change.Before.Fragment(id).Actors), func(a workerslot.Actor) bool {
		return slices.ContainsFunc(after.Actors, func(b workerslot.Actor) bool { return a.ID == b.ID })
	})
}
