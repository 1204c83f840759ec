package reviews

import (
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
)

// CloneQuestions returns what to ask about a plan whose last job is to start from a savepoint's job. To
// an engine that is an update of the saved job, whose state the new operators may or may not keep.
func CloneQuestions(cat *catalog.Catalog, plan scale.Plan, saved *catalog.Job) []Question {
	after := plan.Jobs[len(plan.Jobs)-1]
	before := &catalog.Job{ID: after.ID, Name: saved.Name}
	for _, f := range after.Fragments {
		if was := scale.Predecessor(saved, f); was != nil {
			renamed := *was
			renamed.ID = f.ID
			before.Fragments = append(before.Fragments, &renamed)
		}
	}
	if len(redefinitions(before, after)) == 0 {
		return nil
	}
	q := ask(withPlan(cat, plan), before, after)
	q.saved = true
	return []Question{q}
}
