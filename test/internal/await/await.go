// Package await waits for conditions in tests.
//
// Its one limit is long enough for a loaded machine and the race detector. A test that passes never
// waits that long, and so no test needs a deadline of its own.
package await

import (
	"context"
	"testing"
	"time"
)

// Limit is how long anything may take.
const Limit = 2 * time.Minute

// Context returns a context that ends with the test, or after Limit.
func Context(tb testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(tb.Context(), Limit)
	tb.Cleanup(cancel)
	return ctx
}

// That waits until a condition holds. It runs on the caller's goroutine, so it may fail the test.
func That(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	deadline := time.Now().Add(Limit)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 25*time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("waited %v until %s", Limit, what)
		}
		time.Sleep(pause)
	}
}

// Value waits for a channel's next value, or for it to be closed.
func Value[T any](tb testing.TB, what string, from <-chan T) (value T) {
	tb.Helper()
	select {
	case value = <-from:
	case <-time.After(Limit):
		tb.Fatalf("waited %v for %s", Limit, what)
	}
	return value
}
