package reviews

import (
	"maps"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// A Question is whether one job may change as a plan says. It is immutable.
type Question struct {
	before, after *catalog.Job
	hosts         []workerslot.WorkerID // of after
	// saved says that before is from a savepoint, and so cannot change.
	saved bool
	// message has no id yet.
	message *metadv1.Review
}

// Questions returns what to ask about a plan that was made on a catalog: an update that restarts a job, and
// any change to a suspended job's layouts. It only reads, so it may run beside the planner.
func Questions(cat *catalog.Catalog, plan scale.Plan) (questions []Question) {
	var next *catalog.Catalog
	for _, after := range plan.Jobs {
		before := cat.Job(after.ID)
		if before == nil || !worthAsking(before, after) {
			continue
		}
		if next == nil {
			next = withPlan(cat, plan)
		}
		questions = append(questions, ask(next, before, after))
	}
	return questions
}

func withPlan(cat *catalog.Catalog, plan scale.Plan) *catalog.Catalog {
	next := cat.Clone()
	for _, j := range plan.Jobs {
		next.PutJob(j)
	}
	return next
}

// ask takes the catalog as the plan leaves it.
func ask(next *catalog.Catalog, before, after *catalog.Job) Question {
	graph := wire.GraphOf(next, after)
	return Question{before: before, after: after, hosts: after.Hosts(), message: &metadv1.Review{
		JobId: uint32(after.ID), JobName: after.Name,
		Fragments: wire.Definitions(after), Layouts: graph.LayoutsSince(wire.Graph{}), Edges: graph.Edges(next),
		Redefinitions: redefinitions(before, after),
	}}
}

func worthAsking(before, after *catalog.Job) bool {
	return !scale.SameGraph(before, after) || before.State == catalog.Suspended && !sameCounts(before, after)
}

// sameCounts reports whether two versions of a job have as many actors on each worker, fragment by fragment.
func sameCounts(a, b *catalog.Job) bool {
	return slices.EqualFunc(a.Fragments, b.Fragments, func(f, g *catalog.Fragment) bool {
		return f.Layout == g.Layout || maps.Equal(f.Layout.Counts(), g.Layout.Counts())
	})
}

func redefinitions(before, after *catalog.Job) (redefined []*metadv1.Redefinition) {
	definitions := wire.Definitions(before)
	for i, was := range before.Fragments {
		is := after.Fragment(was.ID)
		if is == nil || is.Operator == was.Operator && is.Config == was.Config && (is.Source == nil) == (was.Source == nil) {
			continue
		}
		r := &metadv1.Redefinition{Before: definitions[i]}
		if source := was.Source; source != nil {
			r.Cursor, r.ListingEnded = []byte(source.Cursor), source.Ended
			if len(source.Splits) > 0 {
				r.SampleSplit = &metadv1.Split{Id: string(source.Splits[0].ID), Data: []byte(source.Splits[0].Data)}
			}
		}
		redefined = append(redefined, r)
	}
	return redefined
}

// sameAs reports whether a verdict on one question holds for another, which comes from planning the same
// request again. Checkpoints and further batches of splits make no difference, so they cannot starve it.
func (q Question) sameAs(other Question) bool {
	return q.before.ID == other.before.ID && scale.SameGraph(q.before, other.before) && sameCounts(q.after, other.after) &&
		q.sameListings(other.before)
}

// sameListings reports whether each redefined source has begun, and ended, its listing as it had when the question was put.
func (q Question) sameListings(now *catalog.Job) bool {
	return q.saved || !slices.ContainsFunc(q.message.GetRedefinitions(), func(r *metadv1.Redefinition) bool {
		id := catalog.FragmentID(r.GetBefore().GetId())
		return progressOf(q.before.Fragment(id)) != progressOf(now.Fragment(id))
	})
}

// progress is all of a source's listing that a verdict may depend on.
type progress struct{ begun, ended bool }

func progressOf(f *catalog.Fragment) progress {
	if f == nil || f.Source == nil {
		return progress{}
	}
	return progress{begun: f.Source.Cursor != "" || len(f.Source.Splits) > 0, ended: f.Source.Ended}
}

// newOperator returns the first fragment that the question gives another operator, or nil.
func (q Question) newOperator() *catalog.Fragment {
	for _, was := range q.before.Fragments {
		if is := q.after.Fragment(was.ID); is != nil && is.Operator != was.Operator {
			return was
		}
	}
	return nil
}

// configs returns the texts to keep out of what a worker says about the question.
func (q Question) configs() (configs []string) {
	for _, f := range slices.Concat(q.before.Fragments, q.after.Fragments) {
		configs = append(configs, f.Config)
	}
	return slices.Compact(slices.Sorted(slices.Values(configs)))
}
