package scale

import (
	"math"
	"strconv"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

const zoneLabel = "zone"

// A node is a worker, with the load that it would have if the draft were applied.
type node struct {
	*catalog.Worker
	actors, splits int
	zone           *zone
}

// A zone sums up the nodes with one zone label. Those without any are a zone too.
type zone struct {
	index          int
	actors, weight int
}

func (n *node) weight() int { return max(n.Parallelism, 1) }

// room returns how many more actors fit. It is negative on a node that is above its cap.
func (n *node) room() int {
	if n.MaxActors == 0 {
		return math.MaxInt32
	}
	return n.MaxActors - n.actors
}

func (n *node) carry(actors int) {
	n.actors += actors
	n.zone.actors += actors
}

// node looks a worker up when it is first needed. One that the catalog has forgotten counts as lost.
func (d *Draft) node(id workerslot.WorkerID) *node {
	if n := d.nodes[id]; n != nil {
		return n
	}
	w := d.catalog.Worker(id)
	if w == nil {
		w = &catalog.Worker{ID: id, Name: strconv.FormatUint(uint64(id), 10), Lost: true}
	}
	label := w.Labels[zoneLabel]
	if d.zones[label] == nil {
		d.zones[label] = &zone{index: len(d.zones)}
	}
	load := d.catalog.Load(id)
	n := &node{Worker: w, splits: load.Splits, zone: d.zones[label]}
	n.carry(load.Actors + d.cluster.Prepared[id])
	if w.Schedulable() {
		n.zone.weight += n.weight()
	}
	d.nodes[id] = n
	return n
}

// allNodes returns every worker, in id order.
func (d *Draft) allNodes() []*node {
	if d.all == nil {
		for w := range d.catalog.Workers() {
			d.all = append(d.all, d.node(w.ID))
		}
	}
	return d.all
}
