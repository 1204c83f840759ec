package server

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/workerslot"
)

// maxNamedWaits is how many jobs that are held up get a warning of their own in the status.
const maxNamedWaits = 5

// describeError gives a job its present error, or else the one that it last restarted for.
func describeError(d *metadv1.Job, j *catalog.Job, status coordinator.JobStatus) {
	text, at := status.Error, status.ErrorAt
	if text == "" {
		text, at = j.LastError, j.LastErrorAt
		d.LastErrorPast = text != "" && !j.Rewound
	}
	if d.LastError = text; text != "" && !at.IsZero() {
		d.LastErrorAt = timestamppb.New(at)
	}
}

func describeHoldups(view *coordinator.View, j *catalog.Job) (holdups []*metadv1.BarrierHoldup) {
	for _, h := range view.Holdups(j) {
		d := &metadv1.BarrierHoldup{
			Epoch: uint64(h.Epoch), WorkerId: uint32(h.Worker), Reason: h.Reason, Stage: h.Stage, Since: timestamppb.New(h.Since),
			Disconnected: h.Disconnected,
		}
		for _, id := range h.Actors {
			d.ActorIds = append(d.ActorIds, uint32(id))
		}
		holdups = append(holdups, d)
	}
	return holdups
}

// AllJobs returns the stored jobs and those being created, in id order.
func AllJobs(view *coordinator.View) []*catalog.Job {
	all := slices.AppendSeq(slices.Collect(view.Catalog.Jobs()), view.Creating())
	slices.SortFunc(all, func(a, b *catalog.Job) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// RankedHoldups returns what a job waits for, the likeliest cause first.
func RankedHoldups(view *coordinator.View, j *catalog.Job) []coordinator.Holdup {
	holdups := view.Holdups(j)
	slices.SortStableFunc(holdups, byLikelihood)
	return holdups
}

// byLikelihood puts first the workers that are disconnected, and then those that name a busy actor or
// a reason. The others may only be waiting for those.
func byLikelihood(a, b coordinator.Holdup) int {
	rank := func(h *coordinator.Holdup) int {
		if h.Disconnected {
			return 0
		}
		return 2 - min(len(h.Actors)+len(h.Reason), 1)
	}
	return rank(&a) - rank(&b)
}

// WorkerName returns a worker's name, or its id if it has been forgotten.
func WorkerName(view *coordinator.View, id workerslot.WorkerID) string {
	if w := view.Catalog.Worker(id); w != nil {
		return w.Name
	}
	return fmt.Sprint(id)
}

// awaited names the likeliest of a job's holdups, which are not none, and counts the rest.
func awaited(view *coordinator.View, j *catalog.Job) string {
	ranked := RankedHoldups(view, j)
	h, others := ranked[0], ""
	if len(ranked) > 1 {
		others = fmt.Sprintf(" (and for %d more)", len(ranked)-1)
	}
	switch {
	case h.Worker == 0:
		return "the store" + others
	case h.Stage == "":
		return fmt.Sprintf("worker %s, which is disconnected%s", WorkerName(view, h.Worker), others)
	default:
		return fmt.Sprintf("worker %s, in the %s stage%s", WorkerName(view, h.Worker), h.Stage, others)
	}
}

// jobWarnings names the longest waits, and counts all the jobs that need attention.
func jobWarnings(view *coordinator.View, now time.Time) (warnings []string) {
	if rewound := view.RewindWarning(now); rewound != "" {
		warnings = append(warnings, rewound)
	}
	type wait struct {
		job   *catalog.Job
		since time.Time
	}
	var waits []wait
	troubled := 0
	for _, j := range AllJobs(view) {
		holdups := view.Holdups(j)
		if len(holdups) > 0 {
			waits = append(waits, wait{j, slices.MinFunc(holdups, byLikelihood).Since})
		}
		if status := view.Status(j.ID); status.Recovering || len(holdups)+len(status.Stale) > 0 {
			troubled++
		}
	}
	slices.SortStableFunc(waits, func(a, b wait) int { return a.since.Compare(b.since) })
	for _, w := range waits[:min(len(waits), maxNamedWaits)] {
		waited := now.Sub(w.since).Round(time.Second)
		warnings = append(warnings, fmt.Sprintf("job %s has waited %v for %s", w.job.Name, waited, awaited(view, w.job)))
	}
	if troubled > 0 {
		warnings = append(warnings, fmt.Sprintf("jobs that are recovering, held up or not listing their sources: %d; see metad job list", troubled))
	}
	return warnings
}

// drainWaits says why a draining worker still has actors, if something stands in the way.
func drainWaits(view *coordinator.View, w *catalog.Worker) string {
	if why := view.Waiting(w.ID); why != "" || !w.Draining() || view.Actors(w.ID) == 0 {
		return why
	}
	for j := range view.Catalog.Jobs() {
		if len(view.Status(j.ID).Holdups) > 0 && slices.Contains(j.Hosts(), w.ID) {
			return fmt.Sprintf("job %s waits for %s", j.Name, awaited(view, j))
		}
	}
	return ""
}
