// Package admission bounds the bytes of requests that a daemon holds at once.
//
// A request is admitted by its declared size, before it is read, and keeps its share until it is
// answered. Requests of different sizes go through different lanes, so that large or slow ones hold up
// only their like. One that finds its lane full waits in line for a bounded time, and is then refused
// with [ErrBusy]. gRPC and HTTP share one [Gate].
package admission

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/semaphore"
)

const (
	// Free is the size up to which a request is not counted, and so never waits. Reads and most changes fit.
	Free = 16 << 10
	// MaxValues is the most messages, strings and list items that a request may hold.
	MaxValues = 2 << 20

	smallRequest = 1 << 20
	smallLane    = 32 << 20
	largeLane    = 128 << 20
	// valueWeight is what each value counts for. Two bytes on the wire can decode to a whole struct.
	valueWeight = largeLane / MaxValues

	maxWaiting = 128
	maxWait    = 10 * time.Second
)

var (
	// ErrBusy refuses a request that may be sent again.
	ErrBusy = errors.WithHint(errors.New("the daemon is busy with other large requests"),
		"send it again in a moment, or send fewer at a time")
	// ErrTooManyValues refuses a request that would never be admitted.
	ErrTooManyValues = errors.WithHint(errors.Newf("the request has more than %d values", MaxValues),
		"split it into smaller requests")
)

// A Gate admits requests. Its methods are safe for concurrent use.
type Gate struct{ small, large lane }

type lane struct {
	bytes   *semaphore.Weighted
	waiting atomic.Int32
}

// NewGate returns a gate with nothing in flight.
func NewGate() *Gate {
	return &Gate{small: lane{bytes: semaphore.NewWeighted(smallLane)}, large: lane{bytes: semaphore.NewWeighted(largeLane)}}
}

// laneFor returns nil for a request that is not counted.
func (g *Gate) laneFor(weight int64) *lane {
	switch {
	case weight <= Free:
		return nil
	case weight <= smallRequest:
		return &g.small
	default:
		return &g.large
	}
}

// A Ticket is one request's share of a gate. It is for one goroutine.
type Ticket struct {
	gate   *Gate
	weight int64
}

// Admit waits for room for a request of so many bytes. It fails with ErrBusy, or with the context's error.
// The caller must Release the ticket.
func (g *Gate) Admit(ctx context.Context, size int64) (*Ticket, error) {
	if l := g.laneFor(size); l != nil {
		if err := l.acquire(ctx, size); err != nil {
			return nil, err
		}
	}
	return &Ticket{gate: g, weight: size}, nil
}

func (l *lane) acquire(ctx context.Context, weight int64) error {
	defer l.waiting.Add(-1)
	if l.waiting.Add(1) > maxWaiting {
		return ErrBusy
	}
	patient, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	err := l.bytes.Acquire(patient, weight)
	if err != nil && ctx.Err() == nil {
		return ErrBusy
	}
	return err
}

// Cover enlarges the share, if a request that has been read holds so many values that it will decode to
// far more than its size. It does not wait, since two requests could each wait for the other's share.
func (t *Ticket) Cover(values int) error {
	weight := int64(values) * valueWeight
	switch {
	case values > MaxValues:
		return ErrTooManyValues
	case weight <= t.weight:
		return nil
	}
	t.Release()
	if l := t.gate.laneFor(weight); l != nil && !l.bytes.TryAcquire(weight) {
		return ErrBusy
	}
	t.weight = weight
	return nil
}

// Release gives the share back. It may be called more than once, and on a nil ticket.
func (t *Ticket) Release() {
	if t == nil {
		return
	}
	if l := t.gate.laneFor(t.weight); l != nil {
		l.bytes.Release(t.weight)
	}
	t.weight = 0
}
