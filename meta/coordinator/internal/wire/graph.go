package wire

import (
	"maps"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// A Graph is all that a job's workers know of the dataflow. The zero Graph is that of a worker
// that knows nothing.
type Graph struct {
	edges []catalog.Edge
	// layouts are those of the job's fragments, and of the far ends of its edges.
	layouts map[catalog.FragmentID]*workerslot.Layout
}

// GraphOf returns the graph of a job that the catalog has.
func GraphOf(cat *catalog.Catalog, j *catalog.Job) Graph {
	g := Graph{edges: cat.LiveEdges(j), layouts: map[catalog.FragmentID]*workerslot.Layout{}}
	for _, f := range j.Fragments {
		g.layouts[f.ID] = f.Layout
	}
	for _, e := range g.edges {
		for _, end := range []catalog.FragmentID{e.From, e.To} {
			if g.layouts[end] == nil {
				g.layouts[end] = cat.Fragment(end).Layout
			}
		}
	}
	return g
}

// SameEdges reports whether two graphs differ in their layouts at most.
func (g Graph) SameEdges(other Graph) bool { return slices.Equal(g.edges, other.edges) }

// LayoutsSince encodes the layouts that differ from an older graph's.
func (g Graph) LayoutsSince(old Graph) (layouts []*metadv1.Layout) {
	for _, id := range slices.Sorted(maps.Keys(g.layouts)) {
		if g.layouts[id] != old.layouts[id] {
			layouts = append(layouts, encodeLayout(id, g.layouts[id]))
		}
	}
	return layouts
}

// NewPrepare returns what every Prepare of a job has, for the caller to add the rest to.
func NewPrepare(changeID uint64, cat *catalog.Catalog, j *catalog.Job, edges []*metadv1.Edge) *metadv1.Prepare {
	return &metadv1.Prepare{
		ChangeId: changeID, JobId: uint32(j.ID), JobName: j.Name, Run: uint64(j.Run),
		Edges: edges, KeepEpochs: Convert[uint64](cat.Kept(j)),
	}
}

// Edges encodes the graph's edges. The catalog must be the one that it was taken from.
func (g Graph) Edges(cat *catalog.Catalog) []*metadv1.Edge { return encodeEdges(cat, g.edges) }
