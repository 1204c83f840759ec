package journal

import (
	"maps"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// stampsPerTerm is the block of numbers that storing a term reserves.
const stampsPerTerm = 1_000_000_000

// Stamp returns a number above any that any leader has given out. Epochs, incarnations, and the
// ids of changes and listings are stamps; 3000000042 is the 42nd of term 3.
func (j *Journal) Stamp() uint64 {
	j.stamps++
	return j.LastStamp()
}

// LastStamp returns the highest number that has been given out.
func (j *Journal) LastStamp() uint64 { return uint64(j.head.Header().Term)*stampsPerTerm + j.stamps }

// LowOnStamps reports whether the term has used half of its block, so that a new one is needed.
func (j *Journal) LowOnStamps() bool { return j.stamps > stampsPerTerm/2 }

// Cluster returns what a planner needs. It shares the head, so it is good only within this step.
func (j *Journal) Cluster() scale.Cluster {
	return scale.Cluster{Catalog: j.head, Prepared: j.held, Next: j.next, Load: j.Load(), LacksOrigin: j.lacksOrigin}
}

// SetLacksOrigin tells the planners whether a worker lacks the capability "origin". That is not stored, so
// until a worker has said hello in this term they suppose that it has it.
func (j *Journal) SetLacksOrigin(w workerslot.WorkerID, lacks bool) {
	if lacks {
		j.lacksOrigin[w] = true
	} else {
		delete(j.lacksOrigin, w)
	}
}

// TakeIDs uses up the ids below next. Workers may learn them only once the head is durable.
func (j *Journal) TakeIDs(next catalog.IDs) {
	j.next = next
	h := j.head.Header()
	h.Reserved = catalog.IDs{
		Job:      cover(h.Reserved.Job, next.Job, 16),
		Fragment: cover(h.Reserved.Fragment, next.Fragment, 256),
		Actor:    cover(h.Reserved.Actor, next.Actor, 4096),
	}
	j.head.SetHeader(h)
}

// cover returns a reservation that reaches next. One that has to grow gets a block to spare, so
// that most changes need no write before their first message.
func cover[ID ~uint32](reserved, next, block ID) ID {
	if next <= reserved {
		return reserved
	}
	return max(next, next+block) // the sum may wrap
}

// HoldRoom counts the actors that a change will add, so that caps, drains and removals see them
// before they are in the head. Workers that lose actors get no room back until then.
func (j *Journal) HoldRoom(gains workerslot.Counts) {
	for w, n := range gains {
		if n > 0 {
			j.held[w] += n
		}
	}
	j.version++
}

// ReleaseRoom undoes HoldRoom, when the change is in the head or is given up.
func (j *Journal) ReleaseRoom(gains workerslot.Counts) {
	for w, n := range gains {
		if j.held[w] -= max(n, 0); j.held[w] == 0 {
			delete(j.held, w)
		}
	}
	j.version++
}

// HeldRoom returns a copy of the room that is held.
func (j *Journal) HeldRoom() workerslot.Counts { return maps.Clone(j.held) }

// ActorsOn counts a worker's actors, those that room is held for included.
func (j *Journal) ActorsOn(w workerslot.WorkerID) int { return j.head.Load(w).Actors + j.held[w] }

// TermOf returns the term that gave out a stamp.
func TermOf(stamp uint64) catalog.Term { return catalog.Term(stamp / stampsPerTerm) }
