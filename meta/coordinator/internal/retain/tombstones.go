package retain

import (
	"slices"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/clock"
	"github.com/metad/metad/meta/coordinator/internal/journal"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/workerslot"
)

const (
	// forgetTimeout is how long a worker has to delete gone fragments' state before another is asked.
	forgetTimeout = 30 * time.Second
	// forgetBatch bounds the fragments in one order.
	forgetBatch = 4000
)

// A Collector has workers, each in turn, delete the state of fragments that are gone.
type Collector struct {
	clock   *clock.Clock
	journal *journal.Journal
	// asked is the last worker to be asked, and nextAt is when another may be.
	asked  workerslot.WorkerID
	nextAt time.Time
}

// NewCollector returns a Collector that may ask at once.
func NewCollector(c *clock.Clock, j *journal.Journal) *Collector {
	return &Collector{clock: c, journal: j}
}

// Run asks the next of these workers, if there is state to delete and no answer is awaited.
func (c *Collector) Run(sessions []*wire.Session) {
	if c.clock.Now().Before(c.nextAt) || len(sessions) == 0 {
		return
	}
	gone := c.journal.Durable().Tombstones()
	if len(gone) == 0 {
		return
	}
	s := sessions[max(0, slices.IndexFunc(sessions, func(s *wire.Session) bool { return s.Worker > c.asked }))]
	c.asked, c.nextAt = s.Worker, c.clock.Now().Add(forgetTimeout)
	s.Forget(gone[:min(len(gone), forgetBatch)])
}

// Forgotten takes a worker's word that it has deleted these fragments' state.
func (c *Collector) Forgotten(w workerslot.WorkerID, fragments []catalog.FragmentID) {
	for _, id := range fragments {
		c.journal.Head().DeleteTombstone(id)
	}
	if len(fragments) > 0 {
		c.StopWaiting(w)
	}
}

// StopWaiting ends the wait for a worker that has answered, or whose answer was lost with its stream.
func (c *Collector) StopWaiting(w workerslot.WorkerID) {
	if w == c.asked {
		c.nextAt = c.clock.Now()
	}
}
