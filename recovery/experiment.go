package recovery

import (
	"maps"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// A Home is where a dataflow's actors were before experiments moved them. They go back there, so that a job
// that fails by itself keeps its placement. The nil Home has nothing to undo.
type Home map[catalog.FragmentID]displaced

type displaced struct {
	counts workerslot.Counts
	// to is the layout that the experiment left. Once anything else has replaced it, there is no going back.
	to *workerslot.Layout
}

func (h Home) countsOf(f *catalog.Fragment) workerslot.Counts {
	if d := h[f.ID]; d.to == f.Layout {
		return d.counts
	}
	return nil
}

// After returns the home once an experiment's plan is stored.
func (h Home) After(plan scale.Plan) Home {
	next := Home{}
	maps.Copy(next, h)
	for _, change := range plan.Changes {
		counts := h.countsOf(change.Before)
		if counts == nil {
			counts = change.Before.Layout.Counts()
		}
		next[change.After.ID] = displaced{counts, change.After.Layout}
	}
	return next
}

// PlanWithout is [Plan], but it starts from the dataflow's home, and also moves the actors of these workers.
func PlanWithout(c scale.Cluster, dataflow []catalog.JobID, home Home, workers []workerslot.WorkerID) (scale.Plan, error) {
	draft := scale.NewDraft(supposing(c, workers, func(w *catalog.Worker) { w.Lost = true }))
	draft.ForRestart()
	groups := draft.Groups(dataflow...)
	for _, g := range groups {
		g.Restore(home.countsOf)
	}
	return replace(draft, groups)
}
