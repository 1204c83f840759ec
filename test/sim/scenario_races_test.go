package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/meta/coordinator"
)

// These interleavings are too rare to leave to the default seeds.

func TestDeposedLeaderStopsNothing(t *testing.T) {
	s := newScene(t, "A", "B")
	s.create(chain("j", "4", 2))
	a, old := s.process("A"), s.leader
	s.store.held = true
	s.ask(&metadv1.RestartJobRequest{Job: "j"}).done = true
	s.run(10 * ms)
	a.stream.sever() // it is not told to stop on its return either
	s.run(interval)
	require.Len(t, a.runs, 1)

	clear(old.callers) // the client has gone
	s.electAfter(0)
	s.run(ms)
	s.store.held = false
	s.settle()
	require.True(t, old.ended)
	require.Equal(t, catalog.Run(1), s.job("j").Run)
}

func TestWorkerThatWaitsForASlowStoreIsNotLost(t *testing.T) {
	s := newScene(t, "A", "B")
	s.create(chain("j", "4", 2))
	s.store.held = true
	s.run(interval) // so that a checkpoint's write is under way
	s.process("A").exit()
	s.start(protocol.Config{Name: "A", Parallelism: 2})
	s.run(3 * workerTimeout)
	s.store.held = false
	s.settle()
	require.Zero(t, s.reached["event: worker_lost"])
	require.Equal(t, map[string]int{"A": 2, "B": 2}, s.actors("j"))
}

func TestWorkerJoinsAJobThatItHalfJoinedUnderTheLastLeader(t *testing.T) {
	s := newScene(t, "A")
	s.create(chain("j", "1", 1))
	a, b := s.process("A"), s.join(protocol.Config{Name: "B", Parallelism: 2})
	s.watch(func(to *process, item *metadv1.Item) {
		if to == a && item.GetBarrier().GetChangeId() != 0 {
			a.stream.mute()
		}
	})
	c := s.ask(plan("j/f0:[B:+1]"))
	s.until("only B has switched", interval, func() bool { return len(b.runs) > 0 && b.runs[0].plan != nil })
	s.onSend, b.unreachable = nil, true
	s.leader.end()
	s.run(2 * interval) // the client tries again meanwhile
	b.unreachable = false
	require.NoError(t, s.await(c).err)
	s.settle()
	require.Equal(t, catalog.Run(1), s.job("j").Run)
}

func TestWorkerReturnsToAJobThatFailedThereAsItLeft(t *testing.T) {
	s := newScene(t, "A", "B")
	s.create(chain("j", "2", 1))
	b := s.process("B")
	s.watch(func(to *process, item *metadv1.Item) {
		if to == b && item.GetCommit().GetConfirm() {
			s.onSend = nil
			b.runs[0].fail()
		}
	})
	s.must(plan("j/f0:[B:-1]"))
	s.must(plan("j/f0:[B:+1]"))
	s.settle()
	require.Equal(t, catalog.Run(1), s.job("j").Run)
}

func TestListingIsAskedAgainOfAWorkerThatLeftAndReturned(t *testing.T) {
	s := newScene(t, "A")
	source, spec := s.reading("j", "1")
	source.addMany(1, 1)
	source.mute, spec.Fragments, spec.Edges = true, spec.Fragments[:1], nil
	s.create(spec)
	s.join(protocol.Config{Name: "B", Parallelism: 2})
	require.Equal(t, 1, source.listings)
	source.mute = false
	s.ask(plan("j/f0:[A:-1,B:+1]"))
	s.must(plan("j/f0:[A:+1,B:-1]"))
	s.until("the job finishes", 3*interval, func() bool { return s.job("j").State == catalog.Finished })
}

func TestJobThatARequestOnlyNamesIsNotTiedToItsChange(t *testing.T) {
	s := newScene(t, "A")
	s.create(chain("named", "1", 1))
	b := s.join(protocol.Config{Name: "B", Parallelism: 2})
	s.create(chain("changed", "2", 1))
	s.watch(func(_ *process, item *metadv1.Item) {
		if item.GetBarrier().GetChangeId() != 0 {
			s.onSend = nil
			b.exit()
		}
	})
	s.must(plan("named/f0:[A:0]; changed/f0:[A:+1]"))
	require.Equal(t, catalog.Run(2), s.job("changed").Run)
	require.Equal(t, catalog.Run(1), s.job("named").Run)
}

func TestDrainOfASuspendedJobGoesOnAfterARequestHasHeldIt(t *testing.T) {
	s := newScene(t, "A", "B")
	s.create(chain("parked", "2", 1))
	s.must(&metadv1.SuspendJobRequest{Job: "parked"})
	s.create(chain("busy", "2", 1))
	s.hold("A")
	s.ask(plan("parked/f0:[A:+1]; busy/f0:[A:+1]"))
	s.must(&metadv1.DrainWorkersRequest{Workers: []string{"B"}})
	s.run(interval)
	s.must(&metadv1.RestartJobRequest{Job: "busy"}) // with neither running, the reschedule is a write alone
	s.process("A").resume()
	s.settle()
	require.Equal(t, map[string]int{"A": 3}, s.actors("parked"))
}

