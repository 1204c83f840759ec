package flow

import (
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/wire"
)

// A halt ends some jobs' actors at a barrier, to drop, suspend, finish or update them. The catalog
// does not say so until their last output is confirmed as published. A failure before then restarts
// them like any running job.
type halt struct {
	jobs []catalog.JobID
	// whole says that the jobs are all those of their dataflows, which are down afterwards.
	whole  bool
	sequel Sequel
}

// A Sequel is what follows a halt or a trial. Exactly one of its methods is called.
type Sequel interface {
	// Proceed is called if all went well. The dataflows are idle, and it must regroup them if it changes their jobs.
	Proceed()
	// End is called if not. Nothing has changed then.
	End(error)
}

// Halt stops these idle dataflows at a checkpoint, and leaves them down. If next is not nil, the
// workers of that job first check that they could run its next definition.
func (s *Set) Halt(flows []*Dataflow, next *catalog.Job, sequel Sequel) {
	h := &halt{whole: true, sequel: sequel}
	for _, f := range flows {
		if f.Live() {
			h.jobs = append(h.jobs, f.JobIDs()...)
		}
	}
	h.begin(s, flows, next)
}

// HaltJobs stops some jobs of an idle dataflow at a checkpoint, while the others run on. The sequel
// must take them out of the dataflow.
func (f *Dataflow) HaltJobs(jobs []catalog.JobID, sequel Sequel) {
	h := &halt{sequel: sequel}
	if f.Live() {
		h.jobs = jobs
	}
	h.begin(f.set, []*Dataflow{f}, nil)
}

func (h *halt) begin(s *Set, flows []*Dataflow, next *catalog.Job) {
	if len(h.jobs) == 0 {
		h.sequel.Proceed()
		return
	}
	r, after := s.newRound(h, flows), s.head.Clone()
	for _, id := range h.jobs {
		after.PutJob(WithState(after.Job(id), catalog.Finished)) // which ends its edges
	}
	for _, j := range r.jobs {
		if !slices.Contains(h.jobs, j.id) {
			r.prepareChange(j, after)
			continue
		}
		stored := s.head.Job(j.id)
		p := wire.NewPrepare(r.changeID, s.head, stored, wire.GraphOf(s.head, stored).Edges(s.head))
		if p.Stop = true; next != nil && next.ID == j.id {
			p.NextFragments = wire.Definitions(next)
		}
		j.prepareAll(j.participants, p)
	}
	r.begin()
}

func (*halt) stages() []stage { return []stage{reserving, preparing, passing, committing, confirming} }

func (h *halt) complete(r *round) {
	for _, f := range r.flows {
		if h.whole && f.Live() {
			f.takeDown(fault{})
		}
	}
	h.sequel.Proceed()
}

func (h *halt) abort(r *round, err error) {
	r.set.Regroup(r.flows...)
	h.sequel.End(err)
}

// WithState returns a copy of a job in another state.
func WithState(j *catalog.Job, state catalog.State) *catalog.Job {
	next := *j
	next.State, next.Rewound = state, j.Rewound && state == catalog.Suspended
	return &next
}
