package specfile

import (
	"io"
	"math"

	"github.com/cockroachdb/errors"
	"go.yaml.in/yaml/v4"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

const deltasHint = "Give each worker's change in actors, by the worker's id, as in actor_count_diff: {1: -1, 2: 1}."

// Plan reads a reschedule in the form that RisingWave's risectl reads, and
// returns a request with its plan and revision. The documents of a file add up
// to one plan. The name is for errors.
func Plan(name string, r io.Reader) (*metadv1.RescheduleRequest, error) {
	request := &metadv1.RescheduleRequest{Plan: map[uint32]*metadv1.WorkerDeltas{}}
	err := eachDocument(name, r, func(root *yaml.Node) error {
		return fields{
			"reschedule_revision": revision(&request.Revision),
			"reschedule_plan":     byID(request.Plan, "fragment", readDeltas),
		}.readFilled("a plan", root)
	})
	if err != nil {
		return nil, err
	}
	if len(request.Plan) == 0 {
		return nil, errors.WithHint(errors.Newf("%s has no plan in it", name),
			"A plan looks like reschedule_plan: {3: {actor_count_diff: {1: -1, 2: 1}}}.")
	}
	return request, nil
}

// readFilled reads an object in which no field may be null. A plan has no defaults: a null would drop
// a part of it, or its revision.
func (f fields) readFilled(name string, n *yaml.Node) error {
	if err := f.read(name, n); err != nil {
		return err
	}
	return eachEntry(name, n, func(key, value *yaml.Node) error {
		if isNull(value) {
			return errorAt(key.Line, "Give it a value, or leave it out.", "in %s, %s is null", name, quote(key.Value))
		}
		return nil
	})
}

func revision(to **uint64) reader {
	return func(name string, n *yaml.Node) error {
		v, err := integer(name, n, 0, math.MaxInt64)
		if err == nil && *to != nil && **to != uint64(v) {
			err = errorAt(n.Line, "A file is one plan, made at one revision.", "%s is %d here, and %d in an earlier document", name, v, **to)
		}
		*to = new(uint64(v))
		return err
	}
}

func readDeltas(n *yaml.Node) (*metadv1.WorkerDeltas, error) {
	const name = "a fragment's plan"
	if err := refuseParallelUnits(name, n); err != nil {
		return nil, err
	}
	d := &metadv1.WorkerDeltas{Deltas: map[uint32]int32{}}
	err := fields{"actor_count_diff": byID(d.Deltas, "worker", readDelta)}.readFilled(name, n)
	if err == nil && len(d.Deltas) == 0 {
		err = errorAt(n.Line, deltasHint, "%s names no worker", name)
	}
	return d, err
}

// refuseParallelUnits explains a plan in risectl's older form. It cannot be converted, as only the
// RisingWave cluster knew the worker of each unit.
func refuseParallelUnits(name string, n *yaml.Node) error {
	return eachEntry(name, n, func(key, _ *yaml.Node) error {
		if key.Value == "added_parallel_units" || key.Value == "removed_parallel_units" {
			return errorAt(key.Line, deltasHint, "%s is from risectl before RisingWave 2.0, and metad has no parallel units", key.Value)
		}
		return nil
	})
}

func readDelta(n *yaml.Node) (int32, error) {
	v, err := integer("a change in the number of actors", n, math.MinInt32, math.MaxInt32)
	return int32(v), err
}

// byID reads a mapping whose keys are the ids of one kind of thing.
func byID[T any](to map[uint32]T, kind string, read func(*yaml.Node) (T, error)) reader {
	return func(name string, n *yaml.Node) error {
		return eachEntry(name, n, func(key, value *yaml.Node) error {
			id, err := integer(name, key, 0, math.MaxUint32)
			if err != nil {
				return wrongValue("a "+kind, key, "given by its id",
					"Put a space after each colon. For names, give the plan as an argument: 'wordcount/count:[w1:-1]'.")
			}
			if _, twice := to[uint32(id)]; twice {
				return errorAt(key.Line, "Keep one of the two.", "%s %d is given twice", kind, id)
			}
			to[uint32(id)], err = read(value)
			return err
		})
	}
}
