package sim

import (
	"testing"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
)

const originMissingOnOld = `starts from a savepoint, and the capability "origin" is missing on old`

// mixedScene is a savedScene with a large worker "old", which has no capabilities. The test fails if that
// worker is asked to start a job from a savepoint.
func mixedScene(t *testing.T) scene {
	s := savedScene(t)
	s.join(protocol.Config{Name: "old", Parallelism: 4})
	s.watch(func(to *process, item *metadv1.Item) {
		for _, f := range item.GetPrepare().GetFragments() {
			require.False(t, to.name == "old" && f.GetOrigin() != nil, "old is sent an origin")
		}
	})
	return s
}

func cloneOf(parallelism string) *metadv1.CreateJobRequest {
	return &metadv1.CreateJobRequest{Spec: chain("copy", parallelism, 2), FromSavepoint: "p"}
}

func TestARollbackMovesAJobOffAWorkerThatCannotLoadAnOrigin(t *testing.T) {
	s := mixedScene(t)
	s.must(plan("a/f0:[w1:-1,old:+1]"))
	s.must(rollBack("a"))
	require.NotContains(t, s.actors("a"), "old")
	s.settle()
	require.EqualValues(t, 1, s.job("a").Restarts, "only the rollback restarts it")
}

func TestARollbackWithNoCapableWorkerIsRefusedAndStopsNothing(t *testing.T) {
	s := mixedScene(t)
	s.must(&metadv1.DrainWorkersRequest{Workers: []string{"w1", "w2"}})
	s.settle()
	run := s.job("a").Run
	require.ErrorContains(t, s.await(s.ask(rollBack("a"))).err, "job a "+originMissingOnOld)
	s.settle()
	require.Equal(t, run, s.job("a").Run)
}

func TestACloneStaysOffAWorkerThatCannotLoadAnOrigin(t *testing.T) {
	s := mixedScene(t)
	require.ErrorContains(t, s.await(s.ask(cloneOf("6"))).err, "required: 6, available: 4, since job copy "+originMissingOnOld)
	s.must(cloneOf("4"))
	require.Equal(t, map[string]int{"w1": 2, "w2": 2}, s.actors("copy"))
	s.settle()
	s.must(plan("copy/f0:[old:+1]"))
}

func TestAnAdaptiveCloneSpreadsToEveryWorkerOnceItRuns(t *testing.T) {
	s := savedScene(t)
	s.config.AutoScale = true
	s.leader.end()
	s.join(protocol.Config{Name: "old", Parallelism: 4})
	s.settle()
	s.must(cloneOf("adaptive"))
	s.settle()
	require.Equal(t, map[string]int{"w1": 2, "w2": 2, "old": 4}, s.actors("copy"))
}

func TestAJobThatStartsFromASavepointRecoversOntoACapableWorker(t *testing.T) {
	s := mixedScene(t)
	s.must(&metadv1.SuspendJobRequest{Job: "a"})
	s.must(rollBack("a"))
	require.ErrorContains(t, s.await(s.ask(plan("a/f0:[old:+1]"))).err, `worker old lacks the capability "origin"`)
	s.process("w1").exit()
	s.run(2 * workerTimeout)
	s.must(&metadv1.ResumeJobRequest{Job: "a"})
	require.Equal(t, map[string]int{"w2": 2}, s.actors("a"))
}

func TestAJobThatStartsFromASavepointWaitsForACapableWorker(t *testing.T) {
	s := mixedScene(t)
	s.must(rollBack("a"))
	s.process("w1").exit()
	s.process("w2").exit()
	s.settle()
	require.Contains(t, s.status(s.job("a").ID).Error, "job a "+originMissingOnOld)

	s.join(protocol.Config{Name: "new", Parallelism: 2, Capabilities: withOrigin})
	s.settle()
	require.Equal(t, map[string]int{"new": 2}, s.actors("a"))
}

func TestANewLeaderLearnsWhichWorkersCannotLoadAnOrigin(t *testing.T) {
	s := savedScene(t)
	s.must(&metadv1.SuspendJobRequest{Job: "a"})
	s.must(rollBack("a"))
	s.process("w1").exit()
	s.add("w1") // an older version
	s.leader.end()
	s.settle()
	s.must(&metadv1.ResumeJobRequest{Job: "a"})
	require.Equal(t, map[string]int{"w2": 2}, s.actors("a"))
}
