package operator

import (
	"context"
	"time"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/define"
	"github.com/metad/metad/workerslot"
)

// stateless runs an operator that saves nothing.
type stateless struct {
	build func() (define.Logic, error)
}

func (s stateless) Task(_ workerslot.ActorID, out Output) (Task, error) {
	logic, err := s.build()
	return &statelessTask{process: logic.Process, emit: out.Emit}, err
}

func (stateless) Cut(compute.Barrier) func() error      { return func() error { return nil } }
func (stateless) Switch(*compute.Change, compute.Epoch) {}
func (stateless) Commit(compute.Commit) error           { return nil }
func (stateless) Close()                                {}

type statelessTask struct {
	process func(context.Context, define.Record, define.Emit) error
	emit    define.Emit
}

func (t *statelessTask) Process(ctx context.Context, in *define.Record) error {
	return t.process(ctx, *in, t.emit)
}

func (*statelessTask) Poll(context.Context) (time.Duration, error) { return Never, nil }
