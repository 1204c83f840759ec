package reviews

import (
	"slices"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta/coordinator/internal/clock"
	"github.com/metad/metad/meta/coordinator/internal/journal"
	"github.com/metad/metad/meta/coordinator/internal/members"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/workerslot"
)

const (
	// turnLength is how long one worker has before the next is asked too.
	turnLength = time.Second
	// patience is how long all have. It outlasts the workers' return to a new leader.
	patience = 10 * time.Second
	// maxTurns is how many questions a worker has at a time. They share its stream with its barriers.
	maxTurns = 2
)

// A Desk holds the open questions of one term.
type Desk struct {
	clock   *clock.Clock
	journal *journal.Journal
	members *members.Registry
	open    []*Review // oldest first
}

// NewDesk returns a desk with no questions.
func NewDesk(c *clock.Clock, j *journal.Journal, m *members.Registry) *Desk {
	return &Desk{clock: c, journal: j, members: m}
}

// An Asker waits for a review.
type Asker interface {
	// Resume is called when a review that Ask returned as pending is over.
	Resume()
	// Over reports whether the asker has gone, so that its questions can be dropped.
	Over() bool
}

// Ask begins a review. It is over at once if there is no one to ask.
func (d *Desk) Ask(asker Asker, questions []Question) *Review {
	r := &Review{asker: asker}
	for _, q := range questions {
		r.inquiries = append(r.inquiries, &inquiry{Question: q, id: d.journal.Stamp(), deadline: d.clock.Now().Add(patience)})
	}
	if d.pursue(r, d.turns()); r.Pending() {
		d.open = append(d.open, r)
	}
	return r
}

// Receive takes a worker's verdicts. It ignores those that it did not ask that worker for.
func (d *Desk) Receive(from workerslot.WorkerID, verdicts []*metadv1.Verdict) {
	if len(verdicts) == 0 {
		return
	}
	byID := map[uint64]*metadv1.Verdict{}
	for _, v := range verdicts {
		byID[v.GetReviewId()] = v
	}
	for _, r := range d.open {
		for _, in := range r.inquiries {
			asked := slices.ContainsFunc(in.asked, func(s *wire.Session) bool { return s.Worker == from })
			if v := byID[in.id]; v != nil && in.result == open && asked {
				in.result, in.verdict, in.judge = judged, v, d.members.Name(from)
			}
		}
	}
}

// Run sends the questions whose turn has come, and ends the reviews that will get no more verdicts.
func (d *Desk) Run() {
	if len(d.open) == 0 {
		return
	}
	turns := d.turns()
	d.open = slices.DeleteFunc(d.open, func(r *Review) bool {
		if r.asker.Over() {
			return true
		}
		if d.pursue(r, turns); !r.Pending() {
			r.asker.Resume()
		}
		return !r.Pending()
	})
}

// turns counts the questions that each stream is being waited for.
func (d *Desk) turns() map[*wire.Session]int {
	turns := map[*wire.Session]int{}
	for _, r := range d.open {
		for _, in := range r.inquiries {
			if s := d.waitsFor(in); s != nil {
				turns[s]++
			}
		}
	}
	return turns
}

func (d *Desk) pursue(r *Review, turns map[*wire.Session]int) {
	for _, in := range r.inquiries {
		if in.result == open && d.waitsFor(in) == nil {
			d.advance(in, turns)
		}
	}
}

// waitsFor returns the stream whose turn it is to answer, or nil.
func (d *Desk) waitsFor(in *inquiry) *wire.Session {
	if in.result != open || len(in.asked) == 0 {
		return nil
	}
	s := in.asked[len(in.asked)-1]
	if d.members.Session(s.Worker) != s || d.clock.Due(in.askedAt.Add(turnLength)) {
		return nil
	}
	return s
}

// advance asks the next worker that can answer, or else waits for one, or gives up.
func (d *Desk) advance(in *inquiry, turns map[*wire.Session]int) {
	judges, mayAnswer := d.judges(in.Question), false
	for _, w := range judges {
		s := d.members.Session(w)
		if s != nil && !s.Has(metadv1.CapabilityReview) {
			continue
		}
		mayAnswer = true
		if s != nil && turns[s] < maxTurns && !slices.Contains(in.asked, s) && !d.clock.Due(in.deadline) {
			s.Review(in.id, in.message)
			in.asked, in.askedAt = append(in.asked, s), d.clock.Now()
			turns[s]++
			d.clock.Due(in.askedAt.Add(turnLength)) // books the step that ends the turn
			return
		}
	}
	switch {
	case len(judges) == 0:
		in.result = noWorker
	case !mayAnswer:
		in.result = incapable
	case d.clock.Due(in.deadline):
		in.result = timedOut
	default:
		return
	}
	for _, w := range judges {
		in.workers = append(in.workers, d.members.Name(w))
	}
}

// judges returns the job's hosts that could still run it, or else the workers that could take their place.
// Any other worker may run another engine.
func (d *Desk) judges(q Question) []workerslot.WorkerID {
	head := d.journal.Head()
	judges := slices.DeleteFunc(slices.Clone(q.hosts), func(id workerslot.WorkerID) bool {
		return d.members.IsLost(id) || !q.after.Admits(head.Worker(id))
	})
	if len(judges) == 0 {
		for w := range head.Workers() {
			if w.Schedulable() && q.after.Admits(w) {
				judges = append(judges, w.ID)
			}
		}
	}
	return judges
}
