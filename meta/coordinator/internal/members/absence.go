package members

import (
	"time"

	"github.com/metad/metad/workerslot"
)

const (
	// quietBeats is how many heartbeats a worker must miss to count as out of touch, though not yet as lost.
	quietBeats = 3
	// returnMoments is for how many moments after one worker's return others are expected to follow.
	returnMoments = 2
)

// Moment returns how long to wait for what workers do at about the same time.
func (r *Registry) Moment() time.Duration { return min(r.Heartbeat(), time.Second) }

// returns is a run of workers that came back into touch, each soon after the last.
type returns struct{ first, last time.Time }

// hear records a sign of life from a worker, unless it is new.
func (r *Registry) hear(id workerslot.WorkerID) {
	if m := r.members[id]; m != nil {
		if r.quiet(m) || r.IsLost(id) {
			r.noteReturn()
		}
		m.heard = r.clock.Now()
	}
}

func (r *Registry) quiet(m *member) bool { return r.clock.Since(m.heard) > quietBeats*r.Heartbeat() }

func (r *Registry) noteReturn() {
	if r.clock.Since(r.returns.last) > returnMoments*r.Moment() {
		r.returns.first = r.clock.Now()
	}
	r.returns.last = r.clock.Now()
}

// ReturnsEnd returns the time until which more workers are likely to come back, because one just has.
// However many follow, it is at most a timeout after the first.
func (r *Registry) ReturnsEnd() time.Time {
	end, limit := r.returns.last.Add(returnMoments*r.Moment()), r.returns.first.Add(r.timeout)
	if end.After(limit) {
		return limit
	}
	return end
}

// Outage reports whether most of the workers that are not lost are out of touch. One that is lost then
// is probably not at fault, and there is nowhere to move its actors to.
func (r *Registry) Outage() bool {
	balance := 0
	for id, m := range r.members {
		switch {
		case r.IsLost(id):
		case r.quiet(m):
			balance++
		default:
			balance--
		}
	}
	return balance > 0
}
