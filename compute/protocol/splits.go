package protocol

import (
	"maps"
	"slices"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/workerslot"
)

// reading is what the worker remembers of a job's splits. A nil one has none.
type reading struct {
	sources   map[FragmentID]*source
	finished  []*metadv1.SplitIds // In the last Barrier's epoch.
	withdrawn []SplitIDs          // Since that Barrier.
	held      []Assign            // They wait for a Start, or for the Commit of a change.
}

func (r *reading) source(id FragmentID) *source {
	if r == nil {
		return nil
	}
	return r.sources[id]
}

// source is what the worker remembers of one source fragment.
type source struct {
	// known has each split from its assignment until the Commit that finishes or releases it.
	known   map[string]split
	ended   bool
	listing listing
}

type split struct {
	actor               workerslot.ActorID
	withdrawn, finished bool
}

func (j *job) source(id FragmentID) (*source, error) {
	if s := j.reading.source(id); s != nil {
		return s, nil
	}
	if !j.latest().Fragment(id).Source {
		return nil, errors.Newf("fragment %d is not one of the job's sources", id)
	}
	if j.reading == nil {
		j.reading = &reading{sources: map[FragmentID]*source{}}
	}
	s := &source{known: map[string]split{}}
	j.reading.sources[id] = s
	return s, nil
}

func (m *Machine) assign(j *job, a *metadv1.AssignSplits) error {
	task := Assign{Fragment: FragmentID(a.GetFragmentId())}
	s, err := j.source(task.Fragment)
	if err != nil {
		return err
	}
	now, before := j.latest().Fragment(task.Fragment), Fragment{}
	if j.change != nil {
		before = j.change.Before.Fragment(task.Fragment)
	}
	for _, sent := range a.GetSplits() {
		id, actor := sent.GetId(), workerslot.ActorID(sent.GetActorId())
		state, known := s.known[id]
		if !known {
			if !now.hosts(actor) && !before.hosts(actor) {
				return errors.Newf("split %q is assigned to actor %d, which is not on this worker", id, actor)
			}
			state.actor = actor
		}
		switch {
		case sent.GetWithdrawn() && !state.withdrawn:
			state.withdrawn = true
			task.Withdrawn = append(task.Withdrawn, id)
		case !known:
			task.Splits = append(task.Splits, AssignedSplit{Actor: actor, ID: id, Data: sent.GetData()})
		}
		s.known[id] = state
	}
	task.End = a.GetEnd() && !s.ended
	s.ended = s.ended || task.End
	if j.plan == nil || j.change != nil {
		j.reading.hold(task)
	} else {
		m.give(j, task)
	}
	return nil
}

func (a Assign) empty() bool { return len(a.Splits) == 0 && len(a.Withdrawn) == 0 && !a.End }

func (r *reading) hold(task Assign) {
	if !task.empty() {
		r.held = append(r.held, task)
	}
}

func (m *Machine) give(j *job, task Assign) {
	if task.empty() || len(j.plan.Fragment(task.Fragment).Actors) == 0 {
		return
	}
	if len(task.Withdrawn) > 0 {
		j.reading.withdrawn = append(j.reading.withdrawn, SplitIDs{Fragment: task.Fragment, IDs: task.Withdrawn})
	}
	m.enqueue(j, task)
}

// assignHeld orders the assignments that waited for a Commit, less what it released.
func (m *Machine) assignHeld(j *job) {
	for _, task := range j.reading.held {
		gone := func(id string) bool {
			_, known := j.reading.sources[task.Fragment].known[id]
			return !known
		}
		task.Splits = slices.DeleteFunc(task.Splits, func(s AssignedSplit) bool { return gone(s.ID) })
		task.Withdrawn = slices.DeleteFunc(task.Withdrawn, gone)
		m.give(j, task)
	}
	j.reading.held = nil
}

// beginEpoch counts the splits withdrawn since the last Barrier as the first that the next finishes.
func (r *reading) beginEpoch() {
	if r != nil {
		r.finished = nil
		r.finish(r.withdrawn)
		r.withdrawn = nil
	}
}

// finish adds splits to those of the epoch: each known one, once.
func (r *reading) finish(finished []SplitIDs) {
	for _, group := range finished {
		s := r.source(group.Fragment)
		if s == nil {
			continue
		}
		at := slices.IndexFunc(r.finished, func(ids *metadv1.SplitIds) bool { return FragmentID(ids.GetFragmentId()) == group.Fragment })
		for _, id := range group.IDs {
			state, known := s.known[id]
			if !known || state.finished {
				continue
			}
			state.finished = true
			s.known[id] = state
			if at < 0 {
				at, r.finished = len(r.finished), append(r.finished, &metadv1.SplitIds{FragmentId: uint32(group.Fragment)})
			}
			r.finished[at].Ids = append(r.finished[at].Ids, id)
		}
	}
}

// forget drops the splits that the epoch being committed finished or released.
func (r *reading) forget(change *Change) {
	forget := func(fragment FragmentID, ids []string) {
		if s := r.sources[fragment]; s != nil {
			for _, id := range ids {
				delete(s.known, id)
			}
		}
	}
	for _, group := range r.finished {
		forget(FragmentID(group.GetFragmentId()), group.GetIds())
	}
	if change == nil || change.Before == nil {
		return
	}
	for _, group := range change.Released {
		forget(group.Fragment, group.IDs)
	}
	for _, f := range change.After.Fragments {
		if s := r.sources[f.ID]; s != nil {
			maps.DeleteFunc(s.known, func(_ string, state split) bool { return !f.hosts(state.actor) })
			s.ended = false // Added actors have not had the mark.
		}
	}
}

// reportHunger tells metad once no barrier is in flight, when it can start one.
func (m *Machine) reportHunger(j *job) {
	if j.hungry && j.plan != nil && j.epoch == j.committed {
		m.outbox.hungry = append(m.outbox.hungry, uint32(j.run.Job))
	}
}
