package workerslot

import (
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/vnode"
)

// Owners returns, for each vnode, the index in [Layout.Actors] of its actor.
func (l *Layout) Owners() []int {
	owners := make([]int, l.vnodes)
	for i, a := range l.actors {
		for v := range a.VNodes.All() {
			owners[v] = i
		}
	}
	return owners
}

// Assign returns a layout of the same actors, in which the vnodes have these owners, given as by
// [Layout.Owners]. Each actor needs at least one. If none changes, the result is l itself.
func (l *Layout) Assign(owners []int) (*Layout, error) {
	return l.assign(slices.Clone(l.actors), owners)
}

func (l *Layout) assign(actors []Actor, owners []int) (*Layout, error) {
	if len(owners) != l.vnodes {
		return nil, errors.Newf("there are %d owners for %d vnodes", len(owners), l.vnodes)
	}
	runs := make([][]vnode.Range, len(actors))
	for v, i := range owners {
		switch {
		case i < 0 || i >= len(actors):
			return nil, errors.Newf("vnode %d has the owner %d, but there are %d actors", v, i, len(actors))
		case v > 0 && owners[v-1] == i:
			runs[i][len(runs[i])-1].Last++
		default:
			runs[i] = append(runs[i], vnode.Range{First: vnode.ID(v), Last: vnode.ID(v)})
		}
	}
	for i := range actors {
		if len(runs[i]) == 0 {
			return nil, errors.Newf("actor %d would have no vnodes", actors[i].ID)
		}
		actors[i].VNodes, _ = vnode.FromRanges(l.vnodes, runs[i]...) // they are within the count
	}
	return l.successor(actors), nil
}
