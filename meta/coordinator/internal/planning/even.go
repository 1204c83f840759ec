package planning

import (
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/recovery"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// EvenOut moves fixed groups, if the workers are far from even. Like a Rebalance, its proposal comes with Parts.
type EvenOut struct {
	// Still has the jobs that must not move.
	Still map[catalog.JobID]bool
	// Closed are workers that must get no actors, whatever happens.
	Closed []workerslot.WorkerID
}

// Scope implements Intent.
func (EvenOut) Scope(c *catalog.Catalog) Scope { return Rebalance{}.Scope(c) }

// Plan implements Intent.
func (i EvenOut) Plan(c scale.Cluster) (*Proposal, error) {
	c = recovery.Cordoned(c, i.Closed)
	plan, err := scale.EvenOut(c, func(id catalog.JobID) bool { return !i.Still[id] })
	if err != nil {
		return nil, err
	}
	return propose(c, plan).inParts(), nil
}
