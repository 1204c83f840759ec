package sim

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/meta/coordinator"
)

const (
	// copyTime is how long the first round of a move takes here.
	copyTime = 20 * interval
	toB      = "j/f0:[b:+2]"
)

// newWarmScene runs the job j, with a MiB in each vnode, on worker a. The other workers are idle.
func newWarmScene(t *testing.T, others ...string) scene {
	s := newScene(t)
	s.vnodeBytes, s.warmTime = 1<<20, copyTime
	s.joinWarming("a")
	s.create(chain("j", "2", 2))
	for _, name := range others {
		s.joinWarming(name)
	}
	s.run(2 * interval)
	return s
}

func (s scene) joinWarming(name string) {
	s.join(protocol.Config{Name: name, Parallelism: 2, Capabilities: metadv1.Capabilities()})
}

func (s scene) warming() (coordinator.Warming, bool) { return s.leader.view.Warming(s.job("j").ID) }

// beginWarming makes a request, and returns when some of the state has been copied.
func (s scene) beginWarming(request coordinator.Request) *call {
	s.t.Helper()
	c := s.ask(request)
	s.until("bytes are copied", copyTime, func() bool {
		progress, _ := s.warming()
		return progress.Done > 0
	})
	return c
}

func (s scene) requireAllWarm() {
	s.t.Helper()
	s.settle()
	require.Positive(s.t, s.reached["vnodes arrived warm"])
	require.Zero(s.t, s.reached["vnodes arrived cold"])
	require.Zero(s.t, s.reached["vnodes arrived over an epoch behind"])
}

func TestEveryOnlineChangeWarms(t *testing.T) {
	for name, change := range map[string]func(scene){
		"reschedule": func(s scene) { s.ask(plan(toB)) },
		"scale":      func(s scene) { s.ask(&metadv1.ScaleJobRequest{Job: "j", Parallelism: "4"}) },
		"rebalance":  func(s scene) { s.ask(&metadv1.RebalanceRequest{}) },
		"drain":      func(s scene) { s.ask(&metadv1.DrainWorkersRequest{Workers: []string{"a"}}) },
		"leaving":    func(s scene) { s.process("a").leave() },
		"auto-scale": func(s scene) {
			s.must(&metadv1.CordonWorkersRequest{Workers: []string{"b"}})
			s.must(&metadv1.ScaleJobRequest{Job: "j", Parallelism: "adaptive"})
			s.ask(&metadv1.UncordonWorkersRequest{Workers: []string{"b"}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newWarmScene(t)
			s.joinWarming("b")
			change(s)
			commits := s.reached["commit"]
			s.until("b has vnodes", 3*copyTime, func() bool { return s.reached["vnodes arrived warm"]+s.reached["vnodes arrived cold"] > 0 })
			require.GreaterOrEqual(t, s.reached["commit"]-commits, int(copyTime/interval), "checkpoints go on meanwhile")
			s.requireAllWarm()
			require.Zero(t, s.job("j").Restarts)
		})
	}
}

func TestWarmingShowsItsBytes(t *testing.T) {
	s := newWarmScene(t, "b")
	c := s.beginWarming(plan(toB))
	progress, _ := s.warming()
	require.Equal(t, coordinator.Warming{Done: 128 << 20 / 3, Total: 128 << 20}, progress)
	require.NoError(t, s.await(c).err)
	_, still := s.warming()
	require.False(t, still)
}

func TestWhatNeedsNoCopyWaitsForNone(t *testing.T) {
	for name, prepare := range map[string]func(scene) coordinator.Request{
		"little state": func(s scene) coordinator.Request {
			s.vnodeBytes = 1 << 10
			s.run(2 * interval)
			return plan(toB)
		},
		"a move within a worker": func(scene) coordinator.Request { return plan("j/f0:[a:+2]") },
		"a worker of the first release": func(s scene) coordinator.Request {
			s.join(protocol.Config{Name: "old", Parallelism: 2})
			return plan("j/f0:[old:+2]")
		},
		"a dry run": func(scene) coordinator.Request { return &metadv1.RescheduleRequest{PlanText: toB, DryRun: true} },
		"a suspended job": func(s scene) coordinator.Request {
			s.must(&metadv1.SuspendJobRequest{Job: "j"})
			return plan(toB)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newWarmScene(t, "b")
			request, began := prepare(s), s.now
			s.watch(func(_ *process, item *metadv1.Item) { require.Nil(t, item.GetWarm()) })
			s.must(request)
			require.Less(t, s.now-began, 3*interval)
		})
	}
}

func TestWarmingHoldsNothingUp(t *testing.T) {
	for name, test := range map[string]struct {
		request coordinator.Request
		refused bool
	}{
		"a drop":         {&metadv1.DropJobRequest{Job: "j"}, true},
		"a suspension":   {&metadv1.SuspendJobRequest{Job: "j"}, false},
		"a restart":      {&metadv1.RestartJobRequest{Job: "j"}, false},
		"another change": {plan("j/f1:[a:+1]"), false},
		"a cordon":       {&metadv1.CordonWorkersRequest{Workers: []string{"b"}}, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newWarmScene(t, "b")
			move := s.beginWarming(plan(toB))
			began := s.now
			s.must(test.request)
			require.Less(t, s.now-began, interval/2)
			require.Equal(t, test.refused, s.await(move).err != nil, "the move's answer: %v", move.err)
			s.settle()
			require.Zero(t, s.reached["vnodes arrived cold"])
		})
	}
}

