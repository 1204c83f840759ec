package flow

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/splits"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/workerslot"
)

// prepareAll makes these workers the job's participants, and gives them all the same Prepare.
func (j *Job) prepareAll(workers []workerslot.WorkerID, p *metadv1.Prepare) {
	j.participants, j.prepares = workers, make(map[workerslot.WorkerID]*metadv1.Prepare, len(workers))
	for _, w := range workers {
		j.prepares[w] = p
	}
}

// fullPrepare returns the Prepare for a worker that knows nothing of a job.
func (r *round) fullPrepare(cat *catalog.Catalog, j *catalog.Job) *metadv1.Prepare {
	graph := wire.GraphOf(cat, j)
	p := wire.NewPrepare(r.changeID, cat, j, graph.Edges(cat))
	p.Fragments, p.Layouts = wire.Definitions(j), graph.LayoutsSince(wire.Graph{})
	return p
}

// prepareChange works out a job's participants, and what each must learn to get from the head to
// another catalog. Its hosts are sent only what differs. If nothing does, it has no Prepares.
func (r *round) prepareChange(j *Job, after *catalog.Catalog) {
	old, next := r.set.head.Job(j.id), after.Job(j.id)
	if old == nil {
		j.prepareAll(next.Hosts(), r.newJobPrepare(after, next))
		return
	}
	was, is := wire.GraphOf(r.set.head, old), wire.GraphOf(after, next)
	changed, released := is.LayoutsSince(was), splits.Released(old, next)
	if len(changed)+len(released) == 0 && is.SameEdges(was) {
		return
	}
	edges := is.Edges(after)
	update := func(released []*metadv1.SplitIds) *metadv1.Prepare {
		p := wire.NewPrepare(r.changeID, after, next, edges)
		p.Layouts, p.ReleasedSplits = changed, released
		return p
	}
	j.prepareAll(slices.Compact(slices.Sorted(slices.Values(slices.Concat(j.hosts, next.Hosts())))), update(nil))
	var full *metadv1.Prepare
	for _, w := range j.participants {
		switch {
		case !has(j.hosts, w):
			if full == nil {
				full = r.joinerPrepare(after, j)
			}
			j.prepares[w] = full
		case released[w] != nil:
			j.prepares[w] = update(released[w])
		}
	}
}
