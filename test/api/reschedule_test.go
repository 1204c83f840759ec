package api

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/admin"
)

func TestEachBadPlanIsRefusedInItsOwnWords(t *testing.T) {
	c := start(t, meta.Config{NoAutoScale: true})
	c.idlers("A", "B")
	c.Create(graph("j", "4", "x -> y 1> one"))
	c.idlers("C", "D")
	c.Must(c.Cluster.CordonWorkers(c.Ctx(), &metadv1.CordonWorkersRequest{Workers: []string{"D"}}))
	x := c.Owners("j/x")
	byID := func(delta int32) change {
		deltas := &metadv1.WorkerDeltas{Deltas: map[uint32]int32{c.Worker("A").GetId(): delta}}
		return c.rescheduling("", &metadv1.RescheduleRequest{Plan: map[uint32]*metadv1.WorkerDeltas{c.Fragment("j/x").GetId(): deltas}})
	}

	c.refused(codes.InvalidArgument, "j/x would be left with no actors", c.rescheduling("j/x:[A:-2,B:-2]"))
	c.refused(codes.InvalidArgument, "has only 2 actors on worker A", c.rescheduling("j/x:[A:-3]"))
	c.refused(codes.InvalidArgument, "has no actor on worker C", c.rescheduling("j/x:[C:-1]"))
	c.refused(codes.InvalidArgument, "cannot have 257 actors", c.rescheduling("j/x:[A:+253]"))
	c.refused(codes.NotFound, `no worker "E"`, c.rescheduling("j/x:[E:+1]"))
	c.refused(codes.NotFound, `no fragment "z"`, c.rescheduling("j/z:[A:+1]"))
	c.refused(codes.InvalidArgument, "+2147483647 on worker A is out of range", byID(math.MaxInt32))
	c.refused(codes.InvalidArgument, "-2147483648 on worker A is out of range", byID(math.MinInt32))
	c.refused(codes.InvalidArgument, "j/one is a single fragment", c.rescheduling("j/one:[C:+1]"))
	c.refused(codes.FailedPrecondition, "worker D is cordoned", c.rescheduling("j/x:[D:+1]"))
	c.refused(codes.InvalidArgument, "twice", c.rescheduling("j/x:[A:+1,1:+1]"))
	c.refused(codes.InvalidArgument, "no deltas for fragment",
		c.rescheduling("", &metadv1.RescheduleRequest{Plan: map[uint32]*metadv1.WorkerDeltas{c.Fragment("j/x").GetId(): {}}}))
	c.refused(codes.InvalidArgument, "needs one plan", c.rescheduling(""))
	c.refused(codes.InvalidArgument, "j/y has only 2 actors", c.rescheduling("j/x:[A:+1]; j/y:[A:-3]"))
	require.Equal(t, x, c.Owners("j/x"))

	revision := c.Status().GetRevision()
	requireSame(t, &metadv1.Outcome{Revision: revision}, c.Reschedule("j/x:[A:0,C:0]"))
	require.Equal(t, revision, c.Status().GetRevision())
	require.Equal(t, "4", c.Job("j").GetParallelism())

	c.Must(byID(+252)())
	require.Equal(t, admin.Counts{"A": 254, "B": 2}, c.Counts("j/x"))
	c.requireNoRestart("j")
}

