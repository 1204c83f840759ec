package storage

import (
	"context"
	"io"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/cockroachdb/errors"
)

var errStalled = errors.New("the storage does not answer")

// attempt is one try at an operation. Its context ends if no byte moves for too long,
// so that a large file gets all the time it needs, and a dead connection does not.
type attempt struct {
	ctx   context.Context
	moved func()
	final bool // Its error is the caller's own, and not the storage's.
}

// retry makes attempts until one succeeds, one fails for good, or the storage's patience runs out.
func (s *Storage) retry(ctx context.Context, verb, name string, try func(*attempt) error) error {
	pauses := backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 2 * time.Second}
	stall := s.stall
	var failingSince time.Time
	var failed failure
	defer s.failures.end(&failed)
	for {
		again, err := s.once(ctx, stall, try)
		switch {
		case err == nil:
			if !failingSince.IsZero() {
				s.log.Info("the state storage works again", "operation", verb, "file", s.Path(name))
			}
			return nil
		case !again:
			return errors.Wrapf(err, "%s %s", verb, s.Path(name))
		case failingSince.IsZero():
			failingSince = time.Now()
			s.log.Warn("the state storage failed; trying again", "operation", verb, "file", s.Path(name), "error", err.Error())
		case time.Since(failingSince) > s.patience:
			return errors.Wrapf(err, "%s %s: still failing after %s", verb, s.Path(name), s.patience)
		}
		s.failures.note(&failed, errors.Wrapf(err, "the state storage is failing: %s %s", verb, s.Path(name)))
		if errors.Is(err, errStalled) {
			stall *= 2 // An upload's last buffers show no progress, and the link may just be slow.
		}
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-ctx.Done():
			return errors.Wrapf(err, "%s %s", verb, s.Path(name))
		}
	}
}

// once makes one attempt, and says whether another could succeed.
func (s *Storage) once(ctx context.Context, stall time.Duration, try func(*attempt) error) (again bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(stall, cancel)
	defer watchdog.Stop()

	a := &attempt{ctx: limited, moved: func() { watchdog.Reset(stall) }}
	switch err := try(a); {
	case err == nil || a.final || ctx.Err() != nil:
		return false, err
	case limited.Err() != nil:
		return true, errStalled
	default:
		return s.backend.mayPass(err), err
	}
}

// watchedReader tells its attempt of progress, and remembers its own failure.
type watchedReader struct {
	reader  io.Reader
	attempt *attempt
	err     error
}

func (a *attempt) watch(r io.Reader) *watchedReader { return &watchedReader{reader: r, attempt: a} }

func (w *watchedReader) Read(p []byte) (int, error) {
	if w.err = w.attempt.ctx.Err(); w.err != nil {
		return 0, w.err
	}
	n, err := w.reader.Read(p)
	w.attempt.moved()
	if err != io.EOF { // A wrapped EOF is a broken connection, and not the end of the file.
		w.err = err
	}
	return n, err
}
