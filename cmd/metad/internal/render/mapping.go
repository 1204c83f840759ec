package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/vnode"
)

// palette has colours of the 256 that are far apart, and show on dark and on light.
var palette = []int{33, 208, 35, 170, 220, 45, 196, 99, 148, 218, 30, 130}

// Location writes the owner of a key.
func (p *Printer) Location(l *metadv1.Location) {
	p.table([]row{
		{"VNODE", "ACTOR", "WORKER", "SLOT", "ADDRESS"},
		{l.Vnode, l.ActorId, l.WorkerName, l.Slot, l.Address},
	})
}

// Mapping writes a fragment's mapping.
func (p *Printer) Mapping(m *metadv1.Mapping) {
	p.MappingWatch()(&metadv1.MappingUpdate{
		VnodeCount: m.VnodeCount, Runs: m.Runs, FragmentId: m.FragmentId, Revision: m.Revision, Workers: m.Workers, Snapshot: true,
	})
}

// MappingWatch returns a function that writes each update of a watch: the runs
// that changed and, on a terminal with colour, a strip of all the vnodes.
func (p *Printer) MappingWatch() func(*metadv1.MappingUpdate) {
	var workers []uint32 // by vnode
	names := Names{}
	return func(u *metadv1.MappingUpdate) {
		if workers != nil {
			p.write("\n")
		}
		if u.Snapshot {
			workers = make([]uint32, min(u.VnodeCount, vnode.MaxCount))
		}
		for _, w := range u.Workers {
			names[w.Id] = w.Name
		}
		rows, vnodes := []row{{"VNODES", "ACTOR", "WORKER", "SLOT"}}, 0
		for _, r := range u.Runs {
			for v := int(r.First); v <= int(r.Last) && v < len(workers); v++ {
				workers[v] = r.WorkerId
				vnodes++
			}
			rows = append(rows, row{span(r.First, r.Last), r.ActorId, names.of(r.WorkerId), r.Slot})
		}
		what := counted(vnodes, "vnode")
		if !u.Snapshot {
			what += " changed"
		}
		p.Linef("Fragment %d at revision %d: %s", u.FragmentId, u.Revision, what)
		p.section(rows)
		if p.color && len(workers) > 0 {
			p.strip(workers, names)
		}
	}
}

// strip draws the vnodes from left to right, each in its worker's colour, and a legend.
func (p *Printer) strip(workers []uint32, names Names) {
	var b strings.Builder
	cells := min(p.width, 128)
	for cell := range cells {
		// A cell shows two samples: the left half block, and the background behind it.
		left, right := workers[2*cell*len(workers)/(2*cells)], workers[(2*cell+1)*len(workers)/(2*cells)]
		fmt.Fprintf(&b, "\x1b[38;5;%d;48;5;%dm▌", colorOf(left), colorOf(right))
	}
	p.write("\n" + b.String() + "\x1b[0m\n")

	shares := map[uint32]int{}
	for _, id := range workers {
		shares[id]++
	}
	var legend []string
	for _, id := range slices.Sorted(maps.Keys(shares)) {
		legend = append(legend, fmt.Sprintf("\x1b[38;5;%dm■\x1b[0m %s %d", colorOf(id), escape(names.of(id)), shares[id]))
	}
	p.write(listed(legend) + "\n")
}

// colorOf goes by id, so that a worker keeps its colour from one strip to the next.
func colorOf(worker uint32) int { return palette[(worker-1)%uint32(len(palette))] }
