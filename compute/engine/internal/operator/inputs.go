package operator

import (
	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
)

// CheckInputs refuses a plan in which a keyed operator would get records of vnodes that it does not own.
func CheckInputs(plan *compute.Plan, operators map[compute.FragmentID]Operator) error {
	for _, f := range plan.Fragments {
		if _, isKeyed := operators[f.ID].(*keyed); !isKeyed || len(f.Layout.Actors()) == 1 {
			continue
		}
		if edge, found := unhashedInput(plan, f.ID, map[compute.FragmentID]bool{}); found {
			kind := "no_shuffle"
			if edge.Type == metadv1.EdgeType_EDGE_TYPE_BROADCAST {
				kind = "broadcast"
			}
			return errors.Newf("fragment %s: %s needs each key at one of its %d actors, which the %s edge into %s does not ensure: "+
				"make that a hash edge, or give %[1]s distribution: single", f.Name, f.Operator, len(f.Layout.Actors()), kind, plan.Fragment(edge.To).Name)
		}
	}
	return nil
}

// unhashedInput finds an edge by which records can reach actors of a fragment that do not own them.
// What another job's fragment emits is unknown, so the keyed task itself has to check that.
func unhashedInput(plan *compute.Plan, id compute.FragmentID, seen map[compute.FragmentID]bool) (compute.Edge, bool) {
	seen[id] = true
	for _, edge := range plan.Edges {
		if edge.To != id {
			continue
		}
		switch from := plan.Fragment(edge.From); {
		case edge.Type == metadv1.EdgeType_EDGE_TYPE_BROADCAST:
			return edge, true
		case edge.Type != metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE || edge.FromJob != edge.ToJob:
		case nameOf(from) != "pass" && nameOf(from) != "delay": // Any other may change the key.
			return edge, true
		case !seen[from.ID]:
			if further, found := unhashedInput(plan, from.ID, seen); found {
				return further, true
			}
		}
	}
	return compute.Edge{}, false
}
