package api

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/wordcount"
)

// startCounting starts A, B and C, and a word count that keeps them busy.
func startCounting(t *testing.T) (*cluster, *wordcount.Load) {
	c := start(t, meta.Config{CheckpointInterval: 50 * time.Millisecond})
	c.engines("A", "B", "C")
	load := wordcount.StartLoad(t, c.filesRoot)
	c.Create(load.Spec())
	load.AwaitProgress()
	return c, load
}

func TestVnodesThatComeBackMeetNoStaleState(t *testing.T) {
	c, load := startCounting(t)
	for _, parallelism := range []int{1, 6, 1, 6} {
		c.Must(c.scaling("wordcount", fmt.Sprint(parallelism))())
		require.Len(t, c.Fragment("wordcount/count").GetActors(), parallelism)
		c.AwaitCheckpoint("wordcount")
		load.AwaitProgress()
	}
	load.RequireExact(c.Admin)
	c.requireNoRestart("wordcount")
}

// tap returns a job that writes what wordcount/count emits, to a folder of its own name.
func tap(name, arrow string) *metadv1.JobSpec {
	spec := graph(name, "", "wordcount/count "+arrow+" write")
	spec.Fragments[0].Operator, spec.Fragments[0].Config = "sink", fmt.Appendf(nil, `{"path": %q}`, name)
	if arrow == "*>" {
		spec.Parallelism = "2"
	}
	return spec
}

func (c *cluster) output(dir string) wordcount.Output {
	output, err := wordcount.Read(filepath.Join(c.filesRoot, dir))
	require.NoError(c.t, err)
	return output
}

// A tap that is attached at one barrier and dropped at another has, for each word, an unbroken run of
// its counts. That run holds all that was certainly published in between.
func TestJobsAttachToARunningJobByEveryTypeOfEdge(t *testing.T) {
	c, load := startCounting(t)
	random := rand.New(rand.NewPCG(4, 0))
	taps := map[string]string{"hash": "->", "no_shuffle": "=>", "broadcast": "*>", "simple": "1>"}
	names := []string{"hash", "no_shuffle", "broadcast", "simple"}
	for _, name := range names {
		c.Create(tap(name, taps[name]))
	}
	from := c.output("output")
	c.refused(codes.FailedPrecondition, "is read by hash, no_shuffle, broadcast, simple", c.dropping("wordcount", false))
	for _, fragment := range []string{"wordcount/count", "hash/write", "simple/write", "wordcount/read", "wordcount/count"} {
		c.Reschedule(c.RandomPlan(random, fragment))
		load.AwaitProgress()
	}
	await.That(t, "the taps have had something to take", func() bool { return len(c.output("hash")) > 0 })
	to := c.output("output")
	for _, name := range names {
		c.requireNoRestart(name)
		c.Must(c.dropping(name, false)())
	}
	load.AwaitProgress()
	all := load.RequireExact(c.Admin)
	c.requireNoRestart("wordcount")

	for _, name := range names {
		copies, output := 1, c.output(name)
		if name == "broadcast" {
			copies = 2 // one for each of its actors
		}
		for word, total := range all {
			run := slices.Compact(slices.Clone(output[word]))
			require.Equal(t, slices.Sorted(slices.Values(slices.Repeat(run, copies))), output[word], "%s has the wrong copies of %s", name, word)
			if len(run) > 0 {
				require.Len(t, run, run[len(run)-1]-run[0]+1, "%s has a gap in %s", name, word)
				require.LessOrEqual(t, run[len(run)-1], total)
			}
			for _, n := range to[word] {
				require.True(t, slices.Contains(from[word], n) || slices.Contains(run, n), "%s lacks line %d of %s", name, n, word)
			}
		}
	}
	c.refused(codes.FailedPrecondition, "job wordcount is suspended", c.creating(tap("late", "->")))
}

func TestAnUpdateKeepsState(t *testing.T) {
	c, load := startCounting(t)
	owners := c.Owners("wordcount/count")
	update := func(edit func(*metadv1.JobSpec), allowStateLoss bool) change {
		spec := load.Spec()
		edit(spec)
		return c.updating(&metadv1.UpdateJobRequest{Spec: spec, AllowStateLoss: allowStateLoss})
	}
	addFragment := func(spec *metadv1.JobSpec) {
		spec.Fragments = append(spec.Fragments, &metadv1.FragmentSpec{Name: "letters", Operator: "count"})
		spec.Edges = append(spec.Edges, &metadv1.EdgeSpec{From: "words", To: "letters"})
	}

	c.refused(codes.FailedPrecondition, "cannot change to 128", update(func(spec *metadv1.JobSpec) { spec.Vnodes = new(uint32(128)) }, true))
	c.refused(codes.FailedPrecondition, "unknown operator", update(func(spec *metadv1.JobSpec) { spec.Fragments[1].Operator = "wrods" }, false))
	c.requireNoRestart("wordcount")

	c.Must(update(addFragment, false)())
	require.Equal(t, owners, c.Owners("wordcount/count"))
	c.AwaitCheckpoint("wordcount")
	load.AwaitProgress()

	shrink := func(spec *metadv1.JobSpec) { spec.Parallelism = "2" }
	c.refused(codes.FailedPrecondition, "wordcount/letters would lose its state", update(shrink, false))
	c.Must(update(shrink, true)())
	require.EqualValues(t, 4*2, c.Job("wordcount").GetActorCount())
	load.AwaitProgress()
	load.RequireExact(c.Admin)
}

func TestASuspendedDataflowGoesOnFromWhereItStopped(t *testing.T) {
	c, load := startCounting(t)
	c.Create(graph("reader", "", "wordcount/count -> f"))

	outcome := c.suspend("reader", false)
	require.Len(t, outcome.GetJobs(), 2)
	require.Empty(t, outcome.GetWarnings())
	stopped, output := c.Job("wordcount"), c.output("output")
	require.Equal(t, suspended, stopped.GetState())

	c.Reschedule("wordcount/count:[A:-2,C:+1]; wordcount/read:[B:-2]")
	c.server.Restart()
	require.Equal(t, stopped.GetCommittedEpoch(), c.Job("wordcount").GetCommittedEpoch())
	require.Equal(t, output, c.output("output"))

	c.resume("wordcount")
	require.Equal(t, running, c.Job("reader").GetState())
	c.AwaitCheckpoint("wordcount")
	load.AwaitProgress()
	c.requireNoRestart("wordcount", "reader")

	c.suspend("wordcount", true)
	c.resume("wordcount")
	c.Must(c.Jobs.RestartJob(c.Ctx(), &metadv1.RestartJobRequest{Job: "reader"}))
	load.AwaitProgress()
	load.RequireExact(c.Admin)
}
