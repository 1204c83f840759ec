package flow

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta/coordinator/internal/wire"
)

// A savepoint is a checkpoint that somebody waits for. Workers cannot tell it from any other.
type savepoint struct {
	checkpoint
	owner     SaveOwner
	committed bool
}

// A SaveOwner has asked for a savepoint, and hears how it goes.
type SaveOwner interface {
	// Record is called as the epoch enters the head. What it edits is stored with the epoch, or not at all.
	Record()
	// End is called last. With an error, the epoch was not committed.
	End(error)
}

// Save takes a checkpoint of a dataflow that is idle and up.
func (f *Dataflow) Save(owner SaveOwner) {
	r := &round{set: f.set, op: &savepoint{owner: owner}, flows: []*Dataflow{f}, jobs: f.jobs}
	r.begin()
}

func (s *savepoint) commit() {
	s.committed = true
	s.owner.Record()
}

func (s *savepoint) complete(r *round) {
	s.checkpoint.complete(r)
	s.owner.End(nil)
}

func (s *savepoint) abort(_ *round, err error) {
	if s.committed {
		err = nil // it is in the head, so it stands
	}
	s.owner.End(err)
}

// A cutoff stops dataflows with no barrier, once the output of their last checkpoint is published.
// It comes before a rollback, which has no use for what they have done since.
type cutoff struct{ sequel Sequel }

// CutOff stops those of these idle dataflows that are running, and leaves them down.
func (s *Set) CutOff(flows []*Dataflow, sequel Sequel) { s.newRound(cutoff{sequel}, flows).begin() }

func (cutoff) stages() []stage { return []stage{confirming} }

func (c cutoff) complete(r *round) {
	for _, f := range r.flows {
		if f.Live() {
			f.takeDown(fault{})
		}
	}
	c.sequel.Proceed()
}

func (c cutoff) abort(_ *round, err error) { c.sequel.End(err) }

// checkOrigins turns a worker's consent to a Prepare into a refusal, if it would have to load an origin
// and cannot. It would otherwise start from nothing. The planners keep jobs off such a worker, but
// only once it has said hello to this leader.
func (r *round) checkOrigins(j *Job, from *wire.Session, prepared *metadv1.Prepared) *metadv1.Prepared {
	if _, isChange := r.op.(*change); isChange && j.creating == nil {
		return prepared // those that join a running job load a later epoch
	}
	hasOrigin := func(f *metadv1.FragmentDefinition) bool { return f.GetOrigin() != nil }
	if prepared.GetError() != "" || from.Has(metadv1.CapabilityOrigin) || !slices.ContainsFunc(j.prepares[from.Worker].GetFragments(), hasOrigin) {
		return prepared
	}
	return &metadv1.Prepared{
		ChangeId: prepared.GetChangeId(), JobId: prepared.GetJobId(), Blame: &metadv1.Blame{Self: true},
		Error: `it cannot start from a savepoint, for lack of the capability "origin"`,
	}
}
