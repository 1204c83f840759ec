package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
)

// large returns a job whose plans are too large to be made within a step.
func large(name string) *metadv1.JobSpec {
	spec := chain(name, "2", 2)
	spec.Vnodes = new(uint32(16384))
	return spec
}

// requireCheckpoints lets some intervals pass, and requires that each of the jobs commits in each.
func (s scene) requireCheckpoints(intervals int, jobs ...string) {
	s.t.Helper()
	for range intervals {
		before := s.store.catalog
		s.run(interval + 100*ms)
		for _, name := range jobs {
			require.Greater(s.t, s.job(name).Committed, before.JobNamed(name).Committed, name)
		}
	}
}

func TestCheckpointsGoOnWhileALargePlanIsMade(t *testing.T) {
	s := newScene(t, "A", "B")
	s.create(large("large"))
	s.create(chain("small", "2", 1))
	s.leader.planners.frozen = true
	change := s.ask(plan("large/f0:[A:+1]"))
	s.requireCheckpoints(3, "large", "small")
	s.must(plan("small/f0:[A:+1]"))
	require.False(t, change.done)

	s.leader.planners.thaw()
	require.NoError(t, s.await(change).err)
	require.Equal(t, map[string]int{"A": 2, "B": 1}, s.actors("large"))
	s.settle()
}

func TestAPlanThatWasOvertakenIsMadeAgain(t *testing.T) {
	s := newScene(t, "A", "B")
	s.create(large("large"))
	s.leader.planners.frozen = true
	change := s.ask(plan("large/f0:[B:+1]"))
	s.run(interval)
	s.must(&metadv1.CordonWorkersRequest{Workers: []string{"B"}})

	s.leader.planners.thaw()
	require.ErrorContains(t, s.await(change).err, "cordoned")
	require.Equal(t, map[string]int{"A": 1, "B": 1}, s.actors("large"))
}

func TestLargeDryRunsArePlannedOneAtATimeAndHoldUpNoChange(t *testing.T) {
	s := newScene(t, "A", "B")
	s.create(large("large"))
	s.run(3 * time.Second)
	s.leader.planners.frozen = true
	var dryRuns []*call
	for range 200 {
		dryRuns = append(dryRuns, s.ask(&metadv1.RescheduleRequest{PlanText: "large/f0:[A:+1]", DryRun: true}))
	}
	s.run(interval)
	change := s.ask(plan("large/f0:[B:+1]"))
	s.requireCheckpoints(2, "large")
	require.Len(t, s.leader.planners.backlog, 2, "one dry run, and the change")

	s.leader.planners.thaw()
	require.NoError(t, s.await(change).err)
	require.False(t, dryRuns[199].done)
	for _, c := range dryRuns {
		require.NoError(t, s.await(c).err)
	}
}

func TestARebalanceSkipsAJobThatHangsAndHoldsUpNoOther(t *testing.T) {
	s := newScene(t, "A")
	s.create(chain("hung", "2", 1))
	s.join(protocol.Config{Name: "B", Parallelism: 2})
	s.must(&metadv1.CordonWorkersRequest{Workers: []string{"A"}})
	s.create(chain("other", "2", 1))
	s.must(&metadv1.UncordonWorkersRequest{Workers: []string{"A"}})
	s.hold("A")
	s.join(protocol.Config{Name: "C", Parallelism: 2})
	s.join(protocol.Config{Name: "D", Parallelism: 2})

	rebalance := s.ask(&metadv1.RebalanceRequest{})
	s.requireCheckpoints(5, "other")
	require.Len(t, s.actors("other"), 2)
	require.NoError(t, s.await(rebalance).err)
	require.Len(t, rebalance.outcome.GetWarnings(), 1)
	require.Regexp(t, "job hung was not rebalanced: its barrier has waited .* for worker A", rebalance.outcome.GetWarnings()[0])
}
