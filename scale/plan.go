package scale

import (
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// A Cluster is what a planner sees.
type Cluster struct {
	// Catalog is never changed, but it may be cloned, so nothing else may use it meanwhile.
	Catalog *catalog.Catalog
	// Prepared is the actors that other changes are building. They count towards caps and load.
	Prepared workerslot.Counts
	// Next is the first free id of each kind.
	Next catalog.IDs
	// Load is nil if it is unknown or stale.
	Load *Load
	// LacksOrigin has the workers that are known to lack the capability "origin", which the catalog does not store.
	LacksOrigin map[workerslot.WorkerID]bool
}

// A Plan is a checked change to some jobs. One without jobs has nothing to do.
type Plan struct {
	// Jobs are those that change, as they will be, in id order. Revisions, runs and epochs are untouched.
	Jobs []*catalog.Job
	// Changes are in the order of their fragments' ids.
	Changes []Change
	// Next is the first id of each kind that the plan leaves free.
	Next catalog.IDs
	// Notes tell people what they might not expect.
	Notes []string
	// Capped says that an adaptive group would take more slots if max_actors left room.
	Capped bool
	// Balances are for a move, or a balancing by load: what it does to each group and source.
	Balances []Balance
}

// A Change is a fragment whose layout, or whose assignment of splits, changes.
type Change struct {
	// Name is "job/fragment".
	Name string
	// Before is nil for a new fragment.
	Before, After *catalog.Fragment
}

// Deltas is a signed change in the number of actors, for each fragment and worker.
type Deltas map[catalog.FragmentID]workerslot.Counts
