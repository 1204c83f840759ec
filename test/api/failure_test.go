package api

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/workerslot"
)

// A snag makes the next barrier hang, for as long as its run lasts.
type snag struct {
	armed  atomic.Bool
	caught chan struct{}
}

func newSnag() *snag { return &snag{caught: make(chan struct{}, 1)} }

func (s *snag) engine() idle {
	return idle{
		barrier: func(ctx context.Context, _ *compute.Host) error {
			if s.armed.Swap(false) {
				s.caught <- struct{}{}
				<-ctx.Done()
			}
			return ctx.Err()
		},
	}
}

func (s *snag) catchABarrier(t *testing.T) {
	s.armed.Store(true)
	await.Value(t, "a barrier", s.caught)
}

func TestAStuckBarrierHasWaysOut(t *testing.T) {
	c, s := start(t, meta.Config{}), newSnag()
	c.idlers("A")
	c.worker(compute.Config{Name: "B"}, s.engine())
	c.Create(graph("j", "", "f"))

	s.catchABarrier(t)
	c.Must(c.Jobs.RestartJob(c.Ctx(), &metadv1.RestartJobRequest{Job: "j"}))
	require.EqualValues(t, 1, c.AwaitCheckpoint("j").GetRestarts())

	s.catchABarrier(t)
	c.suspend("j", true)
	require.Equal(t, suspended, c.Job("j").GetState())
	c.resume("j")

	s.catchABarrier(t)
	waiting := meanwhile(c.rescheduling("j/f:[A:+1]"))
	c.Must(c.dropping("j", true)())
	if err := await.Value(t, "the reschedule's answer", waiting); err != nil { // it may get in just before the drop
		require.ErrorContains(t, err, `no job "j"`)
	}
	require.Equal(t, []int{0, 0}, c.loads())
}

func TestTheCheckpointTimeoutFreesAStuckBarrier(t *testing.T) {
	c, s := start(t, meta.Config{}), newSnag()
	c.worker(compute.Config{Name: "A"}, s.engine())
	c.Create(graph("j", "", "f"))
	c.reopen(meta.Config{CheckpointTimeout: 500 * time.Millisecond})
	s.catchABarrier(t)
	require.NotZero(t, c.AwaitCheckpoint("j").GetRestarts())
}

func TestAJobNamesTheActorThatHoldsUpItsBarrier(t *testing.T) {
	c := start(t, meta.Config{})
	var culprit atomic.Uint32
	c.worker(compute.Config{Name: "A"}, idle{
		busy: func() []workerslot.ActorID { return []workerslot.ActorID{workerslot.ActorID(culprit.Load())} },
		barrier: func(ctx context.Context, _ *compute.Host) error {
			if culprit.Load() != 0 {
				<-ctx.Done()
			}
			return ctx.Err()
		},
	})
	c.Create(graph("j", "2", "f"))
	c.reopen(meta.Config{WorkerTimeout: time.Second}) // blame travels with heartbeats
	culprit.Store(c.Fragment("j/f").GetActors()[1].GetId())
	c.AwaitJob("j", "names the actor", func(job *metadv1.Job) bool {
		return len(job.GetHoldups()) == 1 && slices.Equal(job.GetHoldups()[0].GetActorIds(), []uint32{culprit.Load()})
	})
}

func TestAFailingJobHarmsOnlyItsOwnDataflow(t *testing.T) {
	c := start(t, meta.Config{})
	var broken atomic.Bool
	failIfBroken := func(_ context.Context, host *compute.Host) error {
		if broken.Load() && strings.HasPrefix(host.Name, "x") {
			return errors.New("the disk is on fire")
		}
		return nil
	}
	c.worker(compute.Config{Name: "A"}, idle{barrier: failIfBroken, prepare: func(ctx context.Context, host *compute.Host, _ *compute.Change) error {
		return failIfBroken(ctx, host)
	}})
	c.Create(graph("upstream", "", "f"))
	c.Create(graph("x", "", "upstream/f -> f"))
	c.Create(graph("y", "", "f"))

	broken.Store(true)
	c.refused(codes.FailedPrecondition, "the disk is on fire", c.creating(graph("x2", "", "f")))
	c.AwaitJob("x", "has failed again and again", func(job *metadv1.Job) bool {
		return job.GetRestarts() > 2 && job.GetState() == recovering && strings.Contains(job.GetLastError(), "the disk is on fire")
	})
	c.AwaitCheckpoint("y")

	c.Must(c.dropping("x", false)())
	c.AwaitCheckpoint("upstream")
	c.requireNoRestart("y")
	require.EqualValues(t, 2, c.Status().GetJobs())
}

func TestAJobWaitsForCappedWorkersToReturn(t *testing.T) {
	c := start(t, meta.Config{})
	capped := func(name string) func() { return c.worker(compute.Config{Name: name, MaxActors: 2}, idle{}) }
	kills := []func(){capped("A"), capped("B"), capped("C")}
	c.Create(graph("j", "6", "f"))
	for _, kill := range kills {
		kill()
	}
	c.reopen(meta.Config{WorkerTimeout: 50 * time.Millisecond})
	await.That(t, "all are lost", func() bool { return c.Status().GetLostWorkers() == 3 })
	c.reopen(meta.Config{})

	for _, name := range []string{"A", "B"} {
		capped(name)
		c.AwaitJob("j", "says what it waits for", func(job *metadv1.Job) bool {
			return job.GetState() == recovering && strings.Contains(job.GetLastError(), "max_actors")
		})
		require.Equal(t, 2, slices.Max(c.loads()))
	}
	capped("C")
	c.AwaitCheckpoint("j")
	require.Equal(t, []int{2, 2, 2}, c.loads())
}
