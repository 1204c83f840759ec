package sim

import (
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/workerslot"
)

// A reader is an actor's place in one split.
type reader struct {
	split  string
	actor  workerslot.ActorID
	offset int
}

func (r *run) sourceOf(id protocol.FragmentID) *source {
	return r.sources[string(r.plan.Fragment(id).Config)]
}

func (r *run) list(order protocol.Order, task protocol.List) {
	source := r.sourceOf(task.Fragment)
	if source.listings++; source.mute {
		return
	}
	r.work(r.delay(2*ms, r.weather.slowActor), func() {
		if r.strikes(r.weather.failedListing) {
			r.note("listing failed", r.name)
			r.machine.Done(order, protocol.Result{Err: errors.New("the folder is gone")})
		} else {
			r.machine.Done(order, protocol.Result{Listing: source.list(task.Cursor, task.Limit)})
		}
	})
}

func (r *run) assign(a protocol.Assign) {
	source, readers := r.sourceOf(a.Fragment), r.readers[a.Fragment]
	for _, s := range a.Splits {
		offset := r.storage.offset(stateAt(r.plan.Fragment(a.Fragment), r.committed), s.ID)
		if offset == source.records[s.ID] {
			r.note("finished split listed again", s.ID)
		} else if offset > 0 {
			r.note("split resumed", s.ID)
		}
		readers = append(readers, &reader{split: s.ID, actor: s.Actor, offset: offset})
	}
	for _, id := range a.Withdrawn {
		r.note("split withdrawn", id)
	}
	r.readers[a.Fragment] = without(readers, a.Withdrawn)
	if source.hasty && len(a.Splits) > 0 {
		r.machine.Hungry(r.id)
	}
}

// read moves a stage's readers on, saves their offsets, and returns the splits that they finish.
func (r *run) read(s *stage, saved *file) (finished []string) {
	if len(r.readers[s.ID]) == 0 {
		return nil
	}
	source := r.sourceOf(s.ID)
	r.readers[s.ID] = slices.DeleteFunc(r.readers[s.ID], func(rd *reader) bool {
		from, end := rd.offset, source.records[rd.split]
		rd.offset = min(from+r.between(1, 3), end)
		r.saveOffset(saved, s, rd, from)
		if rd.offset == end {
			finished = append(finished, rd.split)
		}
		return rd.offset == end
	})
	return finished
}

// release lets go of the splits that a change gives to others.
func (r *run) release(change *protocol.Change) {
	for _, released := range change.Released {
		r.readers[released.Fragment] = without(r.readers[released.Fragment], released.IDs)
	}
	for id, readers := range r.readers {
		stays := stage{Fragment: change.After.Fragment(id)}
		r.readers[id] = slices.DeleteFunc(readers, func(rd *reader) bool { return !stays.hosts(rd.actor) })
	}
}

func without(readers []*reader, splits []string) []*reader {
	return slices.DeleteFunc(readers, func(rd *reader) bool { return slices.Contains(splits, rd.split) })
}
