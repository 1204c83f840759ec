package recovery

import (
	"cmp"
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// Evidence is what one failure, refusal or timeout says about workers.
type Evidence struct {
	// Named are workers on which something went wrong, which may as well be the job's fault.
	Named []workerslot.WorkerID
	// Crashed are workers whose processes ended, which is usually nobody's fault.
	Crashed []workerslot.WorkerID
	// Blamed are workers that said that the fault is theirs, or that hung at a task that others finished.
	Blamed []workerslot.WorkerID
	// Links are broken. Either end may be at fault.
	Links []Link
}

// A Link is a pair of workers, the first of which cannot reach the second.
type Link [2]workerslot.WorkerID

// Empty reports whether the evidence is about no worker.
func (e Evidence) Empty() bool { return len(e.Named)+len(e.Crashed) == 0 && !e.direct() }

// direct reports whether the evidence points at machines rather than at the job, so that once is enough.
func (e Evidence) direct() bool { return len(e.Blamed)+len(e.Links) > 0 }

// A Scene is where a dataflow has failed.
type Scene struct {
	Catalog *catalog.Catalog
	// Hosts are the workers with the dataflow's actors, in id order.
	Hosts []workerslot.WorkerID
}

func (s Scene) hosts(id workerslot.WorkerID) bool {
	_, found := slices.BinarySearch(s.Hosts, id)
	return found
}

func (s Scene) gone(id workerslot.WorkerID) bool {
	w := s.Catalog.Worker(id)
	return w == nil || w.Lost
}

// tooMany reports whether so many workers are unlikely to be bad at once. The cause is then the job,
// or something that they all share.
func (s Scene) tooMany(suspects []workerslot.WorkerID) bool {
	live, _ := census(s.Catalog)
	return len(suspects) > (live+1)/2
}

// likelier orders workers that are equally suspect, the first to leave out first: one that is already
// on its way out, then one that the dataflow can do without, then the process that started last.
func (s Scene) likelier(a, b workerslot.WorkerID) int {
	x, y := s.Catalog.Worker(a), s.Catalog.Worker(b)
	first := func(ofX, ofY bool) int { return cmp.Compare(oneIf(ofY), oneIf(ofX)) }
	return cmp.Or(
		first(!x.Schedulable(), !y.Schedulable()), first(x.Avoided(), y.Avoided()), first(!s.hosts(a), !s.hosts(b)),
		cmp.Compare(y.Incarnation, x.Incarnation), cmp.Compare(b, a),
	)
}

func oneIf(is bool) int {
	if is {
		return 1
	}
	return 0
}

// explain returns few workers, in id order, without which none of the direct evidence would have come:
// the blamed ones, and an end of each link. It is greedy, so it finds the one worker that explains all
// if there is one. It takes a needed worker only for a link whose ends are both needed.
func (s Scene) explain(e Evidence, needed []workerslot.WorkerID) []workerslot.WorkerID {
	suspects := slices.DeleteFunc(slices.Clone(e.Blamed), s.gone)
	explained := func(id workerslot.WorkerID) bool { return s.gone(id) || slices.Contains(suspects, id) }
	for links := slices.Clone(e.Links); !s.tooMany(suspects); {
		links = slices.DeleteFunc(links, func(l Link) bool { return explained(l[0]) || explained(l[1]) })
		if len(links) == 0 {
			break
		}
		broken := workerslot.Counts{}
		for _, l := range links {
			broken[l[0]]++
			broken[l[1]]++
		}
		suspects = append(suspects, slices.MinFunc(broken.Workers(), func(a, b workerslot.WorkerID) int {
			return cmp.Or(cmp.Compare(oneIf(slices.Contains(needed, a)), oneIf(slices.Contains(needed, b))),
				cmp.Compare(broken[b], broken[a]), s.likelier(a, b))
		}))
	}
	return union(suspects)
}

// maxLinks bounds the links that an inquiry remembers.
const maxLinks = 1024

// withDirect returns the direct evidence of both. A link counts once, whichever ends have reported it.
func (e Evidence) withDirect(more Evidence) Evidence {
	links := slices.Concat(more.Links, e.Links)
	links = links[:min(len(links), maxLinks)]
	for i, l := range links {
		links[i] = Link{min(l[0], l[1]), max(l[0], l[1])}
	}
	slices.SortFunc(links, func(a, b Link) int { return slices.Compare(a[:], b[:]) })
	return Evidence{Blamed: union(e.Blamed, more.Blamed), Links: slices.Compact(links)}
}

// union returns a new list of the workers in any of the given ones, in id order.
func union(lists ...[]workerslot.WorkerID) []workerslot.WorkerID {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
