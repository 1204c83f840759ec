package sim

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/meta/coordinator"
)

// The daemon's defaults.
const (
	interval          = time.Second
	workerTimeout     = 5 * time.Second
	checkpointTimeout = 5 * time.Minute
)

// A scene is a world in fair weather, in which a test makes things happen. The audit runs throughout.
type scene struct {
	*world
	t *testing.T
}

// newScene starts a leader, and workers of parallelism 2 with these names.
func newScene(t *testing.T, workers ...string) scene {
	s := scene{t: t, world: newWorld(1, coordinator.Config{
		CheckpointInterval: interval, CheckpointTimeout: checkpointTimeout, WorkerTimeout: workerTimeout, AutoScale: true,
		MaxInlinePlan: coordinator.SmallPlan,
	})}
	if *traceFlag {
		s.trace = os.Stdout
	}
	t.Cleanup(func() { require.Empty(t, s.audit.violations) })
	s.run(ms)
	for _, name := range workers {
		s.join(protocol.Config{Name: name, Parallelism: 2})
	}
	s.run(interval) // past the sweep that the joins ask for
	return s
}

func (s scene) join(spec protocol.Config) *process {
	p := s.start(spec)
	s.until("the worker is welcomed", workerTimeout, func() bool { return p.welcome != nil })
	return p
}

func (s scene) until(what string, limit time.Duration, condition func() bool) {
	s.t.Helper()
	held := s.runUntil(limit, condition)
	require.Empty(s.t, s.audit.violations)
	require.True(s.t, held, "waited %v until %s", limit, what)
}

func (s scene) await(c *call) *call {
	s.t.Helper()
	s.until("the call is answered", time.Minute, func() bool { return c.done })
	return c
}

// must makes a request that succeeds.
func (s scene) must(request coordinator.Request) *metadv1.Outcome {
	s.t.Helper()
	c := s.await(s.ask(request))
	require.NoError(s.t, c.err)
	return c.outcome
}

func (s scene) create(spec *metadv1.JobSpec) *catalog.Job {
	s.t.Helper()
	s.must(&metadv1.CreateJobRequest{Spec: spec})
	return s.job(spec.GetName())
}

func (s scene) settle() {
	s.t.Helper()
	s.converge(time.Minute)
	require.Empty(s.t, s.audit.violations)
}

func (s scene) job(name string) *catalog.Job { return s.store.catalog.JobNamed(name) }

// actors counts the actors of a job's first fragment, by the name of their worker.
func (s scene) actors(job string) map[string]int {
	counts := map[string]int{}
	for _, a := range s.job(job).Fragments[0].Layout.Actors() {
		counts[s.store.catalog.Worker(a.Worker).Name]++
	}
	return counts
}

// watch calls see with each item that a leader sends from now on.
func (s scene) watch(see func(to *process, item *metadv1.Item)) {
	s.onSend = func(to *process, message *metadv1.AttachResponse) {
		for _, item := range message.GetStep().GetItems() {
			see(to, item)
		}
	}
}

// hold stalls a worker, and returns the epoch of the next barrier that it gets.
func (s scene) hold(name string) catalog.Epoch {
	s.t.Helper()
	p := s.process(name)
	p.stalled = true
	s.until("a barrier is held", 2*interval, func() bool { return p.runs[0].passage != nil })
	return catalog.Epoch(p.runs[0].passage.Epoch)
}

// chain returns a job whose fragments f0, f1... are joined by hash edges.
func chain(name, parallelism string, fragments int) *metadv1.JobSpec {
	spec := &metadv1.JobSpec{Name: name, Parallelism: parallelism}
	for i := range fragments {
		spec.Fragments = append(spec.Fragments, &metadv1.FragmentSpec{Name: fmt.Sprint("f", i)})
		if i > 0 {
			spec.Edges = append(spec.Edges, &metadv1.EdgeSpec{From: fmt.Sprint("f", i-1), To: fmt.Sprint("f", i)})
		}
	}
	return spec
}

func plan(text string) *metadv1.RescheduleRequest { return &metadv1.RescheduleRequest{PlanText: text} }

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}
