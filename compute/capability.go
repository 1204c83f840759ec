package compute

import metadv1 "github.com/metad/metad/api/metad/v1"

// optionalParts has a row for each capability that the library implements. Code that uses one asks
// protocol.Machine.Shares first.
var optionalParts = []struct {
	capability metadv1.Capability
	// offeredBy reports whether an engine does its share of it.
	offeredBy func(Engine) bool
}{
	// Whether a job measures its load shows only once it is open. One that does not is left out of the reports.
	{metadv1.CapabilityLoad, func(Engine) bool { return true }},
	{metadv1.CapabilityReview, func(e Engine) bool { _, ok := e.(ReviewingEngine); return ok }},
	{metadv1.CapabilityOrigin, loadsOrigins},
	{metadv1.CapabilityWarm, func(e Engine) bool { _, ok := e.(WarmEngine); return ok }},
	{metadv1.CapabilityMurmur2, knowsMurmur2},
}

// capabilitiesOf returns the capabilities of a worker that runs an engine.
func capabilitiesOf(engine Engine) (capabilities []metadv1.Capability) {
	for _, part := range optionalParts {
		if part.offeredBy(engine) {
			capabilities = append(capabilities, part.capability)
		}
	}
	return capabilities
}
