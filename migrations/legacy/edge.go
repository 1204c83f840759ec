package legacy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
	format0 "github.com/metad/metad/migrations/legacy/internal/format0/v1"
)

// edgeTypes has the edge for each type of dispatcher.
var edgeTypes = map[uint32]catalog.EdgeType{
	1: catalog.Hash, 2: catalog.Broadcast, 3: catalog.Simple, 4: catalog.NoShuffle,
	// RisingWave 1.4's CDC_TABLENAME, which its planner treats as a hash of the upstream table's name.
	5: catalog.Hash,
}

// addOutputs turns a fragment's dispatchers into edges, and gives each to the job that it ends in.
func (im *importer) addOutputs(from *stage) error {
	outputs, dangling := map[catalog.FragmentID]catalog.EdgeType{}, false
	for _, a := range from.old.Actors {
		for _, d := range a.Dispatchers {
			to, err := im.target(d)
			if err != nil {
				return errors.Wrapf(err, "actor %d", a.Id)
			}
			if to == nil {
				dangling = true
				continue
			}
			if other, seen := outputs[to.ID]; seen && other != edgeTypes[d.Type] {
				return errors.Newf("it has dispatchers of two types to fragment %d", to.ID)
			}
			outputs[to.ID] = edgeTypes[d.Type]
		}
	}
	if dangling {
		im.omitf("what %s/%s sends to jobs that are gone or never ran", from.job.Name, from.Name)
	}
	for _, id := range descending(outputs) {
		to := im.stages[id]
		if err := checkEdge(from, to, outputs[id]); err != nil {
			return errors.Wrapf(err, "its edge to fragment %d", id)
		}
		to.job.Edges = append(to.job.Edges, catalog.Edge{From: from.ID, To: id, Type: outputs[id]})
		to.inputs = append(to.inputs, from.ID)
	}
	return nil
}

// target returns the fragment that a dispatcher sends to, or nil if no imported job has it.
func (im *importer) target(d *format0.Dispatcher) (*stage, error) {
	if _, known := edgeTypes[d.Type]; !known {
		return nil, errors.Newf("dispatcher type %d is unknown", d.Type)
	}
	if len(d.Actors) == 0 {
		return nil, errors.New("a dispatcher sends to no actor")
	}
	to := im.homes[d.Actors[0]]
	for _, id := range d.Actors {
		if im.homes[id] != to {
			return nil, errors.Newf("a dispatcher sends to actors %d and %d, which are not of one fragment", d.Actors[0], id)
		}
	}
	return to, nil
}

func checkEdge(from, to *stage, kind catalog.EdgeType) error {
	switch {
	case kind == catalog.Simple && !to.Single:
		return errors.New("it is simple, but that fragment is not single")
	case kind != catalog.NoShuffle:
		return nil
	case from.Single != to.Single:
		return errors.New("it is no_shuffle, but only one of its ends is single")
	}
	// Following a partner that does not change fails only if the actors do not pair up.
	_, err := to.Layout.Follow(from.Layout, from.Layout, 0)
	return errors.Wrap(err, "it is no_shuffle")
}

// reviewInputs holds the edges into a fragment against what else its record says. The dispatchers
// decide, since they carry the data: before 1.7, RisingWave gave an altered table new fragments, and
// left the old ids in the fragments that read it.
func (im *importer) reviewInputs(s *stage) {
	for _, id := range s.old.Upstreams {
		if !slices.Contains(s.inputs, catalog.FragmentID(id)) {
			im.warnings = append(im.warnings, fmt.Sprintf(
				"%s/%s names fragment %d as an input, but no dispatcher leads from there; by the dispatchers, it reads %s",
				s.job.Name, s.Name, id, im.describeInputs(s)))
		}
	}
	if s.Source != nil && len(s.inputs) > 0 {
		im.omitf("the splits of %s/%s, since a fragment with inputs cannot be a source", s.job.Name, s.Name)
		s.Source, s.Operator = nil, ""
	}
}

func (im *importer) describeInputs(s *stage) string {
	var names []string
	for _, id := range s.inputs {
		names = append(names, im.stages[id].job.Name+"/"+im.stages[id].Name)
	}
	return cmp.Or(strings.Join(names, ", "), "nothing")
}
