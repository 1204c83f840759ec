package flow

import (
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
)

// A change switches running jobs to a plan at one barrier. It creates, reschedules and scales.
type change struct {
	plan      scale.Plan
	owner     ChangeOwner
	room      heldRoom
	committed bool
	// fault is what took its dataflows down, if something has.
	fault fault
}

// A ChangeOwner has asked for a change, and hears how it goes.
type ChangeOwner interface {
	// Record is called as the plan enters the head. What it edits is stored with the plan, or not at all.
	Record()
	// Restarting is called if the change is stored, and its dataflows go down before their workers have
	// confirmed it. Failed says that the workers could not take it up, so that a restart may fare no better.
	Restarting(cause string, failed bool)
	// Asked reports whether somebody waits for the change.
	Asked() bool
	// End is called last. With an error, nothing has changed.
	End(error)
}

// Create starts to follow a job that a plan is about to create. Its dataflow must be among that change's.
func (s *Set) Create(planned *catalog.Job) {
	s.track(planned).creating = planned
	s.creating[planned.Name] = planned.ID
}

// Change carries out a plan in these idle dataflows, of which at least one is running.
func (s *Set) Change(flows []*Dataflow, plan scale.Plan, owner ChangeOwner) {
	ch := &change{plan: plan, owner: owner}
	r, after := s.newRound(ch, flows), s.headAfter(plan)
	for _, j := range r.jobs {
		r.prepareChange(j, after)
	}
	ch.room = s.holdRoom(plan)
	for _, w := range r.joiners() {
		if i := slices.IndexFunc(r.jobs, func(j *Job) bool { return has(j.participants, w) }); i >= 0 {
			s.avoid.Admit(w, r.jobs[i].id)
		}
	}
	r.begin()
}

// newRound returns a round that holds the dataflows, and in which the running ones take part.
func (s *Set) newRound(op operation, flows []*Dataflow) *round {
	r := &round{set: s, op: op, flows: flows, changeID: s.journal.Stamp()}
	for _, f := range flows {
		if f.Live() {
			r.jobs = append(r.jobs, f.jobs...)
		}
	}
	return r
}

func (*change) stages() []stage {
	return []stage{reserving, preparing, passing, committing, confirming}
}

// movesSplits reports whether the change gives some of a job's splits, or its end mark, new readers.
func (ch *change) movesSplits(j *catalog.Job) bool {
	return slices.ContainsFunc(ch.plan.Changes, func(fc scale.Change) bool {
		return fc.After.Source != nil && j.Fragment(fc.After.ID) != nil
	})
}

func (ch *change) commit(r *round) {
	plan := ch.plan
	plan.Jobs = slices.Clone(plan.Jobs)
	for i, j := range plan.Jobs {
		if r.set.byID[j.ID].creating != nil {
			created := *j
			created.Committed = r.epoch
			plan.Jobs[i] = &created
		}
	}
	r.set.Store(plan)
	ch.committed = true
	ch.owner.Record()
	ch.room.release()
}

func (ch *change) complete(r *round) {
	if slices.ContainsFunc(ch.plan.Changes, func(fc scale.Change) bool { return fc.Before != nil }) {
		r.set.tally.Reschedules = append(r.set.tally.Reschedules, r.set.clock.Since(r.began))
	}
	for _, f := range r.flows {
		f.pauses = 0
		f.beginProof()
	}
	ch.end(r, nil)
}

func (ch *change) abort(r *round, err error) {
	if ch.committed { // it is in the head, so it stands, and the recovery starts from it
		ch.owner.Restarting(ch.fault.cause, ch.fault.refusesChange)
		err = nil
	}
	ch.end(r, err)
}

func (ch *change) end(r *round, err error) {
	ch.room.giveUp()
	for _, j := range r.jobs {
		if j.creating != nil {
			delete(r.set.creating, j.creating.Name)
		}
	}
	r.set.Regroup(r.flows...)
	ch.owner.End(err)
}
