// Package clock is the coordinator's sense of time. It reads no real clock: each step is told the
// time, and ends by saying when the next step is needed. Whoever asks whether a deadline has come
// thereby books a step for it, so no deadline needs a timer of its own.
package clock

import "time"

// A Clock holds the time of the current step, and the time by which the next must come.
type Clock struct{ now, wake time.Time }

// New returns a clock whose first step is due at once.
func New(now time.Time) *Clock { return &Clock{now: now} }

// Now returns the time of the current step.
func (c *Clock) Now() time.Time { return c.now }

// Since returns how long before the current step t was.
func (c *Clock) Since(t time.Time) time.Duration { return c.now.Sub(t) }

// Advance moves the clock forward to a step's time. It never goes back.
func (c *Clock) Advance(now time.Time) {
	if now.After(c.now) {
		c.now = now
	}
}

// Due reports whether t has come. If it has not, there will be a step when it does.
func (c *Clock) Due(t time.Time) bool {
	if !t.After(c.now) {
		return true
	}
	if t.Before(c.wake) {
		c.wake = t
	}
	return false
}

// Wake returns when the next step is needed.
func (c *Clock) Wake() time.Time { return c.wake }

// WakeIn replaces all that is booked with one step after d. Deadlines must then be asked for again.
func (c *Clock) WakeIn(d time.Duration) { c.wake = c.now.Add(d) }

// WakeNow books another step right after this one.
func (c *Clock) WakeNow() { c.wake = c.now }

// Expired reports whether some booked deadline has come.
func (c *Clock) Expired() bool { return !c.now.Before(c.wake) }

// A Timer remembers the earliest deadline of one owner, so that a step need look only at the owners
// whose time has come.
type Timer struct {
	clock *Clock
	at    time.Time
}

// Timer returns a timer with no deadline.
func (c *Clock) Timer() Timer { return Timer{clock: c} }

// Due reports whether t has come. If it has not, the timer will expire when it does.
func (m *Timer) Due(t time.Time) bool {
	if m.clock.Due(t) {
		return true
	}
	if m.at.IsZero() || t.Before(m.at) {
		m.at = t
	}
	return false
}

// Expired reports whether the timer's deadline has come. If it has not, it books a step for it again.
func (m *Timer) Expired() bool { return !m.at.IsZero() && m.clock.Due(m.at) }

// Clear forgets the deadline.
func (m *Timer) Clear() { m.at = time.Time{} }