func TestANoShuffleGroupChangesAsOneAcrossJobs(t *testing.T) {
	c := start(t, meta.Config{})
	c.idlers("A", "B", "C")
	c.Create(graph("up", "3", "x => y", "x => left => join", "y => join", "root2 => join", "x -> near => far"))
	c.Create(graph("down", "", "up/y => z"))
	group, neighbours := []string{"up/y", "up/left", "up/join", "up/root2", "down/z"}, c.Owners("up/far")
	requirePaired := func(counts admin.Counts) {
		t.Helper()
		require.Equal(t, counts, c.Counts("up/x"))
		for _, member := range group {
			for i, actor := range c.Fragment(member).GetActors() {
				partner := c.Fragment("up/x").GetActors()[i]
				actor.Id = partner.GetId()
				requireSame(t, partner, actor)
			}
			require.Equal(t, counts, c.Counts(member))
		}
	}

	require.Len(t, c.Reschedule("up/x:[A:-1,C:+1]").GetFragments(), 1+len(group))
	c.Create(graph("fourth", "", "down/z => w"))
	group = append(group, "fourth/w")
	requirePaired(admin.Counts{"B": 1, "C": 2})

	resolve := &metadv1.RescheduleRequest{ResolveNoShuffle: true}
	c.refused(codes.InvalidArgument, "follows up/x by no_shuffle: name that instead, or pass --resolve-no-shuffle", c.rescheduling("up/y:[A:+1]"))
	c.refused(codes.InvalidArgument, "different plans", c.rescheduling("up/x:[A:+1]; down/z:[B:+1]", resolve))
	c.refused(codes.FailedPrecondition, "job up decides", c.scaling("down", "5"))
	c.Must(c.rescheduling("down/z:[A:+2]", resolve)())
	requirePaired(admin.Counts{"A": 2, "B": 1, "C": 2})
	require.Equal(t, neighbours, c.Owners("up/far"))
	c.requireNoRestart("up", "down", "fourth")
}

func TestADryRunTellsWhatTheRealRunDoes(t *testing.T) {
	c := start(t, meta.Config{NoAutoScale: true})
	c.idlers("A", "B")
	c.Create(graph("j", "4", "x => y -> z"))
	c.idlers("C")
	for _, run := range []func(dry bool) (*metadv1.Outcome, error){
		func(dry bool) (*metadv1.Outcome, error) {
			return c.Scale.Rebalance(c.Ctx(), &metadv1.RebalanceRequest{DryRun: dry})
		},
		func(dry bool) (*metadv1.Outcome, error) {
			return c.rescheduling("j/x:[A:-1,C:+3]; j/z:[B:+1]", &metadv1.RescheduleRequest{DryRun: dry})()
		},
		func(dry bool) (*metadv1.Outcome, error) {
			return c.Scale.ScaleJob(c.Ctx(), &metadv1.ScaleJobRequest{Job: "j", Parallelism: "11", DryRun: dry})
		},
		func(dry bool) (*metadv1.Outcome, error) {
			return c.updating(&metadv1.UpdateJobRequest{Spec: graph("j", "2", "x => y -> z"), DryRun: dry})()
		},
	} {
		revision := c.Status().GetRevision()
		foretold := c.Must(run(true))
		require.True(t, foretold.GetDryRun())
		require.NotEmpty(t, foretold.GetFragments())
		require.Equal(t, revision, foretold.GetRevision())
		require.Equal(t, revision, c.Status().GetRevision())

		foretold.DryRun, foretold.Revision = false, revision+1
		requireSame(t, foretold, c.Must(run(false)))
	}
}

func TestARevisionGuardsOnlyTheJobsThatAPlanTouches(t *testing.T) {
	c := start(t, meta.Config{})
	c.idlers("A", "B")
	c.Create(graph("j", "2", "f"))
	seen := &metadv1.RescheduleRequest{Revision: new(c.Status().GetRevision())}
	c.Create(graph("other", "2", "f"))
	c.AwaitCheckpoint("j")

	current := c.Must(c.rescheduling("j/f:[A:+1]", seen)()).GetRevision()
	stale := c.rescheduling("j/f:[B:+1]", seen)
	c.refused(codes.Aborted, fmt.Sprint("the current revision is ", current), stale)
	_, err := stale()
	require.Equal(t, current, client.Detail(err).GetRevision())
}

func TestARequestIDGetsItsFirstAnswerAcrossLeaders(t *testing.T) {
	c := start(t, meta.Config{})
	c.idlers("A")
	c.Create(graph("j", "2", "f"))
	id := &metadv1.RescheduleRequest{RequestId: "once", Revision: new(c.Status().GetRevision())}
	first := c.Must(c.rescheduling("j/f:[A:+1]", id)())
	requireSame(t, first, c.Must(c.rescheduling("j/f:[A:+1]", id)()))

	c.server.Restart()
	requireSame(t, first, c.Must(c.rescheduling("j/f:[A:+1]", id)()))
	c.refused(codes.AlreadyExists, "used for a different request", c.rescheduling("j/f:[A:+2]", id))
	require.Equal(t, admin.Counts{"A": 3}, c.Counts("j/f"))
}
