package recovery

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/metad/metad/internal/retry"
	"github.com/metad/metad/workerslot"
)

const (
	// A worker is suspect once it has been named twice, or has crashed three times.
	namedScore, crashScore, suspectScore = 3, 2, 6
	// After an experiment has failed, the next waits for a pause that grows from the first to the last.
	// A job that fails by itself then spends most of its time where it belongs, so that when its trouble
	// ends, some worker is seldom taken for the cause.
	firstPause, lastPause = 5 * time.Second, 5 * time.Minute
	// freeMisses is how many experiments may fail before direct evidence has to wait for that pause too.
	freeMisses = 3
)

// An Inquiry finds out by experiment whether some workers are what makes one dataflow fail. It names
// suspects, the dataflow is rebuilt without them, and its caller says whether it then ran or failed.
//
// The zero Inquiry has seen nothing. Methods return the next value, so a copy can go its own way.
type Inquiry struct {
	// Suspects are the workers to do without, in id order.
	Suspects []workerslot.WorkerID
	// Direct says that the evidence pointed at them, so that a short run without them is proof enough.
	Direct bool

	scores workerslot.Counts
	direct Evidence
	// tried has the guesses that did not help, and needed the workers that the dataflow has no room without.
	tried  [][]workerslot.WorkerID
	needed []workerslot.WorkerID
	misses int
	nextAt time.Time
}

// Open reports whether the inquiry has anything against any worker.
func (q Inquiry) Open() bool { return len(q.scores)+len(q.Suspects) > 0 || q.direct.direct() }

// Failed takes a failure of the dataflow. It clears the suspects, since leaving them out has not helped,
// and picks the next ones if it is time to.
func (q Inquiry) Failed(s Scene, e Evidence, now time.Time) Inquiry {
	if len(q.Suspects) > 0 {
		q.misses++
		q.tried, q.nextAt = append(slices.Clip(q.tried), q.Suspects), now.Add(retry.Pause(q.misses, firstPause, lastPause))
	}
	q = q.note(s, e)
	q.Suspects, q.Direct = nil, e.direct()
	switch {
	case now.Before(q.nextAt) && (!q.Direct || q.misses > freeMisses):
	case q.Direct:
		if q.Suspects = s.explain(q.direct, q.needed); s.tooMany(q.Suspects) {
			q.Suspects, q.direct = nil, Evidence{}
		}
	default:
		q.Suspects, q.tried = q.guess(s)
	}
	return q
}

func (q Inquiry) note(s Scene, e Evidence) Inquiry {
	scores := workerslot.Counts{}
	maps.Copy(scores, q.scores)
	for _, id := range e.Named {
		scores[id] += namedScore
	}
	for _, id := range e.Crashed {
		scores[id] += crashScore
	}
	maps.DeleteFunc(scores, func(id workerslot.WorkerID, _ int) bool { return s.Catalog.Worker(id) == nil })
	q.scores, q.direct = scores, q.direct.withDirect(e)
	return q
}

// guess returns the next workers to do without, if any is suspect, and the guesses that stay ruled out.
// The worker that reports an error need not be its cause, so in the end every host gets its turn.
func (q Inquiry) guess(s Scene) (suspects []workerslot.WorkerID, tried [][]workerslot.WorkerID) {
	all := slices.DeleteFunc(union(q.scores.Workers(), s.Hosts), s.gone)
	repeated := slices.DeleteFunc(slices.Clone(all), func(id workerslot.WorkerID) bool { return q.scores[id] < suspectScore })
	if len(repeated) == 0 {
		return nil, q.tried
	}
	slices.SortFunc(all, s.likelier)
	newest := all[0]
	slices.SortStableFunc(all, func(a, b workerslot.WorkerID) int { return cmp.Compare(q.scores[b], q.scores[a]) })
	guesses := [][]workerslot.WorkerID{{all[0]}, {newest}}
	// The group grows with each failure. Trying every version of it would put off the single workers' turns.
	if !s.tooMany(repeated) && !slices.ContainsFunc(q.tried, func(old []workerslot.WorkerID) bool { return len(old) > 1 }) {
		guesses = append(guesses, repeated)
	}
	for _, id := range all[1:] {
		guesses = append(guesses, []workerslot.WorkerID{id})
	}
	for _, guess := range guesses {
		if !slices.ContainsFunc(q.tried, func(old []workerslot.WorkerID) bool { return slices.Equal(old, guess) }) {
			return guess, q.tried
		}
	}
	return guesses[0], nil
}

// NoRoom gives up an experiment, because the dataflow fits nowhere without the suspects.
func (q Inquiry) NoRoom() Inquiry {
	if !q.Direct {
		q.tried = append(slices.Clip(q.tried), q.Suspects)
	}
	if slices.ContainsFunc(q.Suspects, func(id workerslot.WorkerID) bool { return slices.Contains(q.needed, id) }) {
		q.needed = nil // no choice has room, so start again from the likeliest
	} else {
		q.needed = union(q.needed, q.Suspects)
	}
	q.Suspects = nil
	return q
}

// Ran ends the inquiry, since the dataflow has run well on the scene's hosts. It returns the suspects
// that it has done without. What is known against other workers is kept, as the run says nothing of them.
func (q Inquiry) Ran(s Scene) (next Inquiry, guilty []workerslot.WorkerID) {
	guilty = slices.DeleteFunc(slices.Clone(q.Suspects), s.hosts)
	next.scores = maps.Clone(q.scores)
	maps.DeleteFunc(next.scores, func(id workerslot.WorkerID, _ int) bool { return s.hosts(id) || slices.Contains(guilty, id) })
	return next, guilty
}

// Refused takes a change that workers have refused or not prepared in time, while the dataflow runs on.
// It returns the workers to plan without, if the evidence is enough. An error that a host has too is the job's.
func (q Inquiry) Refused(s Scene, e Evidence) (next Inquiry, suspects []workerslot.WorkerID) {
	if e.direct() {
		suspects = s.explain(Evidence{}.withDirect(e), nil)
	} else if !slices.ContainsFunc(e.Named, s.hosts) {
		q = q.note(s, e)
		suspects = slices.DeleteFunc(union(e.Named), func(id workerslot.WorkerID) bool { return q.scores[id] < suspectScore })
		maps.DeleteFunc(q.scores, func(id workerslot.WorkerID, _ int) bool { return slices.Contains(suspects, id) })
	}
	if s.tooMany(suspects) {
		return q, nil
	}
	return q, suspects
}
