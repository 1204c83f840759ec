package backup

import (
	"math"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
)

// The cluster may have run on after its backup, so each counter jumps over all that it could have
// used since: by a margin for clocks that differ, and by the backup's age at a pace that no cluster keeps up.
const (
	termMargin, termPace   = 1000, 100 * time.Millisecond
	countMargin, countPace = 1_000_000, time.Millisecond // runs and the revision
	// Ids have 32 bits, and so a slower pace. One that is used again is harmless, since state is
	// named by epoch too.
	idMargin, idPace = 100_000, time.Second

	// lastTerm keeps epochs, which are a term times a billion, within 63 bits.
	lastTerm = 9_000_000_000
)

// Revive edits the catalog of a backup that was taken at one time, for it to be led again at
// another. It returns the names of the jobs that it has suspended.
//
// The cluster's id stays, since engines keep their state under it. So do receipts and tombstones,
// which tell of changes that the backup has.
func Revive(c *catalog.Catalog, taken, now time.Time) (suspended []string, err error) {
	age := max(now.Sub(taken), 0)
	count, ids := countMargin+uint64(age/countPace), idMargin+uint64(age/idPace)
	c.NoteRestore(taken) // so that the same file can be restored again
	h := c.Header()
	terms := termMargin + catalog.Term(age/termPace)
	if h.Term > lastTerm || h.Term+terms > lastTerm {
		return nil, errors.WithHint(errors.Newf("a backup of term %d, taken at %s, leaves no terms to use", h.Term, taken.Format(time.RFC3339)),
			"check this machine's clock")
	}
	h.Term = max(h.Term+terms, clockTerm(now))
	h.Revision += catalog.Revision(count)
	h.Reserved = catalog.IDs{Job: skip(h.Reserved.Job, ids), Fragment: skip(h.Reserved.Fragment, ids), Actor: skip(h.Reserved.Actor, ids)}
	c.SetHeader(h)

	for _, w := range slices.Collect(c.Workers()) {
		lost := *w
		lost.Lost, lost.Leaving = true, false
		c.PutWorker(&lost)
	}
	var jobs []*catalog.Job
	for old := range c.Jobs() {
		j := old.With()
		if j.Run += catalog.Run(count); j.State == catalog.Running {
			j.State, suspended = catalog.Suspended, append(suspended, j.Name)
		}
		jobs = append(jobs, j)
	}
	c.Revise(jobs...)
	c.AddEvent(catalog.Event{Time: now, Kind: "restored", Message: "from the backup of " + taken.UTC().Format(time.RFC3339)})
	return suspended, nil
}

// clockTerm is the least term for a restore at that time. A backup's age says nothing of the terms
// that the restore of another file has used, but the clock has passed those too.
func clockTerm(now time.Time) catalog.Term {
	origin := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	return min(catalog.Term(max(now.Sub(origin), 0)/termPace), lastTerm/2)
}

// skip passes n ids, but never more than half of those that are left.
func skip[ID ~uint32](next ID, n uint64) ID { return next + ID(min(n, uint64(math.MaxUint32-next)/2)) }
