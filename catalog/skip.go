package catalog

import (
	"math"
	"time"
)

// A cluster may have run on after a copy of its store was taken, so each counter jumps over all that it
// could have used since: by a margin for clocks that differ, and by the copy's age at a pace that no cluster keeps up.
const (
	termMargin, termPace   = 1000, 100 * time.Millisecond
	countMargin, countPace = 1_000_000, time.Millisecond // runs and the revision
	// Ids have 32 bits, and so a slower pace. One that is used again is harmless, since state is
	// named by epoch too.
	idMargin, idPace = 100_000, time.Second

	// lastTerm keeps epochs, which are a term times a billion, within 63 bits.
	lastTerm = 9_000_000_000
)

// SkipAhead returns the header with which a copy of a store, of some age, can be led again, and how far
// each job's run must jump. It reports false if that would leave no terms to use.
func (h Header) SkipAhead(age time.Duration, now time.Time) (next Header, runs Run, ok bool) {
	count, ids := countMargin+uint64(age/countPace), idMargin+uint64(age/idPace)
	terms := termMargin + Term(age/termPace)
	if h.Term > lastTerm || h.Term+terms > lastTerm {
		return h, 0, false
	}
	h.Term = max(h.Term+terms, clockTerm(now))
	h.RestoredTerm = h.Term
	h.Revision += Revision(count)
	h.Reserved = IDs{Job: skip(h.Reserved.Job, ids), Fragment: skip(h.Reserved.Fragment, ids), Actor: skip(h.Reserved.Actor, ids)}
	return h, Run(count), true
}

// clockTerm is the least term for a restore at that time. A copy's age says nothing of the terms that
// the restore of another copy has used, but the clock has passed those too.
func clockTerm(now time.Time) Term {
	origin := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	return min(Term(max(now.Sub(origin), 0)/termPace), lastTerm/2)
}

// skip passes n ids, but never more than half of those that are left.
func skip[ID ~uint32](next ID, n uint64) ID { return next + ID(min(n, uint64(math.MaxUint32-next)/2)) }
