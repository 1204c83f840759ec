package operator

import (
	"cmp"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
)

// CheckInputs refuses a plan in which a count would get records of vnodes that it does not own.
func CheckInputs(plan *compute.Plan) error {
	for _, f := range plan.Fragments {
		if f.Operator != "count" || len(f.Layout.Actors()) == 1 {
			continue
		}
		if edge, found := unhashedInput(plan, f.ID, map[compute.FragmentID]bool{}); found {
			kind := "no_shuffle"
			if edge.Type == metadv1.EdgeType_EDGE_TYPE_BROADCAST {
				kind = "broadcast"
			}
			return errors.Newf("fragment %s: count needs each key at one of its %d actors, which the %s edge into %s does not ensure: "+
				"make that a hash edge, or give %[1]s distribution: single", f.Name, len(f.Layout.Actors()), kind, plan.Fragment(edge.To).Name)
		}
	}
	return nil
}

// unhashedInput finds an edge by which records can reach actors of a fragment that do not own them.
// What another job's fragment emits is unknown, so count itself has to check that.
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
		case cmp.Or(from.Operator, "pass") != "pass":
			return edge, true
		case !seen[from.ID]:
			if further, found := unhashedInput(plan, from.ID, seen); found {
				return further, true
			}
		}
	}
	return compute.Edge{}, false
}
