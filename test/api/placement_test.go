package api

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/admin"
	"github.com/metad/metad/test/internal/await"
)

// loads returns each worker's number of actors, in id order.
func (c *cluster) loads() (loads []int) {
	for _, w := range c.Workers() {
		loads = append(loads, int(w.GetActors()))
	}
	return loads
}

func (c *cluster) awaitCounts(fragment string, want admin.Counts) {
	c.t.Helper()
	await.That(c.t, fmt.Sprint(fragment, " has the actors ", want), func() bool { return maps.Equal(want, c.Counts(fragment)) })
}

func TestCreationNeedsSlotsAndScalingOnlyVnodes(t *testing.T) {
	c := start(t, meta.Config{})
	c.worker(compute.Config{Name: "A", Parallelism: 12}, idle{})
	c.refused(codes.ResourceExhausted, "not enough parallelism to schedule, required: 20, available: 12", c.creating(graph("j", "20", "f")))
	c.Create(graph("j", "12", "f"))
	c.refused(codes.AlreadyExists, "already a job j", c.creating(graph("j", "1", "f")))
	c.Must(c.scaling("j", "100")())
	require.Len(t, c.Fragment("j/f").GetActors(), 100)
	c.refused(codes.InvalidArgument, "only 256 vnodes", c.scaling("j", "257"))

	c.worker(compute.Config{Name: "B", Parallelism: 288}, idle{})
	c.Create(graph("fixed", "4", "f"))
	c.Create(graph("adaptive", "adaptive", "f"))
	require.Len(t, c.Fragment("fixed/f").GetActors(), 4)
	require.Len(t, c.Fragment("adaptive/f").GetActors(), 256)
}

func TestSmallJobsSpreadOverTheCluster(t *testing.T) {
	c := start(t, meta.Config{})
	c.idlers("A", "B", "C")
	for i := range 30 {
		c.Create(graph(fmt.Sprint("one-", i), "1", "f"))
	}
	require.Equal(t, []int{10, 10, 10}, c.loads())
	for i := range 30 {
		c.Create(single(fmt.Sprint("single-", i)))
	}
	require.Equal(t, []int{20, 20, 20}, c.loads())
	c.Create(graph("four", "4", "f"))
	require.Equal(t, []int{1, 1, 2}, slices.Sorted(maps.Values(c.Counts("four/f"))))
}

func TestOnlyAdaptiveJobsFollowTheCluster(t *testing.T) {
	c := start(t, meta.Config{})
	c.idlers("A", "B")
	c.Create(graph("j", "adaptive", "f"))
	c.Create(graph("witness", "adaptive", "f")) // once it has grown, j has been looked at too
	requireUnmovedByJoinOf := func(name string) {
		t.Helper()
		before := c.Owners("j/f")
		c.idlers(name)
		await.That(t, "the witness has grown", func() bool { return c.Counts("witness/f")[name] == 2 })
		c.AwaitCheckpoint("j")
		require.Equal(t, before, c.Owners("j/f"))
	}
	require.Equal(t, admin.Counts{"A": 2, "B": 2}, c.Counts("j/f"))

	c.idlers("C")
	c.awaitCounts("j/f", admin.Counts{"A": 2, "B": 2, "C": 2})
	c.Must(c.scaling("j", "3")())
	require.Equal(t, admin.Counts{"A": 1, "B": 1, "C": 1}, c.Counts("j/f"))
	requireUnmovedByJoinOf("D")

	require.Contains(t, strings.Join(c.Reschedule("j/f:[D:+1]").GetNotes(), ""), "custom")
	require.Equal(t, "custom", c.Job("j").GetParallelism())
	requireUnmovedByJoinOf("E")
	c.requireNoRestart("j", "witness")
}

func TestWithAutoScaleOffAJobMovesOnlyWhenItMust(t *testing.T) {
	c := start(t, meta.Config{NoAutoScale: true})
	c.idlers("A", "B")
	c.Create(graph("j", "adaptive", "f"))
	c.worker(compute.Config{Name: "C", Labels: map[string]string{"kind": "spare"}}, idle{})
	c.worker(compute.Config{Name: "D", Labels: map[string]string{"kind": "spare"}}, idle{})
	witness := graph("witness", "2", "f")
	witness.Placement = map[string]string{"kind": "spare"}
	c.Create(witness)

	// The look at every job that empties C would also have let j grow onto D.
	c.Must(c.Cluster.DrainWorkers(c.Ctx(), &metadv1.DrainWorkersRequest{Workers: []string{"C"}}))
	c.awaitCounts("witness/f", admin.Counts{"D": 2})
	c.AwaitCheckpoint("j")
	require.Equal(t, admin.Counts{"A": 2, "B": 2}, c.Counts("j/f"))

	c.Must(c.scaling("j", "adaptive")())
	require.Equal(t, admin.Counts{"A": 2, "B": 2, "D": 2}, c.Counts("j/f"))
}

