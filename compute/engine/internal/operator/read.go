package operator

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute/engine/internal/define"
)

const (
	// One Poll reads at most so many records and opens at most so many splits, so that a
	// barrier never waits long.
	pollRecords = 512
	pollOpens   = 64
	// idlePoll is the pause when no open split has a record.
	idlePoll = 5 * time.Millisecond
)

type split struct {
	id     string
	data   []byte
	at     Position
	done   bool
	reader Reader
	progress
}

// readTask reads an actor's splits: all the endless ones and one bounded one, in turns.
type readTask struct {
	source Source
	out    Output
	hungry func()
	pace   pace

	mu        sync.Mutex
	posted    []*split
	withdrawn []string
	held      map[string]*split // All that are neither finished nor dropped.

	waiting []*split
	open    []*split // The first has the next turn.
	bounded bool     // One of them is.
	idle    int      // Turns in a row that gave no record.

	// Since the last barrier.
	moved    map[string]Position
	finished []string
	asked    bool
}

// post may be called from any goroutine.
func (t *readTask) post(splits []*split, withdrawn []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.posted, t.withdrawn = append(t.posted, splits...), append(t.withdrawn, withdrawn...)
	for _, s := range splits {
		s.offset.Store(s.at.Offset)
		t.held[s.id] = s
	}
}

func (t *readTask) forget(ids ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range ids {
		delete(t.held, id)
	}
}

// Process forwards the input of a source that has one.
func (t *readTask) Process(_ context.Context, in *define.Record) error {
	t.out.Emit(in.Key, in.Value)
	return nil
}

func (t *readTask) Poll(context.Context) (time.Duration, error) {
	t.mu.Lock()
	posted, withdrawn := t.posted, t.withdrawn
	t.posted, t.withdrawn = nil, nil
	t.mu.Unlock()
	t.waiting = append(t.waiting, posted...)
	t.drop(withdrawn)

	next, err := t.read()
	if !t.asked && len(t.finished) > 0 && len(t.waiting) == 0 {
		t.asked = true
		t.hungry()
	}
	return next, err
}

func (t *readTask) read() (time.Duration, error) {
	budget := t.pace.allowance(time.Now(), min(pollRecords, t.out.Room()))
	for opens := 0; ; {
		switch {
		case !t.bounded && len(t.waiting) > 0:
			if opens++; opens > pollOpens {
				return 0, nil
			}
			if err := t.openNext(); err != nil {
				return 0, err
			}
		case len(t.open) == 0:
			return Never, nil
		case budget == 0:
			return t.pace.wait(), nil
		case t.idle >= len(t.open):
			t.idle = 0
			return idlePoll, nil
		default:
			n, err := t.turn(budget)
			if err != nil {
				return 0, err
			}
			t.pace.spend(n)
			budget = max(budget-n, 0)
		}
	}
}

func (t *readTask) openNext() error {
	s := t.waiting[0]
	t.waiting = t.waiting[1:]
	if s.done {
		t.forget(s.id)
		t.finished = append(t.finished, s.id)
		return nil
	}
	var err error
	if source, ok := t.source.(ResumableSource); ok {
		s.reader, err = source.Resume(s.id, s.data, s.at)
	} else {
		s.reader, err = t.source.Open(s.id, s.data, s.at.Offset)
	}
	if err != nil {
		return errors.Wrapf(err, "open split %s", s.id)
	}
	s.opened.Store(true)
	t.open, t.bounded, t.idle = append(t.open, s), !s.reader.Endless(), 0
	return nil
}

// turn reads from the next open split, and returns the number of records.
func (t *readTask) turn(limit int) (int, error) {
	s := t.open[0]
	n, offset, err := readSome(s.reader, limit, t.out.Emit)
	s.records.Add(int64(n))
	switch {
	case errors.Is(err, io.EOF):
		t.forget(s.id)
		t.open, t.finished = t.open[1:], append(t.finished, s.id)
		t.release(s)
		return n, nil
	case err != nil:
		return 0, errors.Wrapf(err, "read split %s", s.id)
	case offset != s.at.Offset:
		t.move(s, Position{Offset: offset})
	}
	if t.idle++; n > 0 {
		t.idle = 0
	}
	t.open = append(t.open[1:], s)
	return n, nil
}

func readSome(reader Reader, limit int, emit define.Emit) (records int, offset int64, err error) {
	if keyed, ok := reader.(KeyedReader); ok {
		offset, err = keyed.ReadKeyed(limit, func(key, value []byte) {
			records++
			emit(key, value)
		})
		return records, offset, err
	}
	offset, err = reader.Read(limit, func(record []byte) {
		records++
		emit(record, record)
	})
	return records, offset, err
}

// askPositions completes the offsets of the open splits with their fingerprints, for a barrier to save.
func (t *readTask) askPositions() {
	for _, s := range t.open {
		if reader, ok := s.reader.(ResumableReader); ok {
			t.move(s, reader.Position())
		}
	}
}

func (t *readTask) move(s *split, to Position) {
	if to != s.at {
		s.at, t.moved[s.id] = to, to
		s.offset.Store(to.Offset)
	}
}

// drop stops reading some splits, if the task has them.
func (t *readTask) drop(ids []string) {
	if len(ids) == 0 {
		return
	}
	t.forget(ids...)
	gone := map[string]bool{}
	for _, id := range ids {
		gone[id] = true
	}
	t.waiting = slices.DeleteFunc(t.waiting, func(s *split) bool { return gone[s.id] })
	t.open = slices.DeleteFunc(t.open, func(s *split) bool {
		if gone[s.id] {
			t.release(s)
		}
		return gone[s.id]
	})
}

func (t *readTask) release(s *split) {
	t.bounded = t.bounded && s.reader.Endless()
	s.reader.Close()
	delete(t.moved, s.id)
}

func (t *readTask) close() {
	for _, s := range t.open {
		s.reader.Close()
	}
}
