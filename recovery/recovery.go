package recovery

import (
	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
)

// Plan moves the actors of a whole dataflow that cannot stay where they are. If all can, the plan is
// empty. If there is no room, the error is a [catalog.ErrNoRoom] that says what the job waits for.
func Plan(c scale.Cluster, dataflow []catalog.JobID) (scale.Plan, error) {
	return PlanWithout(c, dataflow, nil, nil)
}

// replace takes the groups' actors off the workers that cannot run them, and finds them others.
func replace(draft *scale.Draft, groups []*scale.Group) (scale.Plan, error) {
	for _, g := range groups {
		g.Vacate(func(w *catalog.Worker) bool { return w.Lost || !g.Admits(w) })
	}
	scale.Shed(groups)
	for _, g := range groups {
		switch {
		case !g.Adaptive():
			g.KeepActors()
		case g.Actors() > 0:
			g.Aim(g.Actors())
		}
	}
	if err := scale.Fill(groups); err != nil {
		return scale.Plan{}, errors.Wrap(err, "waiting for workers")
	}
	return draft.Plan()
}
