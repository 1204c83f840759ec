package scale

import (
	"cmp"
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// Assign returns a fragment's source with these new splits, or nil if the fragment is no source.
// It ignores a split that the source has, and all but the first with one id.
//
// The largest goes first, each to the actor with the least to read, on the split's preferred worker
// if the fragment runs there. Among equals, it goes to the worker with the fewest splits of any job.
// A split without a size counts as an average one.
func Assign(c Cluster, fragment catalog.FragmentID, splits []catalog.Split) *catalog.Source {
	f := c.Catalog.Fragment(fragment)
	if f == nil || f.Source == nil {
		return nil
	}
	source := *f.Source
	source.Splits = slices.Concat(source.Splits, splits)
	for i := len(f.Source.Splits); i < len(source.Splits); i++ {
		source.Splits[i].Actor = 0
	}
	slices.SortStableFunc(source.Splits, func(a, b catalog.Split) int { return cmp.Compare(a.ID, b.ID) })
	source.Splits = slices.CompactFunc(source.Splits, func(a, b catalog.Split) bool { return a.ID == b.ID })
	NewDraft(c).deal(source.Splits, f.Layout, f.Layout)
	return &source
}

// reassign returns the source for a fragment's next layout: the same pointer if no split moves.
func (d *Draft) reassign(source *catalog.Source, before, after *workerslot.Layout) *catalog.Source {
	next := *source
	next.Splits = slices.Clone(source.Splits)
	d.deal(next.Splits, before, after)
	if slices.Equal(next.Splits, source.Splits) {
		return source
	}
	return &next
}

// A reader is an actor of a source.
type reader struct {
	id   workerslot.ActorID
	node *node
	load float64
	// offers are the splits that it might give to a new actor, the largest first.
	offers []*catalog.Split
}

// A dealer shares one source's splits among its readers.
type dealer struct {
	draft    *Draft
	meanSize float64
}

// deal gives an actor of after to each split that has none, and new actors their share of the rest.
func (d *Draft) deal(splits []catalog.Split, before, after *workerslot.Layout) {
	deal := dealer{draft: d, meanSize: meanSize(splits)}
	readers := make(map[workerslot.ActorID]*reader, len(after.Actors()))
	var all, added []*reader
	for _, a := range after.Actors() {
		r := &reader{id: a.ID, node: d.node(a.Worker)}
		readers[a.ID], all = r, append(all, r)
		if _, old := before.Actor(a.ID); !old {
			added = append(added, r)
		}
	}
	arrivals := map[workerslot.WorkerID]bool{}
	for _, r := range added {
		arrivals[r.node.ID] = true
	}

	var unplaced []*catalog.Split
	for _, s := range deal.largestFirst(splits) {
		if a, ok := before.Actor(s.Actor); ok {
			d.node(a.Worker).splits--
		}
		r, preferred := readers[s.Actor], deal.preferred(s)
		if r == nil || r.node.ID != preferred && arrivals[preferred] && !s.Withdrawn {
			unplaced = append(unplaced, s)
			continue
		}
		deal.give(s, r)
	}
	if len(added) > 0 {
		deal.offer(splits, unplaced, readers)
	}
	everyone := newPool(all)
	unplaced = deal.keepLocal(unplaced, before, everyone, deal.meanSize*ratio(len(splits), len(all)))
	// Splits that have no choice go first, so that the others can even out what they leave.
	for _, bound := range []bool{true, false} {
		for _, s := range unplaced {
			if preferred := deal.preferred(s); everyone.has(preferred) == bound {
				deal.give(s, everyone.idlest(preferred))
			}
		}
	}
	deal.share(all, newPool(added))
}

// offer lists the splits that each reader has kept. Among those of one size, neighbours come far apart.
func (d dealer) offer(splits []catalog.Split, unplaced []*catalog.Split, readers map[workerslot.ActorID]*reader) {
	leaving := make(map[*catalog.Split]bool, len(unplaced))
	for _, s := range unplaced {
		leaving[s] = true
	}
	offers := scattered(splits)
	slices.SortStableFunc(offers, func(a, b *catalog.Split) int { return cmp.Compare(d.weigh(b), d.weigh(a)) })
	for _, s := range offers {
		if !leaving[s] && !s.Withdrawn {
			readers[s.Actor].offers = append(readers[s.Actor].offers, s)
		}
	}
}

// keepLocal hands the splits of actors that go to others on the same worker, as far as that keeps the
// readers even, and returns the rest. It leaves all alone if sizes or preferred workers must decide.
func (d dealer) keepLocal(unplaced []*catalog.Split, before *workerslot.Layout, readers pool, fair float64) []*catalog.Split {
	if slices.ContainsFunc(unplaced, func(s *catalog.Split) bool { return s.Size > 0 || s.Preferred != "" }) {
		return unplaced
	}
	keepIf := func(suits func(*reader) bool) {
		unplaced = slices.DeleteFunc(unplaced, func(s *catalog.Split) bool {
			was, _ := before.Actor(s.Actor)
			kept := readers.has(was.Worker) && suits(readers.idlest(was.Worker))
			if kept {
				d.give(s, readers.idlest(was.Worker))
			}
			return kept
		})
	}
	keepIf(func(r *reader) bool { return r.load+d.meanSize <= fair })
	keepIf(func(r *reader) bool { return r.load == readers.idlest(0).load })
	return unplaced
}

// share moves splits from the busiest readers to new ones, as long as that leaves the giver no less.
func (d dealer) share(all []*reader, newcomers pool) {
	givers := newLazyHeap(all, func(r *reader) (rank, bool) {
		return rank{-r.load, float64(r.id)}, len(r.offers) > 0
	})
	var relieved []*node
	for from, ok := givers.best(); ok; from, ok = givers.best() {
		s := from.offers[0]
		from.offers = from.offers[1:]
		preferred := d.preferred(s)
		if preferred == from.node.ID && !newcomers.has(preferred) {
			continue
		}
		if to := newcomers.idlest(preferred); to.load+d.weigh(s) <= from.load-d.weigh(s) {
			from.load -= d.weigh(s)
			d.give(s, to)
			relieved = append(relieved, from.node)
		}
	}
	for _, n := range relieved { // not sooner: a rank must not improve while its pool is in use
		n.splits--
	}
}

func (d dealer) give(s *catalog.Split, r *reader) {
	s.Actor = r.id
	r.load += d.weigh(s)
	r.node.splits++
}

func (d dealer) weigh(s *catalog.Split) float64 { return cmp.Or(float64(s.Size), d.meanSize) }

// preferred returns the split's preferred worker, or zero if it has none that is alive.
func (d dealer) preferred(s *catalog.Split) workerslot.WorkerID {
	if s.Preferred != "" {
		if w := d.draft.catalog.WorkerNamed(s.Preferred); w != nil && !w.Lost {
			return w.ID
		}
	}
	return 0
}

func (d dealer) largestFirst(splits []catalog.Split) []*catalog.Split {
	sorted := make([]*catalog.Split, len(splits))
	for i := range splits {
		sorted[i] = &splits[i]
	}
	slices.SortFunc(sorted, func(a, b *catalog.Split) int {
		if c := cmp.Compare(d.weigh(b), d.weigh(a)); c != 0 {
			return c
		}
		return cmp.Compare(a.ID, b.ID)
	})
	return sorted
}

func meanSize(splits []catalog.Split) float64 {
	var sum, sized float64
	for _, s := range splits {
		if s.Size > 0 {
			sum, sized = sum+float64(s.Size), sized+1
		}
	}
	if sized == 0 {
		return 1
	}
	return sum / sized
}

// A pool finds the reader with the least to read. It keeps a worker's readers together, since a
// split for one changes the rank of all.
type pool struct {
	workers *lazyHeap[*node, rank]
	readers map[workerslot.WorkerID]*lazyHeap[*reader, rank]
}

func newPool(readers []*reader) pool {
	var nodes []*node
	byNode := map[*node][]*reader{}
	for _, r := range readers {
		if byNode[r.node] = append(byNode[r.node], r); len(byNode[r.node]) == 1 {
			nodes = append(nodes, r.node)
		}
	}
	p := pool{readers: make(map[workerslot.WorkerID]*lazyHeap[*reader, rank], len(nodes))}
	for _, n := range nodes {
		p.readers[n.ID] = newLazyHeap(byNode[n], func(r *reader) (rank, bool) { return rank{r.load, float64(r.id)}, true })
	}
	p.workers = newLazyHeap(nodes, func(n *node) (rank, bool) {
		return rank{p.idlest(n.ID).load, ratio(n.splits, n.weight), float64(n.ID)}, true
	})
	return p
}

func (p pool) has(worker workerslot.WorkerID) bool { return p.readers[worker] != nil }

// idlest returns the best reader on the preferred worker, or anywhere if that has none.
func (p pool) idlest(preferred workerslot.WorkerID) *reader {
	if !p.has(preferred) {
		n, _ := p.workers.best()
		preferred = n.ID
	}
	r, _ := p.readers[preferred].best()
	return r
}
