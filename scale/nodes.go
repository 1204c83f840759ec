package scale

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

const zoneLabel = "zone"

// A node is a worker, with the load that it would have if the draft were applied.
type node struct {
	*catalog.Worker
	actors, splits int
	weight, limit  int
	zone           *zone
	// index is its place in allNodes, once that has been called.
	index int
}

// A zone sums up the nodes with one zone label. Those without any are a zone too.
type zone struct {
	index          int
	actors, weight int
}

func weightOf(w *catalog.Worker) int { return max(w.Parallelism, 1) }

// room returns how many more actors fit. It is negative on a node that is above its cap.
func (n *node) room() int { return n.limit - n.actors }

func (n *node) carry(actors int) {
	n.actors += actors
	n.zone.actors += actors
}

// worker returns the worker with this id. One that the catalog has forgotten counts as lost.
func (d *Draft) worker(id workerslot.WorkerID) *catalog.Worker {
	if w := d.catalog.Worker(id); w != nil {
		return w
	}
	return &catalog.Worker{ID: id, Name: strconv.FormatUint(uint64(id), 10), Lost: true}
}

// node looks a worker's load up when it is first needed.
func (d *Draft) node(id workerslot.WorkerID) *node {
	if n := d.nodes[id]; n != nil {
		return n
	}
	return d.admit(new(node), d.worker(id))
}

// aboveCap reports whether a worker has come back with a max_actors below what the catalog has on it.
func (d *Draft) aboveCap(w *catalog.Worker) bool {
	return w.MaxActors > 0 && d.cluster.Catalog.Load(w.ID).Actors > w.MaxActors
}

// admit makes n the node of a worker.
func (d *Draft) admit(n *node, w *catalog.Worker) *node {
	label := w.Labels[zoneLabel]
	z := d.zones[label]
	if z == nil {
		z = &zone{index: len(d.zones)}
		d.zones[label] = z
	}
	load := d.catalog.Load(w.ID)
	*n = node{Worker: w, splits: load.Splits, weight: weightOf(w), limit: cmp.Or(w.MaxActors, math.MaxInt32), zone: z}
	n.carry(load.Actors + d.cluster.Prepared[w.ID])
	if w.Schedulable() {
		z.weight += n.weight
	}
	d.nodes[w.ID] = n
	return n
}

// allNodes returns every worker, in id order.
func (d *Draft) allNodes() []*node {
	if d.all != nil {
		return d.all
	}
	workers := slices.Collect(d.catalog.Workers())
	known, fresh := d.nodes, make([]node, len(workers))
	d.all, d.nodes = make([]*node, len(workers)), make(map[workerslot.WorkerID]*node, len(workers))
	maps.Copy(d.nodes, known)
	for i, w := range workers {
		if d.all[i] = known[w.ID]; d.all[i] == nil {
			d.all[i] = d.admit(&fresh[i], w)
		}
		d.all[i].index = i
	}
	return d.all
}
