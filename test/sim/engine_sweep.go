package sim

import (
	"slices"

	"github.com/metad/metad/compute/protocol"
)

// sweep deletes all that the protocol lets an engine delete at a commit, as early as it may. Zombies do too.
func (r *run) sweep(c protocol.Commit) {
	if r.keep = c.Keep; r.cheat == ignoredKeep {
		c.Keep = nil
	}
	for _, s := range r.stages {
		r.storage.saved[s.ID] = slices.DeleteFunc(r.storage.saved[s.ID], func(epoch protocol.Epoch) bool {
			needless := epoch < c.Epoch && !slices.Contains(c.Keep, epoch)
			if needless {
				r.deleteState(s.ID, epoch)
			}
			return needless
		})
	}
}

// forget deletes all the state of a fragment.
func (p *process) forget(id protocol.FragmentID) {
	for _, epoch := range p.storage.saved[id] {
		p.deleteState(id, epoch)
	}
	delete(p.storage.saved, id)
	p.audit.forgot(id)
}

// deleteState only marks the file. The model keeps it, since its files are changes and a real engine's need not be.
func (p *process) deleteState(id protocol.FragmentID, epoch protocol.Epoch) {
	p.storage.file(id, epoch).deleted = true
	p.audit.deleted(p, fragmentEpoch{id, epoch})
}