func TestLateHellosOfADeadProcessTakeNoName(t *testing.T) {
	for name, unsettle := range map[string]func(scene){
		"from a holder with a stream": func(scene) {},
		"from one between streams":    func(s scene) { s.process("A").isolate(); s.process("A").stream.sever(); s.run(100 * ms) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "B")
			spec := protocol.Config{Name: "A", Parallelism: 2}
			dead := s.start(spec)
			hello := dead.machine.Hello()
			dead.exit()
			living := s.join(spec)
			s.create(chain("j", "4", 2))

			unsettle(s)
			for range 3 {
				s.connect(dead, s.leader, hello)
				s.run(10 * ms)
			}
			living.unreachable = false
			s.settle()
			require.False(t, living.ended)
			require.Zero(t, s.job("j").Restarts)
		})
	}
}

func TestOfTwoProcessesThatAskForANameTheLaterKeepsIt(t *testing.T) {
	s := newScene(t, "A")
	spec := protocol.Config{Name: "A", Parallelism: 2}
	dead := s.join(spec)
	second := dead.machine.Hello() // with the incarnation that it has just been given
	dead.exit()
	living := s.join(spec)
	living.unreachable = true

	s.connect(dead, s.leader, second)
	s.run(10 * ms)
	require.Equal(t, dead.spec.Nonce, s.store.catalog.WorkerNamed("A").Nonce)
	living.unreachable = false
	s.settle()
	require.Equal(t, living.spec.Nonce, s.store.catalog.WorkerNamed("A").Nonce)
}

func TestHungerDuringARestartIsNotLost(t *testing.T) {
	s := newScene(t, "A", "B")
	source, spec := s.reading("j", "4")
	source.addMany(4, endless)
	spec.CheckpointInterval = durationpb.New(time.Hour)
	s.create(spec)
	s.run(interval)

	s.watch(func(to *process, item *metadv1.Item) {
		if start := item.GetStart(); start != nil {
			hungry := &metadv1.Report{HungryJobIds: []uint32{start.GetJobId()}}
			to.stream.toLeader(coordinator.Reported{Session: to.stream.id, Report: hungry})
		}
	})
	epoch := s.job("j").Committed
	s.must(&metadv1.RestartJobRequest{Job: "j"})
	s.until("there is an early checkpoint", interval, func() bool { return s.job("j").Committed > epoch })

	epoch, s.onSend = s.job("j").Committed, nil
	s.must(&metadv1.RestartJobRequest{Job: "j"})
	s.run(interval)
	require.Equal(t, epoch, s.job("j").Committed, "without hunger it waits for its interval")
}

func TestWorkerThatMissedItsWelcomeTakesABarrierFromTheDeposedLeader(t *testing.T) {
	s := newScene(t, "A")
	s.create(chain("j", "2", 2))
	a, old := s.process("A"), s.leader
	reattach := func(l *leader) {
		a.stream.mute()
		a.stream, a.heard = s.connect(a, l, a.machine.Hello()), s.now
	}
	s.electAfter(0)
	s.run(10 * ms)
	reattach(s.leader)
	a.stream.down.cut = true // so the new leader has its report, but it never learns the new term
	s.run(10 * ms)
	reattach(old)
	epoch := s.hold("A")
	old.frozen = true
	a.resume()
	reattach(s.leader)

	s.run(interval)
	old.end()
	s.settle()
	require.Zero(t, s.job("j").Restarts)
	require.True(t, s.audit.committed[jobEpoch{protocol.JobID(s.job("j").ID), protocol.Epoch(epoch)}])
}

func TestAdaptiveJobTakesTheRoomOfARemovedFragment(t *testing.T) {
	s := newScene(t)
	s.join(protocol.Config{Name: "A", Parallelism: 4, MaxActors: 6})
	s.create(chain("big", "2", 2))
	s.create(chain("j", "adaptive", 1))
	s.settle()
	s.run(workerTimeout)
	require.Equal(t, map[string]int{"A": 2}, s.actors("j"))

	s.must(&metadv1.UpdateJobRequest{Spec: chain("big", "2", 1), AllowStateLoss: true})
	s.settle()
	require.Equal(t, map[string]int{"A": 4}, s.actors("j"))
}

func TestANewJobsFirstCheckpointFollowsItsOwnInterval(t *testing.T) {
	s := newScene(t, "A")
	spec := chain("j", "1", 1)
	spec.CheckpointInterval = durationpb.New(time.Hour)
	epoch := s.create(spec).Committed
	s.run(2 * interval)
	require.Equal(t, epoch, s.job("j").Committed)
}
