package operator

import (
	"context"
	"sync"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/define"
	"github.com/metad/metad/compute/engine/internal/state"
	"github.com/metad/metad/workerslot"
)

// sinking runs a two-phase sink: it prepares the actors' transactions at each barrier, and keeps their receipts.
type sinking struct {
	store    state.Store
	open     func() (define.Sink, error)
	opened   define.Sink
	receipts *state.Receipts

	tasks map[workerslot.ActorID]*sinkTask
	epoch compute.Epoch // That of the last barrier, or the start.
}

func newSinking(env Env, logic define.Logic) *sinking {
	s := &sinking{store: env.State, receipts: state.NewReceipts(env.State), tasks: map[workerslot.ActorID]*sinkTask{}}
	s.open = sync.OnceValues(func() (define.Sink, error) {
		sink, err := logic.OpenSink(env.State.Run, env.Host, env.State.Fragment)
		if err == nil {
			s.opened = sink
		}
		return sink, err
	})
	return s
}

func (s *sinking) Task(actor workerslot.ActorID, _ Output) (Task, error) {
	s.tasks[actor] = &sinkTask{sinking: s, actor: actor}
	return s.tasks[actor], nil
}

func (s *sinking) Cut(b compute.Barrier) func() error {
	s.epoch = b.Epoch
	var written []define.Transaction
	for _, t := range s.tasks {
		if t.transaction != nil {
			written, t.transaction = append(written, t.transaction), nil
		}
	}
	return func() error {
		var receipts [][]byte
		var failed error
		for _, transaction := range written {
			if failed != nil {
				transaction.Abort()
				continue
			}
			receipt, err := transaction.Prepare(s.store.Run, b.Epoch)
			if failed = errors.Wrapf(err, "prepare epoch %d", b.Epoch); len(receipt) > 0 {
				receipts = append(receipts, receipt)
			}
		}
		if failed != nil {
			return failed
		}
		return s.receipts.Save(b.Epoch, receipts)
	}
}

func (s *sinking) SavedBytes() uint64 { return s.receipts.SavedBytes() }

func (s *sinking) Switch(change *compute.Change, epoch compute.Epoch) {
	s.epoch = epoch
	for _, a := range removedActors(change, s.store.Fragment) {
		delete(s.tasks, a.ID)
	}
}

func (s *sinking) Commit(commit compute.Commit) error {
	sink, err := s.open()
	if err != nil {
		return err
	}
	err = s.receipts.Publish(commit, func(receipts [][]byte) error { return sink.Commit(s.store.Run, commit, receipts) })
	return errors.Wrapf(err, "publish epoch %d", commit.Epoch)
}

func (s *sinking) Close() {
	for _, t := range s.tasks {
		if t.transaction != nil {
			t.transaction.Abort()
		}
	}
	if s.opened != nil {
		s.opened.Close()
	}
}

type sinkTask struct {
	*sinking
	actor       workerslot.ActorID
	transaction define.Transaction
}

func (t *sinkTask) Process(ctx context.Context, in *define.Record) error {
	if t.transaction == nil {
		sink, err := t.open()
		if err != nil {
			return err
		}
		transaction, err := sink.Begin(ctx, t.actor, t.epoch)
		if err != nil {
			return err
		}
		t.transaction = transaction
	}
	return t.transaction.Write(ctx, *in)
}

func (*sinkTask) Poll(context.Context) (time.Duration, error) { return Never, nil }
