package compute

import (
	"github.com/metad/metad/compute/internal/origins"
	"github.com/metad/metad/compute/protocol"
)

// OriginEngine is an Engine that says whether its jobs can be rolled back, or be created from a savepoint.
// They can if it loads all state from where Fragment.StateAt says, or has none.
//
// Packages snapshot and state do that. So an engine in a program that imports either is taken to be able,
// unless it says otherwise, and any other to be unable.
type OriginEngine interface {
	Engine

	// LoadsOrigins is called once, before the worker attaches.
	LoadsOrigins() bool
}

// Origin names saved state. It is defined, with its fields, in package protocol.
type Origin = protocol.Origin

func loadsOrigins(engine Engine) bool {
	if e, ok := engine.(OriginEngine); ok {
		return e.LoadsOrigins()
	}
	return origins.Linked.Load()
}
