package sim

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/compute/protocol"
)

var withOrigin = []metadv1.Capability{metadv1.CapabilityOrigin}

// savedScene has a job "a" on two workers that load origins, and its savepoint "p".
func savedScene(t *testing.T, others ...*metadv1.JobSpec) scene {
	s := newScene(t)
	for _, name := range []string{"w1", "w2"} {
		s.join(protocol.Config{Name: name, Parallelism: 2, Capabilities: withOrigin})
	}
	s.create(chain("a", "2", 2))
	for _, spec := range others {
		s.create(spec)
	}
	s.must(&metadv1.CreateSavepointRequest{Job: "a", Name: "p"})
	s.run(3 * interval)
	return s
}

func readerOf(name, from string) *metadv1.JobSpec {
	spec := chain(name, "1", 1)
	spec.Edges = []*metadv1.EdgeSpec{{From: from, To: "f0"}}
	return spec
}

func rollBack(job string) *metadv1.RollbackJobRequest {
	return &metadv1.RollbackJobRequest{Job: job, Savepoint: "p"}
}

func TestASavepointTakesOneBarrierAndOneWrite(t *testing.T) {
	s := savedScene(t)
	s.run(interval / 2)
	writes, barriers := s.store.writes, 0
	s.watch(func(to *process, item *metadv1.Item) {
		if item.GetBarrier() != nil && to.name == "w1" {
			barriers++
		}
	})
	s.must(&metadv1.CreateSavepointRequest{Job: "a", Name: "q"})
	require.Equal(t, []int{1, 1}, []int{barriers, s.store.writes - writes})
	require.Equal(t, s.job("a").Committed, s.store.catalog.Savepoint("q").Epoch())
	require.ErrorContains(t, s.await(s.ask(&metadv1.CreateSavepointRequest{Job: "a", Name: "q"})).err, "already a savepoint q")
}

func TestOfTwoSavepointsWithOneNameOneIsRefused(t *testing.T) {
	s := savedScene(t, chain("b", "1", 1))
	first, second := s.ask(&metadv1.CreateSavepointRequest{Job: "a", Name: "q"}), s.ask(&metadv1.CreateSavepointRequest{Job: "b", Name: "q"})
	require.NotEqual(t, s.await(first).err == nil, s.await(second).err == nil)
}

func TestARollbackUndoesAnUpdateAndAScaling(t *testing.T) {
	s := savedScene(t)
	s.must(&metadv1.UpdateJobRequest{Spec: chain("a", "3", 1), AllowStateLoss: true})
	dry := rollBack("a")
	dry.DryRun = true
	revision := s.job("a").Revision
	require.Subset(t, s.must(dry).GetNotes(), []string{"in job a, this plan brings back f1", "this plan changes the parallelism of a/f0 from 3 to 2"})
	require.Equal(t, revision, s.job("a").Revision)

	s.must(rollBack("a"))
	require.Len(t, s.job("a").Fragments, 2)
	require.Len(t, s.job("a").Fragments[0].Layout.Actors(), 2)
	s.must(&metadv1.DeleteSavepointRequest{Name: "p"})
	s.settle()
}

func TestARollbackThatWorkersRefuseChangesNothing(t *testing.T) {
	s := savedScene(t)
	s.must(&metadv1.UpdateJobRequest{Spec: chain("a", "2", 3)})
	s.weather.brokenJob = "a"
	require.ErrorContains(t, s.await(s.ask(rollBack("a"))).err, "cannot run job a")
	s.weather.brokenJob = ""
	s.settle()
	require.Len(t, s.job("a").Fragments, 3)
}

func TestARollbackOfAnotherSetOfJobs(t *testing.T) {
	s := savedScene(t, readerOf("early", "a/f1"))
	s.create(readerOf("late", "a/f0"))
	require.ErrorContains(t, s.await(s.ask(rollBack("a"))).err, "would be repeated or missed: late")
	require.ErrorContains(t, s.await(s.ask(rollBack("late"))).err, "savepoint p is not of job late, but of a, early")
	require.Zero(t, s.job("a").Restarts)

	s.must(&metadv1.DropJobRequest{Job: "late"})
	s.must(&metadv1.UpdateJobRequest{Spec: chain("early", "1", 1)})
	require.Len(t, s.must(rollBack("a")).GetJobs(), 2)
	require.Len(t, s.store.catalog.Dataflow(s.job("a").ID), 2, "the edge is back")

	s.must(&metadv1.DropJobRequest{Job: "early"})
	require.Contains(t, s.must(rollBack("a")).GetNotes(), "these jobs of the savepoint have been dropped, and stay so: early")
	s.settle()
}