func TestAWorkerReturnsWithHalfItsParallelism(t *testing.T) {
	c := start(t, meta.Config{})
	c.idlers("A")
	kill := c.worker(compute.Config{Name: "B", Parallelism: 4}, idle{})
	c.Create(graph("j", "adaptive", "f"))
	kill()
	c.idlers("B")
	c.awaitCounts("j/f", admin.Counts{"A": 2, "B": 2})
	require.Len(t, c.Owners("j/f"), 256)
}

func TestADrainGoesAsFarAsMaxActorsAllows(t *testing.T) {
	c := start(t, meta.Config{})
	var names []string
	for i := range 10 {
		names = append(names, fmt.Sprint("w", i))
		c.worker(compute.Config{Name: names[i], Parallelism: 1, MaxActors: 2}, idle{})
	}
	c.Create(graph("j", "10", "f"))
	c.refused(codes.FailedPrecondition, "w0 still hosts 1 actors", c.removing("w0"))

	c.Must(c.Cluster.DrainWorkers(c.Ctx(), &metadv1.DrainWorkersRequest{Workers: names[:8]}))
	var empty []string
	await.That(t, "five workers are empty, and three say why they are not", func() bool {
		waiting := 0
		empty = nil
		for _, w := range c.Workers()[:8] {
			require.Equal(t, metadv1.WorkerState_WORKER_STATE_DRAINING, w.GetState())
			if w.GetActors() == 0 {
				empty = append(empty, w.GetName())
			} else if strings.Contains(w.GetWaiting(), "max_actors") {
				waiting++
			}
		}
		return len(empty) == 5 && waiting == 3
	})
	require.Equal(t, 2, slices.Max(c.loads()))
	c.Must(c.removing(empty[0])())
	require.Nil(t, c.Worker(empty[0]))

	c.worker(compute.Config{Name: "large"}, idle{})
	c.awaitCounts("j/f", admin.Counts{"w8": 2, "w9": 2, "large": 6})
	c.requireNoRestart("j")
}

func TestARebalanceEvensOutAGrownClusterOnce(t *testing.T) {
	c := start(t, meta.Config{})
	c.worker(compute.Config{Name: "A", Parallelism: 3}, idle{})
	for i := range 3 {
		c.Create(single(fmt.Sprint("single-", i)))
	}
	c.Create(graph("fixed", "3", "f"))
	c.Create(graph("custom", "2", "f"))
	c.Reschedule("custom/f:[A:+1]")
	c.worker(compute.Config{Name: "B", Parallelism: 3}, idle{})
	c.worker(compute.Config{Name: "C", Parallelism: 3}, idle{})
	rebalance := func(custom bool) *metadv1.Outcome {
		return c.Must(c.Scale.Rebalance(c.Ctx(), &metadv1.RebalanceRequest{IncludeCustom: custom}))
	}

	rebalance(false)
	require.Equal(t, admin.Counts{"A": 1, "B": 1, "C": 1}, c.Counts("fixed/f"))
	require.Equal(t, admin.Counts{"A": 3}, c.Counts("custom/f"))
	revision := rebalance(true).GetRevision()
	require.Equal(t, []int{3, 3, 3}, c.loads())

	c.server.Restart()
	requireSame(t, &metadv1.Outcome{Revision: revision}, rebalance(true))
	c.requireNoRestart("fixed", "custom")
}

func TestActorsThatAreBeingPreparedHoldTheirPlace(t *testing.T) {
	c := start(t, meta.Config{})
	c.idlers("A")
	c.Create(graph("first", "1", "f"))
	c.Create(graph("second", "1", "f"))
	preparing, proceed := make(chan struct{}), make(chan struct{})
	c.worker(compute.Config{Name: "B", MaxActors: 1}, idle{prepare: func(ctx context.Context, _ *compute.Host, _ *compute.Change) error {
		close(preparing)
		select {
		case <-proceed:
		case <-ctx.Done():
		}
		return nil
	}})

	first := meanwhile(c.rescheduling("first/f:[B:+1]"))
	await.Value(t, "B to prepare", preparing)
	c.refused(codes.ResourceExhausted, "max_actors 1", c.rescheduling("second/f:[B:+1]"))
	c.refused(codes.FailedPrecondition, "B still hosts 1 actors", c.removing("B"))
	c.AwaitCheckpoint("second")
	close(proceed)
	require.NoError(t, await.Value(t, "the first answer", first))
	require.Equal(t, []int{2, 1}, c.loads())
}
