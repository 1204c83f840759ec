package render

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// stageWork says what a worker is doing in the stages other than the barrier.
var stageWork = map[string]string{
	"prepare":      "it is building the new actors",
	"confirmation": "it is carrying out the commit, which loads the state that it gains and publishes output",
	"start":        "it is loading its state",
	"report":       "it has yet to tell the new leader where it stands",
}

func since(t *timestamppb.Timestamp, now time.Time) time.Duration {
	return max(0, now.Sub(t.AsTime())).Round(time.Second)
}

// LastError gives a job's last error with its age, and says if the job has got over it.
func LastError(j *metadv1.Job, now time.Time) string {
	switch {
	case j.LastErrorAt == nil && j.LastErrorPast:
		return "(past) " + j.LastError
	case j.LastErrorAt == nil:
		return j.LastError
	case j.LastErrorPast:
		return fmt.Sprintf("(past, %s ago) %s", since(j.LastErrorAt, now), j.LastError)
	default:
		return fmt.Sprintf("(%s ago) %s", since(j.LastErrorAt, now), j.LastError)
	}
}

func holdup(h *metadv1.BarrierHoldup, j *metadv1.Job, names Names, now time.Time) string {
	var waited string
	if h.Since != nil { // a daemon of the first release does not say
		waited = fmt.Sprintf("for %s, ", since(h.Since, now))
	}
	worker := names.of(h.WorkerId)
	switch {
	case h.WorkerId == 0:
		return waited + "the store has not finished a write"
	case h.Disconnected:
		return fmt.Sprintf("%sworker %s is disconnected, and is awaited until it returns or is lost", waited, worker)
	case h.Stage != "" && h.Stage != "barrier":
		waited += fmt.Sprintf("the %s stage waits for worker %s", h.Stage, worker)
		if why := cmp.Or(h.Reason, stageWork[h.Stage]); why != "" {
			waited += ": " + why
		}
		return waited
	case h.Stage != "":
		waited += "the barrier of "
	}
	waited += fmt.Sprintf("epoch %d waits for worker %s", h.Epoch, worker)
	if h.Reason != "" {
		return waited + ": " + h.Reason
	}
	if len(h.ActorIds) == 0 {
		return waited + ", which is silent or waits for others"
	}
	return waited + ": " + listed(actorNames(h.ActorIds, j))
}

func actorNames(ids []uint32, j *metadv1.Job) (actors []string) {
	for _, id := range ids {
		actor := fmt.Sprintf("actor %d", id)
		for _, f := range j.Fragments {
			if slices.ContainsFunc(f.Actors, func(a *metadv1.Actor) bool { return a.Id == id }) {
				actor += " of " + f.Name
			}
		}
		actors = append(actors, actor)
	}
	return actors
}
