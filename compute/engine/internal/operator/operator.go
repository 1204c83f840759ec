package operator

import (
	"cmp"
	"context"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/state"
	"github.com/metad/metad/workerslot"
)

// Operator is one fragment on one worker. Its methods are called one at a time; all but
// Commit only while its tasks are at rest.
type Operator interface {
	// Task returns the work of a new actor. Emit copies a record to the output.
	Task(actor workerslot.ActorID, emit func(record []byte)) Task
	// Cut takes the state as of a barrier. The function it returns makes that durable,
	// while the tasks go on.
	Cut(compute.Barrier) (save func() error)
	// Switch takes on a change: after its Cut, or at the start of a run from that epoch.
	Switch(*compute.Change, compute.Epoch)
	// Commit publishes and loads. Each task is polled after one with a change.
	Commit(compute.Commit) error
	Close()
}

// Task is the work of one actor, whose goroutine alone calls it.
type Task interface {
	// Process takes an input record, which it may keep.
	Process(ctx context.Context, record []byte) error
	// Poll does a little of the work that no record prompts, and says when there will be
	// more. It is also called before each barrier.
	Poll() (next time.Duration, err error)
}

// MeasuredTask is a Task that knows more of its load than its actor does.
type MeasuredTask interface {
	// Measure adds to an actor's load. It is called beside all other calls, one at a time.
	Measure(workerslot.Actor, *compute.ActorLoad)
}

// Saver is an Operator that saves state.
type Saver interface {
	// SavedBytes returns what the save of the last Cut wrote.
	SavedBytes() uint64
}

// Never is what Poll returns when only an event can bring more work.
const Never = time.Duration(math.MaxInt64)

// Env is what a worker gives an operator.
type Env struct {
	Files   *os.Root
	State   state.Store
	Sources map[string]NewSource
	// Hungry asks for an early barrier.
	Hungry func()
	// Tap, if not nil, sees each record that a sink takes.
	Tap func(record []byte)
}

// New returns the operator of a fragment.
func New(env Env, f compute.Fragment) (Operator, error) {
	name := cmp.Or(f.Operator, "pass")
	c, err := parseConfig(f.Config)
	if err != nil {
		return nil, errors.Wrapf(err, "fragment %s", f.Name)
	}
	op := build(env, name, c)
	if op == nil && c.err == nil {
		known := slices.AppendSeq([]string{"count", "delay", "files", "pass", "sequence", "sink", "words"}, maps.Keys(env.Sources))
		slices.Sort(known)
		return nil, errors.Newf("fragment %s: unknown operator %q; this engine has %s", f.Name, name, strings.Join(known, ", "))
	}
	if err := c.check(); err != nil {
		return nil, errors.Wrapf(err, "fragment %s: operator %s", f.Name, name)
	}
	switch _, isSource := op.(*Reading); {
	case isSource && !f.Source:
		return nil, errors.Newf("fragment %s: operator %s reads splits, so the fragment needs source: true", f.Name, name)
	case !isSource && f.Source:
		return nil, errors.Newf("fragment %s: operator %s has no splits, so the fragment cannot be a source", f.Name, name)
	}
	return op, nil
}

// build leaves its errors in c.
func build(env Env, name string, c *config) Operator {
	switch name {
	case "pass":
		return transform{apply: func(record []byte, emit func([]byte)) { emit(record) }}
	case "words":
		return transform{apply: words}
	case "delay":
		return delay{each: c.duration("each")}
	case "count":
		return &count{env: env}
	case "sink":
		return newSink(env, c.folder(env.Files))
	case "files":
		return newReading(env, c.number("rate"), &files{
			root: env.Files, store: env.State, path: c.path(env.Files), follow: c.flag("follow"),
			skipMissing: c.flag("skip_missing"), skipLost: c.flag("skip_lost"),
		})
	case "sequence":
		return newReading(env, c.number("rate"), sequence{splits: c.count("splits", 1), records: c.count("records", 0), keys: c.count("keys", 0)})
	}
	newSource := env.Sources[name]
	if newSource == nil {
		return nil
	}
	rate := c.number("rate")
	source, err := newSource(c.rest())
	c.fail(err)
	return newReading(env, rate, source)
}

// HasState reports whether an operator expects to find what it saved.
func HasState(op Operator) bool {
	_, saves := op.(Saver)
	return saves
}

// removedActors returns this worker's actors that a change takes away.
func removedActors(change *compute.Change, id compute.FragmentID) []workerslot.Actor {
	after := change.After.Fragment(id)
	return slices.DeleteFunc(slices.Clone(change.Before.Fragment(id).Actors), func(a workerslot.Actor) bool {
		return slices.ContainsFunc(after.Actors, func(b workerslot.Actor) bool { return a.ID == b.ID })
	})
}
