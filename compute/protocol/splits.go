package protocol

import (
	"maps"
	"slices"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/workerslot"
)

// splitTracker is what the worker remembers of a job's splits. A nil one has none.
type splitTracker struct {
	sources   map[FragmentID]*source
	finished  []*metadv1.SplitIds // In the last Barrier's epoch.
	withdrawn []SplitIDs          // Since that Barrier.
	held      []Assign            // They wait for a Start, or for the Commit of a change.
}

func (t *splitTracker) source(id FragmentID) *source {
	if t == nil {
		return nil
	}
	return t.sources[id]
}

// source is what the worker remembers of one source fragment.
type source struct {
	// known has each split from its assignment until the Commit that finishes or releases it.
	known   map[string]split
	ended   bool // The engine has been told that the listing has ended.
	listing listing
}

type split struct {
	actor               workerslot.ActorID
	withdrawn, finished bool
}

func (j *job) source(id FragmentID) (*source, error) {
	if s := j.splits.source(id); s != nil {
		return s, nil
	}
	if !j.basePlan().Fragment(id).Source {
		return nil, errors.Newf("fragment %d is not one of the job's sources", id)
	}
	if j.splits == nil {
		j.splits = &splitTracker{sources: map[FragmentID]*source{}}
	}
	s := &source{known: map[string]split{}}
	j.splits.sources[id] = s
	return s, nil
}

// assign passes on what is new in an AssignSplits: at once, or after the Commit that it must wait for.
func (j *job) assign(a *metadv1.AssignSplits) error {
	task := Assign{Fragment: FragmentID(a.GetFragmentId())}
	s, err := j.source(task.Fragment)
	if err != nil {
		return err
	}
	now, before := j.basePlan().Fragment(task.Fragment), Fragment{}
	if j.uncommitted != nil {
		before = j.uncommitted.Before.Fragment(task.Fragment)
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
	if j.phase == phaseNew || j.uncommitted != nil {
		j.splits.hold(task)
	} else {
		j.orderAssign(task)
	}
	return nil
}

func (a Assign) empty() bool { return len(a.Splits) == 0 && len(a.Withdrawn) == 0 && !a.End }

func (t *splitTracker) hold(task Assign) {
	if !task.empty() {
		t.held = append(t.held, task)
	}
}

func (j *job) orderAssign(task Assign) {
	if task.empty() || len(j.plan.Fragment(task.Fragment).Actors) == 0 {
		return
	}
	if len(task.Withdrawn) > 0 {
		j.splits.withdrawn = append(j.splits.withdrawn, SplitIDs{Fragment: task.Fragment, IDs: task.Withdrawn})
	}
	j.enqueue(task)
}

// assignHeld orders the assignments that waited for a Commit, without the splits that it released.
func (j *job) assignHeld() {
	for _, task := range j.splits.held {
		gone := func(id string) bool {
			_, known := j.splits.sources[task.Fragment].known[id]
			return !known
		}
		task.Splits = slices.DeleteFunc(task.Splits, func(s AssignedSplit) bool { return gone(s.ID) })
		task.Withdrawn = slices.DeleteFunc(task.Withdrawn, gone)
		j.orderAssign(task)
	}
	j.splits.held = nil
}

// beginEpoch follows a new Barrier. Splits withdrawn since the previous one count as finished at it.
func (t *splitTracker) beginEpoch() {
	if t != nil {
		t.finished = nil
		t.finish(t.withdrawn)
		t.withdrawn = nil
	}
}

// finish records splits as finished in this epoch. It skips those that are unknown or already finished.
func (t *splitTracker) finish(finished []SplitIDs) {
	for _, group := range finished {
		s := t.source(group.Fragment)
		if s == nil {
			continue
		}
		at := slices.IndexFunc(t.finished, func(ids *metadv1.SplitIds) bool { return FragmentID(ids.GetFragmentId()) == group.Fragment })
		for _, id := range group.IDs {
			state, known := s.known[id]
			if !known || state.finished {
				continue
			}
			state.finished = true
			s.known[id] = state
			if at < 0 {
				at, t.finished = len(t.finished), append(t.finished, &metadv1.SplitIds{FragmentId: uint32(group.Fragment)})
			}
			t.finished[at].Ids = append(t.finished[at].Ids, id)
		}
	}
}

// forget drops the splits that the epoch being committed finished or released.
func (t *splitTracker) forget(change *Change) {
	forget := func(fragment FragmentID, ids []string) {
		if s := t.sources[fragment]; s != nil {
			for _, id := range ids {
				delete(s.known, id)
			}
		}
	}
	for _, group := range t.finished {
		forget(FragmentID(group.GetFragmentId()), group.GetIds())
	}
	if change == nil || change.Before == nil {
		return
	}
	for _, group := range change.Released {
		forget(group.Fragment, group.IDs)
	}
	for _, f := range change.After.Fragments {
		if s := t.sources[f.ID]; s != nil {
			maps.DeleteFunc(s.known, func(_ string, state split) bool { return !f.hosts(state.actor) })
			s.ended = false // Actors that the change added have not been told yet.
		}
	}
}

// reportHunger asks metad for an early barrier. It waits until none is in flight, since metad
// could not start one before.
func (j *job) reportHunger() {
	if j.hungry && (j.phase == phaseStarted || j.phase == phaseCommitted) {
		j.out.outbox.hungry = append(j.out.outbox.hungry, uint32(j.run.Job))
	}
}
