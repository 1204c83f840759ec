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
		a.checkHash(to, item.GetPrepare())
		if needed := capabilityFor(item); needed != "" && !slices.Contains(to.spec.Capabilities, needed) {
			a.failf(protocolKept, "%s lacks the capability %q, but is sent %v", to.name, needed, item)
		}
	}
}

// checkHash has only a worker that knows murmur2 given actors that keep state or send records by it.
func (a *audit) checkHash(to *process, p *metadv1.Prepare) {
	for _, layout := range p.GetLayouts() {
		id := layout.GetFragmentId()
		keeps := slices.ContainsFunc(p.GetFragments(), func(f *metadv1.FragmentDefinition) bool {
			return f.GetId() == id && f.GetHash() == metadv1.Hash_HASH_MURMUR2
		})
		sends := slices.ContainsFunc(p.GetEdges(), func(e *metadv1.Edge) bool {
			return e.GetFromFragmentId() == id && e.GetType() == metadv1.EdgeType_EDGE_TYPE_HASH && e.GetHash() == metadv1.Hash_HASH_MURMUR2
		})
		if (keeps || sends) && slices.Contains(layout.GetWorkerIds(), to.welcome.GetWorkerId()) {
			a.note("murmur2 sent", to.name)
			if !slices.Contains(to.spec.Capabilities, metadv1.CapabilityMurmur2) {
				a.failf(protocolKept, "%s does not know murmur2, but is given actors of fragment %d", to.name, id)
			}
		}
	}
}
