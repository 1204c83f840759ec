package coordinator

import (
	"fmt"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/rewind"
)

// stepRewound ends each step from the one that finds that the store has gone back. It only stores that
// finding. Whoever waited for an earlier write is not answered, and asks the next leader.
func (c *Coordinator) stepRewound(events []Event) (effects Effects) {
	for _, e := range events {
		if _, is := e.(Stored); is {
			for range c.journal.Stored() { //nolint:revive // The waiters are dropped.
			}
		}
	}
	if c.journal.TermStored() {
		c.published = 0
		effects.View = c.nextView()
		effects.View.rewound = true
	}
	effects.Store = c.journal.Flush()
	if !c.journal.Writing() {
		effects.Resign, effects.ResignCause = true, "the store went back in time, so a much later term begins"
	}
	c.clock.WakeIn(c.members.Heartbeat())
	effects.Wake = c.clock.Wake()
	return effects
}

// Vouches reports whether a job's layouts are known to be those that its workers have. If that is
// not known yet, a later view will say. It returns a refusal if they may not be.
func (v *View) Vouches(j *catalog.Job) (bool, error) {
	if j.Rewound {
		return false, catalog.Refuse(catalog.ErrForbidden, rewind.WayOut, "the mappings of job %s may be wrong: %s", j.Name, j.LastError)
	}
	return !v.rewound && !v.Status(j.ID).Unconfirmed, nil
}

// RewindWarning says that the store went back in time, and what to do, for as long as a job is still
// suspended for that. If the store has no job at all, it says so for an hour. Otherwise it returns "".
func (v *View) RewindWarning(now time.Time) string {
	if v.Catalog.Header().RestoredTerm == 0 {
		return ""
	}
	var jobs, rewound int
	var cause string
	for j := range v.Catalog.Jobs() {
		if jobs++; j.Rewound {
			rewound, cause = rewound+1, j.LastError
		}
	}
	if rewound > 0 {
		return fmt.Sprintf("%s. Jobs that are suspended for that: %d. The way out: %s", cause, rewound, rewind.WayOut)
	}
	for e := range v.Catalog.Events(0) {
		if jobs == 0 && e.Kind == rewind.EventKind && now.Sub(e.Time) < time.Hour {
			return e.Message
		}
	}
	return ""
}
