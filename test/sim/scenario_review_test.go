package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
)

// reviewedScene has a job j on workers that review.
func reviewedScene(t *testing.T, workers ...string) scene {
	s := newScene(t)
	for _, name := range workers {
		s.join(protocol.Config{Name: name, Parallelism: 2, Capabilities: metadv1.Capabilities()})
	}
	s.run(interval)
	s.create(chain("j", "", 2))
	return s
}

func forgetting(allow, dryRun bool) *metadv1.UpdateJobRequest {
	spec := chain("j", "", 2)
	spec.Fragments[1].Operator = forgetful
	return &metadv1.UpdateJobRequest{Spec: spec, AllowStateLoss: allow, DryRun: dryRun}
}

func TestAnUpdateLosesStateOnlyIfItAllowsThat(t *testing.T) {
	for state, enter := range map[string]func(scene){
		"running":   func(scene) {},
		"suspended": func(s scene) { s.must(&metadv1.SuspendJobRequest{Job: "j"}) },
		"down": func(s scene) {
			s.process("a").exit()
			s.process("b").exit()
			s.run(2 * workerTimeout)
			s.join(protocol.Config{Name: "c", Parallelism: 2, MaxActors: 1, Capabilities: metadv1.Capabilities()})
		},
	} {
		t.Run(state, func(t *testing.T) {
			s := reviewedScene(t, "a", "b")
			enter(s)
			run := s.job("j").Run
			for _, dryRun := range []bool{true, false} {
				require.EqualError(t, s.await(s.ask(forgetting(false, dryRun))).err, "the update would lose the state of j/f1 (its operator forgets)")
			}
			require.Contains(t, s.must(forgetting(true, true)).GetNotes(), "this plan loses the state of j/f1 (its operator forgets)")
			require.Equal(t, run, s.job("j").Run)

			s.join(protocol.Config{Name: "d", Parallelism: 2, Capabilities: metadv1.Capabilities()})
			s.run(workerTimeout)
			asked := 0
			s.watch(func(_ *process, item *metadv1.Item) {
				if item.GetReview() != nil {
					asked++
				}
			})
			require.Contains(t, s.must(forgetting(true, false)).GetNotes(), "this plan loses the state of j/f1 (its operator forgets)")
			require.Equal(t, forgetful, s.job("j").Fragments[1].Operator)
			require.Equal(t, 1, asked)
		})
	}
}

func TestAWorkerThatHangsInAReviewIsPassedOver(t *testing.T) {
	s := reviewedScene(t, "a", "b")
	s.weather.stuckWorker = "a"
	began := s.now
	require.ErrorContains(t, s.await(s.ask(forgetting(false, false))).err, "would lose the state")
	require.Less(t, s.now-began, 2*time.Second)
}

func TestAReviewThatNobodyAnswersHoldsUpNoCheckpoint(t *testing.T) {
	s := reviewedScene(t, "a")
	s.weather.stuckWorker = "a"
	c := s.ask(forgetting(false, false))
	for range 4 {
		before := s.job("j").Committed
		s.run(2 * interval)
		require.Greater(t, s.job("j").Committed, before)
	}
	require.False(t, c.done)
	require.ErrorContains(t, s.await(c).err, "j/f1 gets another operator, and may lose its state: its workers (a) gave no answer within 10s")
}

func TestWithNoWorkerAliveOnlyANewOperatorIsRefused(t *testing.T) {
	s := reviewedScene(t, "a")
	s.must(&metadv1.SuspendJobRequest{Job: "j"})
	s.process("a").exit()
	s.run(2 * workerTimeout)
	require.ErrorContains(t, s.await(s.ask(forgetting(false, false))).err, "no worker that could run it is alive")

	spec := chain("j", "", 2)
	spec.Fragments[1].Config = []byte("other")
	require.Equal(t, []string{"the change to job j is unchecked: no worker that could run it is alive"},
		s.must(&metadv1.UpdateJobRequest{Spec: spec}).GetWarnings())
	require.Len(t, s.must(forgetting(true, false)).GetWarnings(), 1)
}

func TestWorkersThatDoNotReviewTakeAnUpdateWithAWarning(t *testing.T) {
	s := newScene(t, "a", "b")
	s.create(chain("j", "", 2))
	require.Equal(t, []string{"j/f1 gets another operator, and may lose its state: its workers (a, b) do not review changes"},
		s.must(forgetting(false, false)).GetWarnings())
}

func TestWorkersReviewTheLayoutsOfASuspendedJob(t *testing.T) {
	s := reviewedScene(t, "a", "b")
	s.must(&metadv1.SuspendJobRequest{Job: "j"})
	s.weather.brokenJob = "j"
	require.ErrorContains(t, s.await(s.ask(plan("j/f0:[a:+1]"))).err, "worker a cannot run job j")
	require.ErrorContains(t, s.await(s.ask(&metadv1.ScaleJobRequest{Job: "j", Parallelism: "1", DryRun: true})).err, "cannot run job j")
	s.weather.brokenJob = ""
	s.must(plan("j/f0:[a:+1]"))
	require.Equal(t, map[string]int{"a": 3, "b": 2}, s.actors("j"))
}
