package operator

import (
	"context"
	"time"

	"github.com/metad/metad/workerslot"
)

// maxOverslept is how much of a sleep that lasted too long is taken off the next ones.
const maxOverslept = 50 * time.Millisecond

// delay forwards each record after a wait, as a remote call would.
type delay struct {
	transform
	each time.Duration
}

func (d delay) Task(_ workerslot.ActorID, emit func([]byte)) Task {
	return &delayTask{each: d.each, emit: emit}
}

type delayTask struct {
	each time.Duration
	emit func([]byte)
	// owed is negative after a timer was late, as all are by up to a millisecond. It keeps the mean exact.
	owed time.Duration
}

func (t *delayTask) Process(ctx context.Context, record []byte) error {
	if t.owed += t.each; t.owed > 0 {
		began := time.Now()
		select {
		case <-time.After(t.owed):
		case <-ctx.Done():
			return ctx.Err()
		}
		t.owed = max(t.owed-time.Since(began), -maxOverslept)
	}
	t.emit(record)
	return nil
}

func (*delayTask) Poll() (time.Duration, error) { return Never, nil }
