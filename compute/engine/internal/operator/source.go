package operator

import (
	"context"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/state"
	"github.com/metad/metad/workerslot"
)

// NewSource is engine.NewSource.
type NewSource = func(config []byte) (Source, error)

// Source is engine.Source, which documents it.
type Source interface {
	List(ctx context.Context, cursor []byte, limit int) (compute.Listing, error)
	Open(id string, data []byte, offset int64) (Reader, error)
}

// Reader is engine.Reader, which documents it.
type Reader interface {
	Read(limit int, emit func(record []byte)) (offset int64, err error)
	Endless() bool
	Close()
}

// KeyedReader is engine.KeyedReader, which documents it.
type KeyedReader interface {
	Reader
	ReadKeyed(limit int, emit func(key, value []byte)) (offset int64, err error)
}

// Position is engine.Position, which documents it.
type Position = state.Position

// ResumableSource is engine.ResumableSource, which documents it.
type ResumableSource interface {
	Source
	Resume(id string, data []byte, from Position) (ResumableReader, error)
}

// ResumableReader is engine.ResumableReader, which documents it.
type ResumableReader interface {
	Reader
	Position() Position
}

// Reading is the operator of every source.
type Reading struct {
	Source
	env       Env
	rate      float64
	positions *state.Positions
	tasks     map[workerslot.ActorID]*readTask
	finished  []string // As of the last Cut.
}

func newReading(env Env, rate float64, source Source) *Reading {
	repeater, ok := source.(interface{ Repeats() bool })
	return &Reading{
		Source: source, env: env, rate: rate, tasks: map[workerslot.ActorID]*readTask{},
		positions: state.NewPositions(env.State, ok && repeater.Repeats()),
	}
}

// Assign hands splits to the tasks, which take them at their next Poll.
func (r *Reading) Assign(assign compute.Assign) error {
	if err := r.positions.Refresh(); err != nil {
		return err
	}
	for _, s := range assign.Splits {
		at, done := r.positions.Get(s.ID)
		r.tasks[s.Actor].post([]*split{{id: s.ID, data: s.Data, at: at, done: done}}, nil)
	}
	for _, id := range assign.Withdrawn {
		r.positions.Delete(id)
	}
	for _, t := range r.tasks {
		t.post(nil, assign.Withdrawn)
	}
	return nil
}

// Finished returns the splits that the last Cut found read to their end, once.
func (r *Reading) Finished() []string {
	finished := r.finished
	r.finished = nil
	return finished
}

// Task implements Operator.
func (r *Reading) Task(actor workerslot.ActorID, out Output) (Task, error) {
	r.tasks[actor] = &readTask{
		source: r.Source, out: out, hungry: r.env.Hungry, pace: pace{rate: r.rate}, moved: map[string]Position{}, held: map[string]*split{},
	}
	return r.tasks[actor], nil
}

// Cut implements Operator.
func (r *Reading) Cut(b compute.Barrier) func() error {
	for _, t := range r.tasks {
		t.askPositions()
		for id, at := range t.moved {
			r.positions.Advance(id, at)
		}
		for _, id := range t.finished {
			r.positions.Finish(id)
		}
		r.finished = append(r.finished, t.finished...)
		clear(t.moved)
		t.finished, t.asked = nil, false
	}
	return r.positions.Cut(b)
}

// SavedBytes implements Saver.
func (r *Reading) SavedBytes() uint64 { return r.positions.SavedBytes() }

// Switch implements Operator.
func (r *Reading) Switch(change *compute.Change, _ compute.Epoch) {
	for _, a := range removedActors(change, r.env.State.Fragment) {
		r.tasks[a.ID].close()
		delete(r.tasks, a.ID)
	}
	for _, released := range change.Released {
		if released.Fragment == r.env.State.Fragment {
			for _, t := range r.tasks {
				t.drop(released.IDs)
			}
		}
	}
}

// Commit implements Operator.
func (r *Reading) Commit(commit compute.Commit) error { return r.positions.Commit(commit) }

// Close implements Operator.
func (r *Reading) Close() {
	for _, t := range r.tasks {
		t.close()
	}
}
