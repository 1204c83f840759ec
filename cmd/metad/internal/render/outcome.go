package render

import (
	"fmt"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// Changes writes what a change does to each fragment: actors and vnodes per
// worker, and what moves from which worker to which. A dry run reads the same
// as the real run.
func (p *Printer) Changes(fragments []*metadv1.FragmentChange, names Names) {
	for _, f := range fragments {
		p.Linef("%s (fragment %d): %s moved between workers", f.Name, f.FragmentId, counted(f.MovedVnodes, "vnode"))
		var rows []row
		for _, w := range f.Workers {
			rows = append(rows, row{"", names.of(w.WorkerId),
				"actors " + beforeAfter(w.ActorsBefore, w.ActorsAfter), "vnodes " + beforeAfter(w.VnodesBefore, w.VnodesAfter)})
		}
		p.table(rows)
		if f.OmittedWorkers > 0 {
			p.Linef("  and %s with no change", counted(f.OmittedWorkers, "worker"))
		}
		for _, m := range f.Moves {
			moved := counted(m.Vnodes, "vnode")
			if m.Splits > 0 {
				moved += " and " + counted(m.Splits, "split")
			}
			p.Linef("  from %s to %s: %s", names.of(m.FromWorkerId), names.of(m.ToWorkerId), moved)
		}
		if len(f.AddedActors) > 0 {
			p.Linef("  added actors: %s", listed(f.AddedActors))
		}
		if len(f.RemovedActors) > 0 {
			p.Linef("  removed actors: %s", listed(f.RemovedActors))
		}
		p.write("\n")
	}
}

// Remarks writes an outcome's notes and warnings.
func (p *Printer) Remarks(o *metadv1.Outcome) {
	for _, note := range o.Notes {
		p.Linef("note: %s", note)
	}
	for _, warning := range o.Warnings {
		p.Linef("warning: %s", warning)
	}
}

func beforeAfter(before, after uint32) string {
	if before == after {
		return fmt.Sprint(after)
	}
	return fmt.Sprintf("%d -> %d", before, after)
}
