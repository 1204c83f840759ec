package protocol

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// Shares reports whether both this worker and the leader of the last Welcome have a capability.
// Ask each time before using it: the next leader may be an older daemon.
func (m *Machine) Shares(capability metadv1.Capability) bool {
	return slices.Contains(m.shared, capability)
}

func sharedCapabilities(ours []metadv1.Capability, theirs []string) []metadv1.Capability {
	return slices.DeleteFunc(slices.Clone(ours), func(c metadv1.Capability) bool { return !slices.Contains(theirs, string(c)) })
}

func capabilityNames(capabilities []metadv1.Capability) (names []string) {
	for _, c := range capabilities {
		names = append(names, string(c))
	}
	return names
}
