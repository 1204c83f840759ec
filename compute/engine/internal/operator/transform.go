package operator

import (
	"context"
	"time"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/workerslot"
)

// transform is an operator with no state, and its own task.
type transform struct {
	apply func(record []byte, emit func([]byte))
	emit  func([]byte)
}

func (t transform) Task(_ workerslot.ActorID, emit func([]byte)) Task {
	return transform{apply: t.apply, emit: emit}
}

func (t transform) Process(_ context.Context, record []byte) error {
	t.apply(record, t.emit)
	return nil
}

func (transform) Poll() (time.Duration, error)          { return Never, nil }
func (transform) Cut(compute.Barrier) func() error      { return func() error { return nil } }
func (transform) Switch(*compute.Change, compute.Epoch) {}
func (transform) Commit(compute.Commit) error           { return nil }
func (transform) Close()                                {}

// words emits each run of bytes between ASCII white space.
func words(record []byte, emit func([]byte)) {
	start := 0
	for i := 0; i <= len(record); i++ {
		if i < len(record) && record[i] != ' ' && (record[i] < '\t' || record[i] > '\r') {
			continue
		}
		if i > start {
			emit(record[start:i])
		}
		start = i + 1
	}
}