func TestARollbackWhoseInputIsGoneIsRefused(t *testing.T) {
	s := savedScene(t, readerOf("b", "a/f1"))
	s.must(&metadv1.UpdateJobRequest{Spec: chain("b", "1", 1)})
	s.must(&metadv1.DropJobRequest{Job: "a"})
	require.ErrorContains(t, s.await(s.ask(rollBack("b"))).err, "job b reads a/f1, which is gone")
	s.create(chain("a", "2", 2))
	require.ErrorContains(t, s.await(s.ask(rollBack("a"))).err, "an earlier job of that name")
}

func TestAHungJobIsRolledBackByForce(t *testing.T) {
	s := savedScene(t)
	s.hold("w1")
	forced := rollBack("a")
	forced.Force = true
	require.Contains(t, s.must(forced).GetWarnings()[0], "may not have been published")
	s.process("w1").resume()
	s.settle()
}

func TestAJobKeepsItsOriginUntilItHasCheckpointed(t *testing.T) {
	s := savedScene(t)
	saved := s.store.catalog.Savepoint("p").Epoch()
	s.must(&metadv1.SuspendJobRequest{Job: "a"})
	s.must(rollBack("a"))
	require.Equal(t, catalog.Suspended, s.job("a").State)
	s.must(&metadv1.DeleteSavepointRequest{Name: "p"})
	require.Equal(t, []catalog.Epoch{saved}, s.store.catalog.Kept(s.job("a")))
	s.must(&metadv1.ResumeAllJobsRequest{})
	s.settle()
	require.Empty(t, s.store.catalog.Kept(s.job("a")))
}

func TestADeletionWaitsForACloneThatIsBeingCreated(t *testing.T) {
	s := savedScene(t)
	s.must(&metadv1.DropJobRequest{Job: "a"})
	s.process("w1").stalled = true
	clone := s.ask(&metadv1.CreateJobRequest{Spec: chain("copy", "4", 2), FromSavepoint: "p"})
	s.run(100 * ms)
	deletion := s.ask(&metadv1.DeleteSavepointRequest{Name: "p"})
	s.run(3 * interval)
	require.False(t, deletion.done)
	s.process("w1").resume()
	require.NoError(t, s.await(clone).err)
	require.NoError(t, s.await(deletion).err)
	s.settle()
	require.Equal(t, 2, s.reached["fragment forgotten"])
}

func TestACloneSaysWhatItLeavesBehind(t *testing.T) {
	s := savedScene(t)
	request := &metadv1.CreateJobRequest{Spec: chain("copy", "1", 1), FromSavepoint: "p"}
	require.ErrorContains(t, s.await(s.ask(request)).err, "would leave behind the state of a/f1")
	wide := chain("copy", "1", 2)
	wide.Vnodes = new(uint32(512))
	require.ErrorContains(t, s.await(s.ask(&metadv1.CreateJobRequest{Spec: wide, FromSavepoint: "p"})).err, "cannot change to 512")
	require.Contains(t, s.must(&metadv1.CreateJobRequest{Spec: chain("copy", "1", 3), FromSavepoint: "p"}).GetNotes(),
		"the savepoint has no state for these fragments, which start empty: f2")
}

func TestANewLeaderTakesBackAPinThatTheLastOneFreed(t *testing.T) {
	s := savedScene(t)
	s.run(interval / 2)
	s.must(&metadv1.DeleteSavepointRequest{Name: "p"})
	require.NotEmpty(t, s.process("w1").runs[0].keep)
	s.leader.end()
	s.settle()
	require.False(t, slices.ContainsFunc(s.processes, func(p *process) bool { return len(p.runs[0].keep) > 0 }))
}
