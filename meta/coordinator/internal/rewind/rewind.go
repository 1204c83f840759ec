package rewind

import (
	"fmt"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/clock"
	"github.com/metad/metad/meta/coordinator/internal/journal"
)

// EventKind is that of the event which says that the store went back.
const EventKind = "store_rewound"

// WayOut is what an operator can do about it.
const WayOut = "if a newer copy of the store is left, stop the daemons and put that back; " +
	"then, or otherwise, go on from the workers' last checkpoint with: metad job resume JOB"

// A Guard checks the catalog of one term against what workers know.
type Guard struct {
	clock   *clock.Clock
	journal *journal.Journal
	found   bool
}

// NewGuard returns a guard that has found nothing.
func NewGuard(c *clock.Clock, j *journal.Journal) *Guard { return &Guard{clock: c, journal: j} }

// Found reports whether the store has gone back. The leader must then store the head, do nothing else, and resign.
func (g *Guard) Found() bool { return g.found }

// Inspect looks for signs in a Hello that the store has gone back. Greeted says whether this leader can
// have told the worker of its term.
func (g *Guard) Inspect(hello *metadv1.Hello, greeted bool) {
	head := g.journal.Head()
	ahead := evidence(head, hello, greeted)
	if ahead == "" {
		return
	}
	seen := head.Header()
	seen.Term, seen.Revision = max(seen.Term, catalog.Term(hello.GetTerm())), max(seen.Revision, catalog.Revision(hello.GetRevision()))
	header, runs, ok := seen.SkipAhead(0, g.clock.Now())
	if !ok {
		return
	}
	g.found = true
	head.SetHeader(header)
	cause := fmt.Sprintf("the store went back in time: worker %.100s %s", hello.GetName(), ahead)
	g.journal.Logf(EventKind, "", "%s. Every job is suspended, and changes made since the store's copy are lost. The way out: %s", cause, WayOut)
	var jobs []*catalog.Job
	for old := range head.Jobs() {
		if old.State == catalog.Finished {
			continue
		}
		if old.State == catalog.Running {
			g.journal.Logf("job_suspended", old.Name, "because the store went back in time")
		}
		j := old.With()
		j.State, j.Rewound, j.Run = catalog.Suspended, true, j.Run+runs
		j.LastError, j.LastErrorAt = cause, g.clock.Now()
		jobs = append(jobs, j)
	}
	head.Revise(jobs...)
	g.CatchUp(hello)
}

// CatchUp moves the jobs that a rewind has suspended on to the commits that a worker reports of them.
// If it returns true, the worker must not be told to stop, and so to forget them, until the head is stored.
func (g *Guard) CatchUp(hello *metadv1.Hello) (needed bool) {
	head := g.journal.Head()
	if !believable(head.Header(), hello) {
		return false
	}
	for _, hosted := range hello.GetJobs() {
		j, epoch := head.Job(catalog.JobID(hosted.GetJobId())), catalog.Epoch(hosted.GetCommittedEpoch())
		if j == nil || !j.Rewound || journal.TermOf(uint64(epoch)) >= head.Header().RestoredTerm {
			continue
		}
		if needed = true; epoch > j.Committed {
			g.advance(head.Dataflow(j.ID), epoch, hello.GetName())
		}
	}
	return needed
}

// advance takes a whole dataflow to an epoch, since its jobs commit together.
func (g *Guard) advance(dataflow []catalog.JobID, epoch catalog.Epoch, witness string) {
	head := g.journal.Head()
	var jobs []*catalog.Job
	for _, id := range dataflow {
		if j := head.Job(id).With(); j.Rewound && j.Committed < epoch {
			g.journal.Logf("job_caught_up", j.Name, "it would resume from epoch %d, which worker %.100s committed, and not from %d", epoch, witness, j.Committed)
			j.Committed, j.CommittedAt = epoch, g.clock.Now()
			jobs = append(jobs, j)
		}
	}
	head.Revise(jobs...)
}

// Warning returns what to tell a worker that ran under the store as it was before it went back, or "".
func (g *Guard) Warning(hello *metadv1.Hello) string {
	head := g.journal.Head()
	if hello.GetTerm() == 0 || catalog.Term(hello.GetTerm()) >= head.Header().RestoredTerm {
		return ""
	}
	for _, e := range slices.Backward(slices.Collect(head.Events(0))) {
		switch e.Kind {
		case "restored":
			return "metad's store was restored " + e.Message + ". This worker's jobs stop until they are resumed"
		case EventKind:
			return e.Message
		}
	}
	return ""
}
