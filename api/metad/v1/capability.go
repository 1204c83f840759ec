package metadv1

// A Capability names an optional part of the worker protocol. A worker lists those that it has in
// its Hello, and metad lists its own in the Welcome. Each end uses only those that both have.
type Capability string

// Capabilities returns every capability that this version of metad has.
func Capabilities() []Capability {
	return []Capability{CapabilityLoad, CapabilityReview, CapabilityOrigin, CapabilityWarm, CapabilityMurmur2}
}

// CapabilityLoad lets a worker send a LoadReport every Welcome.LoadIntervalMs.
const CapabilityLoad Capability = "load"

// CapabilityReview lets metad send a Review, which the worker answers with a Verdict.
const CapabilityReview Capability = "review"

// CapabilityWarm lets metad have state copied to a worker before a change brings it there. It covers
// the messages of warm.proto, and Report.LeavingSoon.
const CapabilityWarm Capability = "warm"

// CapabilityOrigin says that the worker loads a FragmentDefinition's Origin, which a rollback and a
// job that is created from a savepoint need.
const CapabilityOrigin Capability = "origin"

// CapabilityMurmur2 lets metad give a worker actors whose keys are hashed with Hash_HASH_MURMUR2.
const CapabilityMurmur2 Capability = "murmur2"
