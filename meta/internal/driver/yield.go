package driver

import (
	"context"
	"slices"
	"time"

	"github.com/cockroachdb/errors"
)

// A leader can hold its lease while no worker reaches it. It cannot tell that from workers that are all dead,
// but a standby can: workers that are alive come to it, asking for the leader. So a standby that is asked
// volunteers in the store, and a leader that hears no worker yields if there is a volunteer. With no worker
// alive there is none, and no one yields.

const (
	volunteerPause = 500 * time.Millisecond
	quickLook      = 100 * time.Millisecond
	slowLook       = time.Second
	maxDoublings   = 7
)

// isolation decides when a leader yields. It does no I/O.
type isolation struct {
	workerTimeout time.Duration
	// yields counts this daemon's terms in a row that it yielded without having heard a worker.
	yields int
	// contested is since when there has been a volunteer, while the leader has heard no one.
	contested time.Time
}

// patience is how long the leader must have heard no worker. At first it is less than the worker timeout, so
// that the standby leads before any worker is lost. It doubles, so that daemons do not keep taking the seat
// from under workers that are only slow to follow a redirect.
func (i *isolation) patience() time.Duration {
	return i.workerTimeout / 2 << min(i.yields, maxDoublings)
}

// shouldYield takes one look at the store. A worker that has just asked a standby may be on its way here, so
// volunteers must last for a moment.
func (i *isolation) shouldYield(now time.Time, silence time.Duration, volunteers int) bool {
	if silence < i.patience() || volunteers == 0 {
		i.contested = time.Time{}
		return false
	}
	if i.contested.IsZero() {
		i.contested = now
	}
	return now.Sub(i.contested) >= min(i.workerTimeout/10, volunteerPause)
}

// nextLook is short only while a quick decision can still spare restarts.
func (i *isolation) nextLook(silence time.Duration) time.Duration {
	switch {
	case silence < i.patience():
		return i.patience() - silence
	case silence < i.workerTimeout || !i.contested.IsZero():
		return quickLook
	default:
		return slowLook
	}
}

// Heard notes that a message has come from a worker.
func (s *Seat) Heard() { s.heard.Store(int64(time.Since(s.created))) }

// awaitIsolation returns why the leader should yield, or nil when ctx ends.
func (s *Seat) awaitIsolation(ctx context.Context) error {
	s.Heard() // the silence counts from the start of the term
	began, i := s.heard.Load(), &s.isolation
	noteHeard := func() time.Duration {
		heard := s.heard.Load()
		if heard != began {
			i.yields = 0
		}
		return time.Since(s.created) - time.Duration(heard)
	}
	defer noteHeard()
	for i.contested = (time.Time{}); sleep(ctx, i.nextLook(noteHeard())); {
		var volunteers []string
		if noteHeard() >= i.patience() {
			volunteers, _ = s.store.Volunteers(ctx) // Health tells of trouble with the store
			volunteers = slices.DeleteFunc(volunteers, func(address string) bool { return address == s.cfg.Advertise })
		}
		if silence := noteHeard(); i.shouldYield(time.Now(), silence, len(volunteers)) {
			i.yields++
			return errors.WithHint(
				errors.Newf("yielded: no worker has reached this daemon for %v, and workers reach %s", silence.Round(time.Millisecond), volunteers[0]),
				"Check that workers can connect to this daemon's --advertise address, and accept its certificate.")
		}
	}
	return nil
}

// volunteer tells the leader, through the store, whenever workers ask this standby for it.
func (s *Seat) volunteer(ctx context.Context) {
	for {
		select {
		case <-s.asked:
		case <-ctx.Done():
			return
		}
		if leader, known := s.store.Leader(); known && leader != s.cfg.Advertise && s.unfit() == nil {
			s.store.Volunteer(ctx, s.cfg.Advertise)
			sleep(ctx, volunteerPause)
		}
	}
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