func TestAChangeElsewhereInTheJobDoesNotBeginTheCopyAgain(t *testing.T) {
	s := newWarmScene(t, "b")
	move := s.beginWarming(plan(toB))
	s.must(plan("j/f1:[a:+1]"))
	require.NoError(t, s.await(move).err)
	require.Zero(t, s.reached["copy given up"])
}

func TestADrainReplacesAMoveThatItMakesPointless(t *testing.T) {
	s := newWarmScene(t, "b", "c")
	s.beginWarming(&metadv1.DrainWorkersRequest{Workers: []string{"a"}})
	s.must(&metadv1.DrainWorkersRequest{Workers: []string{"b"}})
	s.until("b's copies are given up", interval, func() bool { return len(s.process("b").copies) == 0 })
	s.until("a is empty", 3*copyTime, func() bool { return s.actors("j")["a"] == 0 })
	s.requireAllWarm()
	require.Equal(t, map[string]int{"c": 2}, s.actors("j"))
}

func TestSmallJobsLeaveAWorkerWhileManyLargeOnesWarm(t *testing.T) {
	s := newWarmScene(t)
	for i := range 12 {
		s.create(chain(fmt.Sprint("large", i), "1", 1))
	}
	small := chain("small", "1", 1)
	small.Vnodes = new(uint32(1))
	s.create(small)
	s.joinWarming("b")
	s.run(2 * interval)
	s.must(&metadv1.DrainWorkersRequest{Workers: []string{"a"}})
	s.until("the small job has moved", interval, func() bool { return s.actors("small")["b"] == 1 })
	s.until("all have", 20*copyTime, func() bool { return len(s.process("a").runs) == 0 })
}

// Each fault strikes just after each of a move's orders in turn.
func TestAMoveSurvivesAFaultAtEveryPoint(t *testing.T) {
	for name, fault := range map[string]struct {
		strike   func(scene)
		restarts bool
	}{
		"the leader crashes":         {strike: func(s scene) { s.leader.end() }},
		"the taker's stream breaks":  {strike: func(s scene) { s.process("b").stream.sever() }},
		"the giver's stream breaks":  {strike: func(s scene) { s.process("a").stream.sever() }},
		"the taker restarts":         {strike: func(s scene) { s.process("b").exit(); s.joinWarming("b") }},
		"the giver's share fails":    {strike: func(s scene) { s.process("a").runs[0].fail() }, restarts: true},
		"the giver's process starts": {strike: func(s scene) { s.process("a").exit(); s.joinWarming("a") }, restarts: true},
	} {
		t.Run(name, func(t *testing.T) {
			for point := 1; ; point++ {
				s := newWarmScene(t, "b")
				orders, prepared := 0, false
				s.watch(func(_ *process, item *metadv1.Item) {
					if item.GetWarm() != nil || len(item.GetWarmPins().GetEpochs()) > 0 {
						orders++
					}
					prepared = prepared || item.GetPrepare() != nil
				})
				move := s.ask(plan(toB))
				if s.until("the point is reached", 3*copyTime, func() bool { return orders >= point || prepared }); prepared {
					require.Greater(t, point, 4, "the move had several rounds")
					return
				}
				s.run(time.Duration(point%3) * ms)
				fault.strike(s)
				s.until("the move is answered", 4*copyTime, func() bool { return move.done })
				require.NoError(t, move.err, "point %d", point)
				s.requireAllWarm()
				require.Equal(t, fault.restarts, s.job("j").Restarts > 0, "point %d", point)
			}
		})
	}
}

func TestACopyThatFailsChangesNothing(t *testing.T) {
	s := newWarmScene(t, "b")
	s.weather.failedWarm, s.warmTime = hazard{oneIn: 1}, interval
	revision := s.job("j").Revision
	require.ErrorContains(t, s.await(s.ask(plan(toB))).err, "worker b cannot copy the state of job j: the storage cannot be read")
	s.settle()
	require.Equal(t, revision, s.job("j").Revision)
	require.Zero(t, s.job("j").Restarts)

	s.must(&metadv1.DrainWorkersRequest{Workers: []string{"a"}})
	s.until("a drain goes on all the same", time.Minute, func() bool { return s.actors("j")["a"] == 0 })
	require.Positive(t, s.reached["event: warming_failed"])
}

func TestACopyTimesOutOnLackOfProgressAndNotOnLength(t *testing.T) {
	s := newWarmScene(t, "b", "c")
	s.weather.stuckWarmer, s.warmTime = "c", 150*time.Second
	slow, stuck := s.ask(plan(toB)), s.ask(plan("j/f1:[c:+2]"))
	s.until("the stuck one is refused", time.Minute+interval, func() bool { return stuck.done })
	require.ErrorContains(t, stuck.err, "worker c cannot copy the state of job j: it has made no progress for 1m0s")
	s.until("the slow one is done", 3*time.Minute, func() bool { return slow.done })
	require.NoError(t, slow.err)
}

func TestALeavingWorkerIsToldWhatItWaitsForAndCanCutThatShort(t *testing.T) {
	s := newWarmScene(t, "b")
	a := s.process("a")
	a.leave()
	s.until("it is told", copyTime, func() bool {
		return a.machine.Waiting() == "state is being copied to other workers: job j, 170.7 of 512.0 MiB"
	})
	a.act(a.machine.LeaveSoon)
	s.until("it is dismissed", interval, func() bool { return a.dismissal != nil })
	require.Zero(t, s.job("j").Restarts)
}
