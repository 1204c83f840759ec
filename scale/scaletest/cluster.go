// Package scaletest is a catalog to try planners on, for the tests of packages scale and recovery.
// It holds every plan that it applies against the guarantees that all planners share.
package scaletest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// A Cluster fails its test on a bad plan or an unknown name.
type Cluster struct {
	scale.Cluster
	t testing.TB
}

// New returns a cluster with these workers, each of parallelism 2.
func New(t testing.TB, workers ...string) *Cluster {
	c := &Cluster{t: t, Cluster: scale.Cluster{Catalog: catalog.New(), Next: catalog.IDs{Job: 1, Fragment: 1, Actor: 1}}}
	for _, name := range workers {
		c.Set(name)
	}
	return c
}

// An Edit changes a worker.
type Edit func(*catalog.Worker)

// Lose marks a worker lost.
func Lose(w *catalog.Worker) { w.Lost = true }

// Cordon cordons a worker.
func Cordon(w *catalog.Worker) { w.Cordoned = true }

// Drain drains a worker.
func Drain(w *catalog.Worker) { w.Cordoned, w.Drained = true, true }

// Leave starts the drain that a process asks for.
func Leave(w *catalog.Worker) { w.Leaving = true }

// Restore undoes Lose, Cordon, Drain and Leave.
func Restore(w *catalog.Worker) {
	w.Lost, w.Cordoned, w.Drained, w.Leaving = false, false, false, false
}

// Weight sets a worker's parallelism.
func Weight(n int) Edit { return func(w *catalog.Worker) { w.Parallelism = n } }

// Cap sets a worker's max_actors.
func Cap(n int) Edit { return func(w *catalog.Worker) { w.MaxActors = n } }

// Zone sets a worker's zone.
func Zone(zone string) Edit {
	return func(w *catalog.Worker) { w.Labels = catalog.Labels{"zone": zone} }
}

// Set edits the workers in a list such as "A B", and adds those that are new, with parallelism 2.
func (c *Cluster) Set(names string, edits ...Edit) {
	for name := range strings.FieldsSeq(names) {
		w := catalog.Worker{ID: c.Catalog.Header().NextWorker, Name: name, Parallelism: 2}
		if old := c.Catalog.WorkerNamed(name); old != nil {
			w = *old
		}
		for _, edit := range edits {
			edit(&w)
		}
		c.Catalog.PutWorker(&w)
	}
}

// Spec returns a job that is drawn as chains, such as "x = y > z" and "other/x = y". "=" is a
// no_shuffle edge, ">" a hash edge and "!" a simple one. A fragment whose name starts with "one" is
// single, and one whose name starts with "src" is a source.
func Spec(name string, policy catalog.Policy, chains ...string) catalog.Spec {
	spec := catalog.Spec{Name: name, Settings: catalog.Settings{
		Policy: policy, VNodes: vnode.DefaultCount, SplitBatch: catalog.DefaultSplitBatch,
	}}
	types := map[string]catalog.EdgeType{"=": catalog.NoShuffle, ">": catalog.Hash, "!": catalog.Simple}
	for _, chain := range chains {
		words := strings.Fields(chain)
		for i := 0; i < len(words); i += 2 {
			f := catalog.FragmentSpec{Name: words[i], Source: strings.HasPrefix(words[i], "src")}
			if strings.HasPrefix(f.Name, "one") {
				f.Distribution = catalog.Single
			}
			if !strings.Contains(f.Name, "/") && !slices.Contains(spec.Fragments, f) {
				spec.Fragments = append(spec.Fragments, f)
			}
			if i > 0 {
				spec.Edges = append(spec.Edges, catalog.EdgeSpec{From: words[i-2], To: f.Name, Type: types[words[i-1]]})
			}
		}
	}
	return spec
}

// Create creates the job that [Spec] returns.
func (c *Cluster) Create(name string, policy catalog.Policy, chains ...string) scale.Plan {
	c.t.Helper()
	return c.Apply(scale.Create(c.Cluster, Spec(name, policy, chains...)))
}

// Reschedule plans, and does not apply, a plan in its text form.
func (c *Cluster) Reschedule(text string, resolveNoShuffle bool) (scale.Plan, error) {
	c.t.Helper()
	plan, err := scale.ParsePlan(text)
	require.NoError(c.t, err)
	deltas, err := plan.Resolve(c.Catalog)
	if err != nil {
		return scale.Plan{}, err
	}
	return scale.Reschedule(c.Cluster, deltas, resolveNoShuffle)
}

// Feed gives a source these splits.
func (c *Cluster) Feed(fragment string, splits ...catalog.Split) {
	c.t.Helper()
	f := *c.Fragment(fragment)
	f.Source = scale.Assign(c.Cluster, f.ID, splits)
	c.checkSplits(&f)
	c.Catalog.PutJob(c.Catalog.JobOf(f.ID).With(&f))
}

// Splits returns n splits without sizes.
func Splits(n int) []catalog.Split {
	splits := make([]catalog.Split, n)
	for i := range splits {
		splits[i].ID = catalog.SplitID(fmt.Sprintf("%05d", i))
	}
	return splits
}

// SetState changes a job's state.
func (c *Cluster) SetState(name string, state catalog.State) {
	job := *c.Job(name)
	job.State = state
	c.Catalog.PutJob(&job)
}

// Job returns the job with this name.
func (c *Cluster) Job(name string) *catalog.Job {
	c.t.Helper()
	job, err := c.Catalog.FindJob(name)
	require.NoError(c.t, err)
	return job
}

// Fragment returns the fragment "job/fragment".
func (c *Cluster) Fragment(name string) *catalog.Fragment {
	c.t.Helper()
	f, err := c.Catalog.FindFragment(name)
	require.NoError(c.t, err)
	return f
}

// Counts returns a fragment's actors on each worker, as in "A:2 B:1".
func (c *Cluster) Counts(fragment string) string {
	c.t.Helper()
	return c.format(c.Fragment(fragment).Layout.Counts())
}

// Loads returns all actors on each worker, as in "A:2 B:1".
func (c *Cluster) Loads() string {
	loads := workerslot.Counts{}
	for w := range c.Catalog.Workers() {
		if load := c.Catalog.Load(w.ID).Actors; load > 0 {
			loads[w.ID] = load
		}
	}
	return c.format(loads)
}

func (c *Cluster) format(counts workerslot.Counts) string {
	var parts []string
	for _, id := range counts.Workers() {
		parts = append(parts, fmt.Sprintf("%s:%d", c.Catalog.Worker(id).Name, counts[id]))
	}
	return strings.Join(parts, " ")
}

// Refused checks that err is a refusal of this kind, that it has a hint, and that it says this.
func (c *Cluster) Refused(err, kind error, says string) {
	c.t.Helper()
	require.ErrorContains(c.t, err, says)
	require.True(c.t, errors.Is(err, kind), "%q is not of the kind %q", err, kind)
	require.NotEmpty(c.t, errors.GetAllHints(err), "%q has no hint", err)
}
