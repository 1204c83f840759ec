package catalog

import (
	"time"

	storedv1 "github.com/metad/metad/catalog/internal/stored/v1"
)

// An Avoidance says which dataflows keep off a worker that has failed them, and for how long.
// Like the worker's record, it is replaced and never edited.
type Avoidance struct {
	Reason string
	Until  time.Time
	// Strikes counts the times in a row that the worker has been avoided. Each lasts longer than the last.
	Strikes int
	// Jobs has one job of each dataflow that the worker has failed. With All, the other dataflows keep off it too.
	Jobs []JobID
	All  bool
	// Unsteady says that the worker keeps stopping or losing touch, which a new process does not mend.
	Unsteady bool
	// Expired says that the time is up. The dataflows then return one at a time, and each leaves Jobs once it has run there.
	Expired bool
}

// Avoided reports whether some dataflow is to keep off the worker.
func (w *Worker) Avoided() bool { return w.Avoidance != nil && !w.Avoidance.Expired }

func encodeAvoidance(a *Avoidance) *storedv1.Avoidance {
	if a == nil {
		return nil
	}
	m := &storedv1.Avoidance{
		Reason: a.Reason, Until: encodeTime(a.Until), Strikes: uint32(a.Strikes), All: a.All, Unsteady: a.Unsteady, Expired: a.Expired,
	}
	for _, id := range a.Jobs {
		m.JobIds = append(m.JobIds, uint32(id))
	}
	return m
}

func decodeAvoidance(m *storedv1.Avoidance) *Avoidance {
	if m == nil {
		return nil
	}
	a := &Avoidance{Reason: m.Reason, Until: decodeTime(m.Until), Strikes: int(m.Strikes), All: m.All, Unsteady: m.Unsteady, Expired: m.Expired}
	for _, id := range m.JobIds {
		a.Jobs = append(a.Jobs, JobID(id))
	}
	return a
}
