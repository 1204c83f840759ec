package sim

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// capabilityFor returns the capability that a worker must have to be sent an item, or "" if it needs none.
func capabilityFor(item *metadv1.Item) metadv1.Capability {
	switch item.GetKind().(type) {
	case *metadv1.Item_Review:
		return metadv1.CapabilityReview
	case *metadv1.Item_Warm, *metadv1.Item_EndWarm, *metadv1.Item_WarmPins, *metadv1.Item_Waiting:
		return metadv1.CapabilityWarm
	default:
		return ""
	}
}

// checkCapabilities has a worker sent only what it has said that it understands.
func (a *audit) checkCapabilities(to *process, step *metadv1.Step) {
	for _, item := range step.GetItems() {
		if needed := capabilityFor(item); needed != "" && !slices.Contains(to.spec.Capabilities, needed) {
			a.failf(protocolKept, "%s lacks the capability %q, but is sent %v", to.name, needed, item)
		}
	}
}
