package workerslot

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/internal/weighted"
)

// Reshape is [Layout.Rebalance] for a layout that is even in load, and not in its counts of vnodes.
//
// Loads and bytes are by vnode, and either may be nil. With loads, the result is balanced by them, and
// moves few bytes between workers. Without, the actors are taken to have equal load as they are, and
// vnodes move only to leave a removed actor, to fill an added one, or to leave a hot one alone.
// Either way, an actor that is added in place of a removed one starts from that one's vnodes.
func (l *Layout) Reshape(counts Counts, next ActorID, loads, bytes []float64) (*Layout, error) {
	targets, _, err := counts.check(l.vnodes)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(l.checkFigures(loads), l.checkFigures(bytes)); err != nil {
		return nil, err
	}
	actors, heirs, added := l.succession(targets, counts, next)
	if err := checkNewIDs(l, next, added); err != nil {
		return nil, err
	}
	p := weighted.Problem{Loads: l.weights(loads), Bytes: bytes, Owners: l.Owners(), Workers: make([]int, len(actors))}
	for i, a := range actors {
		p.Workers[i], _ = slices.BinarySearch(targets, a.Worker)
	}
	homes := make([]int, l.vnodes)
	for v, was := range p.Owners {
		home, stays := slices.BinarySearch(targets, l.actors[was].Worker)
		if p.Owners[v], homes[v] = heirs[was], home; !stays {
			homes[v] = -1
		}
	}
	if p.Owners = p.Resize(homes); loads != nil {
		p.Loads = loads
		p.Owners = p.Solve()
	}
	return l.assign(actors, p.Owners)
}

func (l *Layout) checkFigures(figures []float64) error {
	impossible := func(f float64) bool { return !(f >= 0 && f <= math.MaxFloat32) }
	if figures != nil && (len(figures) != l.vnodes || slices.ContainsFunc(figures, impossible)) {
		return errors.Newf("each of the %d vnodes needs a figure that is finite, and not negative", l.vnodes)
	}
	return nil
}

// succession returns the actors that the counts ask for, without their vnodes, and how many are added.
// For each actor of l, heirs has the index of the one that starts with its vnodes, or weighted.NoActor.
// A worker that shrinks keeps its lowest ids.
func (l *Layout) succession(targets []WorkerID, counts Counts, next ActorID) (actors []Actor, heirs []int, added int) {
	places := maps.Clone(counts)
	heirs = slices.Repeat([]int{weighted.NoActor}, len(l.actors))
	var removed []int
	for i, a := range l.actors {
		if places[a.Worker]--; places[a.Worker] < 0 {
			removed = append(removed, i)
			continue
		}
		heirs[i], actors = len(actors), append(actors, a)
	}
	for _, w := range targets {
		for range places[w] {
			if added < len(removed) {
				heirs[removed[added]] = len(actors)
			}
			actors, added = append(actors, Actor{ID: next + ActorID(added), Worker: w}), added+1
		}
	}
	return actors, heirs, added
}

// weights returns what each vnode counts for while actors come and go. Every one counts for a little,
// so that those which are idle now are spread out too.
func (l *Layout) weights(loads []float64) []float64 {
	weights := make([]float64, l.vnodes)
	if loads != nil && slices.Max(loads) > 0 {
		total := 0.0
		for _, load := range loads {
			total += load
		}
		for v, load := range loads {
			weights[v] = load + total/float64(100*l.vnodes)
		}
		return weights
	}
	// Where actors have several vnodes each, one that is alone was probably left so for being too hot to share.
	const several = 4
	for _, a := range l.actors {
		weight := 1 / float64(a.VNodes.Len())
		if a.VNodes.Len() == 1 && l.vnodes >= several*len(l.actors) {
			weight = float64(len(l.actors))
		}
		for v := range a.VNodes.All() {
			weights[v] = weight
		}
	}
	return weights
}
