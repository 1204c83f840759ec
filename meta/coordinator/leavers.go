package coordinator

import (
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/workerslot"
)

// drainReasons says why draining workers still have actors, where something stands in the way.
func (c *Coordinator) drainReasons() map[workerslot.WorkerID]string {
	return c.moves.AddWaiting(c.control.BlockedDrains())
}

// tellLeavers passes those reasons on to the workers that want to exit, for their logs.
func (c *Coordinator) tellLeavers(sessions []*wire.Session) {
	var reasons map[workerslot.WorkerID]string
	for _, s := range sessions {
		if w := c.journal.Head().Worker(s.Worker); w.Leaving && s.Has(metadv1.CapabilityWarm) {
			if reasons == nil {
				reasons = c.drainReasons()
			}
			s.Waiting(reasons[s.Worker])
		}
	}
}
