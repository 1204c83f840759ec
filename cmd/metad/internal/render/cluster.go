package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// Status writes the cluster at a glance.
func (p *Printer) Status(s *metadv1.Status) {
	workers := fmt.Sprint(s.Workers)
	if s.LostWorkers > 0 {
		workers += fmt.Sprintf(" (%d lost)", s.LostWorkers)
	}
	if s.LeftWorkers > 0 {
		workers += fmt.Sprintf(" (%d left)", s.LeftWorkers)
	}
	store := size(s.StoreBytes)
	if s.StoreBytes == 0 {
		store = "size unknown"
	} else if s.StoreQuotaBytes > 0 {
		store += " of " + size(s.StoreQuotaBytes)
	}
	rows := []row{
		{"Leader:", s.Leader},
		{"Term:", s.Term},
		{"Revision:", s.Revision},
		{"Cluster:", s.ClusterId},
		{"Workers:", workers},
		{"Jobs:", s.Jobs},
		{"Actors:", s.Actors},
		{"Slots wanted:", s.SlotsWanted},
		{"Store:", store},
	}
	for _, warning := range s.Warnings {
		rows = append(rows, row{"Warning:", warning})
	}
	p.table(rows)
}

// Workers writes a table of workers, what their drains wait for, and why any are avoided.
func (p *Printer) Workers(workers []*metadv1.Worker) {
	rows := []row{{"ID", "NAME", "STATE", "PARALLELISM", "ACTORS", "ADDRESS", "LABELS"}}
	waits := []row{{"WORKER", "ITS DRAIN WAITS"}}
	avoided := []row{{"WORKER", "AVOIDED BY", "UNTIL", "REASON"}}
	for _, w := range workers {
		state := word(w.State, "WORKER_STATE_")
		draining := w.State == metadv1.WorkerState_WORKER_STATE_DRAINING
		if w.Left {
			state = "left"
		} else if draining && w.Drained {
			state = "drained"
		}
		if w.Cordoned && !draining {
			state += ", cordoned"
		}
		if a := w.Avoided; a != nil {
			state += ", avoided"
			avoided = append(avoided, row{w.Name, avoiders(a), a.Until.AsTime().Local().Format(time.DateTime), a.Reason})
		}
		actors := fmt.Sprint(w.Actors)
		if w.MaxActors > 0 {
			actors += fmt.Sprintf(" of %d", w.MaxActors)
		}
		var labels []string
		for key, value := range w.Labels {
			labels = append(labels, key+"="+value)
		}
		slices.Sort(labels)
		rows = append(rows, row{w.Id, w.Name, state, w.Parallelism, actors, cmp.Or(w.Address, "-"), strings.Join(labels, ",")})
		if w.Waiting != "" {
			waits = append(waits, row{w.Name, w.Waiting})
		}
	}
	p.table(rows)
	p.section(waits)
	p.section(avoided)
}

func avoiders(a *metadv1.Avoidance) string {
	if a.AllJobs {
		return "all jobs"
	}
	return cmp.Or(strings.Join(a.Jobs, ","), "-")
}

// Slots writes a table of worker slots.
func (p *Printer) Slots(slots []*metadv1.WorkerSlot, names Names) {
	rows := []row{{"WORKER", "WORKER ID", "SLOT"}}
	for _, s := range slots {
		rows = append(rows, row{names.of(s.WorkerId), s.WorkerId, s.Slot})
	}
	p.table(rows)
}

// Event writes one event. Its columns have fixed widths, as the next event may be a long time coming.
func (p *Printer) Event(e *metadv1.Event) {
	message := e.Message
	if e.Caller != "" && e.Caller != "anonymous" { // that name tells nothing
		message += " (by " + e.Caller + ")"
	}
	p.Linef("%s  %-18s  %-12s  %s", e.Time.AsTime().Local().Format(time.DateTime), e.Kind, cmp.Or(e.Subject, "-"), message)
}
