package driver

import (
	"context"
	"math"
	"time"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta/coordinator"
)

const (
	// streamBacklog bounds the messages that wait for one worker.
	streamBacklog = 1024
	never         = time.Duration(math.MaxInt64)
)

// ErrHungUp ends a stream that the leader has closed. The worker may attach again.
var ErrHungUp = errors.New("the leader closed the stream")

// A Stream joins one worker's stream to a term.
type Stream struct {
	term   *Term
	id     coordinator.SessionID
	outbox chan *metadv1.AttachResponse
	// lull is the longest that a welcomed worker is left without a message. quiet times it.
	lull  time.Duration
	quiet *time.Timer
}

// Attach opens a stream with the worker's first message. The caller must Close it.
func (t *Term) Attach(hello *metadv1.Hello) *Stream {
	t.mu.Lock()
	t.lastID++
	s := &Stream{
		term: t, id: coordinator.SessionID(t.lastID),
		outbox: make(chan *metadv1.AttachResponse, streamBacklog), lull: never, quiet: time.NewTimer(never),
	}
	t.streams[s.id] = s
	t.mu.Unlock()
	t.post(coordinator.Attached{Session: s.id, Hello: hello})
	return s
}

func (t *Term) isOpen(id coordinator.SessionID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.streams[id] != nil
}

// deliver queues a message for its stream. The caller holds t.mu.
func (t *Term) deliver(send coordinator.Send) {
	s := t.streams[send.Session]
	if s == nil {
		return
	}
	if send.Message != nil {
		select {
		case s.outbox <- send.Message:
		default:
			send.Close = true // to skip a message would be worse: a new stream gets all that it missed
		}
	}
	if send.Close {
		close(s.outbox)
		delete(t.streams, s.id)
	}
}

// Report passes on a message from the worker.
func (s *Stream) Report(report *metadv1.Report) {
	s.term.post(coordinator.Reported{Session: s.id, Report: report})
}

// Next waits for the next message to the worker. While a long step holds up the coordinator's
// heartbeats, it gives its own: a worker that left a busy leader would only add to its work.
func (s *Stream) Next(ctx context.Context) (*metadv1.AttachResponse, error) {
	s.quiet.Reset(s.lull)
	select {
	case message, open := <-s.outbox:
		if !open {
			return nil, ErrHungUp
		}
		if welcome := message.GetWelcome(); welcome != nil {
			s.lull = time.Duration(welcome.GetSilenceMs()) * time.Millisecond / 2
		}
		return message, nil
	case <-s.quiet.C:
		return &metadv1.AttachResponse{Kind: &metadv1.AttachResponse_Step{Step: &metadv1.Step{}}}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-s.term.ctx.Done():
		return nil, s.term.over()
	}
}

// Close tells the term that the stream has ended.
func (s *Stream) Close() {
	s.term.mu.Lock()
	delete(s.term.streams, s.id)
	s.term.mu.Unlock()
	s.term.post(coordinator.Detached{Session: s.id})
}
