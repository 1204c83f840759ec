package system

import (
	"testing"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/test/internal/admin"
	"github.com/metad/metad/test/internal/await"
)

func TestAKilledWorkersActorsMoveWithTheirIDsAndVnodes(t *testing.T) {
	s := start(t, 1, "6", shortTimeout)
	before := s.Owners(count)

	s.w2.Kill()
	s.AwaitWorkerState("w2", lost)
	recovered := s.awaitWork()

	require.NotZero(t, recovered.GetRestarts())
	require.NotContains(t, s.Counts(count), "w2")
	for v, owner := range s.Owners(count) {
		require.Equal(t, before[v].Actor, owner.Actor)
	}
	require.Contains(t, s.Metad("events"), "worker_lost")
	s.requireExact()
}

func TestAZombieDoesNoHarmAndJoinsAgain(t *testing.T) {
	s := start(t, 1, "adaptive", shortTimeout)
	incarnation := s.Worker("w2").GetIncarnation()

	s.w2.Freeze()
	s.AwaitWorkerState("w2", lost)
	s.awaitWork()
	require.NotContains(t, s.Counts(count), "w2")
	require.NotContains(t, s.Counts(read), "w2")

	s.w2.Thaw()
	require.Equal(t, incarnation, s.AwaitWorkerState("w2", active).GetIncarnation())
	await.That(t, "the job has grown back", func() bool { return s.Counts(count)["w2"] == 2 })
	s.awaitWork()
	s.requireExact()
}

func TestAWorkerThatRestartsInTimeKeepsItsVnodes(t *testing.T) {
	s := start(t, 1, "adaptive")
	before := [][]admin.Owner{s.Owners(read), s.Owners(count)}

	s.w2.Kill()
	s.w2.Restart()
	s.AwaitJob(job, "has restarted", func(j *metadv1.Job) bool { return j.GetRestarts() > 0 })

	require.Contains(t, s.awaitWork().GetLastError(), "worker w2 restarted")
	s.requireExactAfter(1)
	require.Equal(t, before, [][]admin.Owner{s.Owners(read), s.Owners(count)})
}

func TestAnOldProcessGivesItsNameToTheNewOne(t *testing.T) {
	s := start(t, 1, "adaptive")
	s.w1.Freeze()
	s.Compute("w1")
	newer := s.Worker("w1")
	s.awaitWork()

	s.w1.Thaw()
	require.Equal(t, 1, s.w1.Wait())
	require.Contains(t, s.w1.Log(), "a newer process, at "+newer.GetAddress()+", has registered as worker w1")

	s.awaitWork()
	require.Equal(t, newer.GetIncarnation(), s.Worker("w1").GetIncarnation())
	s.requireExactAfter(1)
}
