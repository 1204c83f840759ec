package coordinator

import (
	"cmp"

	"github.com/metad/metad/catalog"
)

// SlotsWanted returns how many slots the running jobs need. A slot has room for one actor of every
// fragment, so that is the most actors that any fragment should have. A fragment whose size is fixed,
// or whose load is unknown, should have those that it has.
func (v *View) SlotsWanted() (slots int) {
	for j := range v.Catalog.Jobs() {
		if j.State != catalog.Running {
			continue
		}
		for _, f := range j.Fragments {
			slots = max(slots, cmp.Or(v.actorsWanted[f.ID], len(f.Layout.Actors())))
		}
	}
	return slots
}
