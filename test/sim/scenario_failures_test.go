package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/workerslot"
)

func TestLargeRecoverySurvivesACrashAfterEachWrite(t *testing.T) {
	s := newScene(t)
	for _, name := range numbered("w", 3) {
		s.join(protocol.Config{Name: name, Parallelism: 12})
	}
	for _, name := range numbered("j", 500) {
		spec := chain(name, "24", 4)
		spec.Vnodes, spec.CheckpointInterval = new(uint32(48)), durationpb.New(time.Hour)
		s.ask(&metadv1.CreateJobRequest{Spec: spec})
	}
	s.run(interval)
	require.Equal(t, 500, s.reached["event: job_created"])

	recovered := func() bool {
		for j := range s.store.catalog.Jobs() {
			if !s.audit.restarts.established[jobRun{j.ID, j.Run}] || s.status(j.ID).Recovering {
				return false
			}
		}
		return true
	}
	// The first leader dies after its first write of the recovery, the next after its second, and so on.
	victim := s.store.catalog.WorkerNamed("w0").ID
	s.process("w0").exit()
	crashes := 0
	for writes := 1; ; writes++ {
		target := s.store.writes + writes
		if !s.runUntil(2*workerTimeout, func() bool { return s.store.writes >= target }) {
			break
		}
		s.leader.end()
		crashes++
		for j := range s.store.load().Jobs() {
			left := 0
			for _, f := range j.Fragments {
				left += f.Layout.Counts()[victim]
			}
			require.Contains(t, []int{0, 4 * 8}, left, "a job is wholly old or wholly new")
		}
	}
	require.GreaterOrEqual(t, crashes, 2)
	require.True(t, recovered())
	require.Zero(t, s.store.catalog.Load(victim).Actors)
	require.Len(t, s.process("w1").runs, 500)
	require.Empty(t, s.store.differenceFrom(s.leader.view.Catalog))
}

func TestRepeatedAckDoesNotStandInForALostWorker(t *testing.T) {
	s := newScene(t, "A", "B", "C")
	j := s.create(chain("j", "6", 1))
	epoch, a := s.hold("C"), s.process("A")
	s.process("C").exit()
	s.run(100 * ms)
	require.NotNil(t, s.audit.fileOf(j.Fragments[0], epoch).shareOf(a.runs[0].id.Worker))

	ack := &metadv1.Report{Acks: []*metadv1.Ack{{Epoch: uint64(epoch), JobIds: []uint32{uint32(j.ID)}}}}
	a.stream.toLeader(coordinator.Reported{Session: a.stream.id, Report: ack})
	s.settle()
	require.False(t, s.audit.committed[jobEpoch{protocol.JobID(j.ID), protocol.Epoch(epoch)}])
	require.Greater(t, s.job("j").Committed, epoch)
	require.Equal(t, map[string]int{"A": 3, "B": 3}, s.actors("j"))
}

func TestZombieWakesToFindItsWorkGone(t *testing.T) {
	s := newScene(t, "A", "B", "C")
	source, spec := s.reading("j", "6")
	source.addMany(6, endless)
	s.create(spec)
	s.settle()
	epoch, c := s.hold("C"), s.process("C")
	c.frozen = true
	c.resume()
	s.run(workerTimeout - c.heartbeat() - 10*ms)
	require.Zero(t, s.reached["event: worker_lost"], "its timeout has not passed")
	s.until("it is lost", 2*c.heartbeat(), func() bool { return s.reached["event: worker_lost"] == 1 })
	s.until("the job runs without it", 2*interval, func() bool { return s.job("j").Committed > epoch })

	c.thaw()
	s.settle()
	require.Positive(t, s.reached["zombie saved state"])
	require.Equal(t, 1, s.reached["event: worker_returned"])
	require.Empty(t, c.runs)
	require.Equal(t, 1, s.job("j").Restarts)
	require.False(t, s.audit.committed[jobEpoch{protocol.JobID(s.job("j").ID), protocol.Epoch(epoch)}])
}

func TestLateReportOfARestartedWorkersOldProcessIsRefused(t *testing.T) {
	s := newScene(t, "A", "B")
	before := s.create(chain("j", "4", 2))
	old := s.process("A")
	session := old.stream
	old.isolate() // so that the leader does not see its stream end
	old.exit()
	s.join(old.spec)
	s.settle()

	epoch := s.hold("A")
	s.leader.post(coordinator.Reported{Session: session.id, Report: &metadv1.Report{
		Acks:     []*metadv1.Ack{{Epoch: uint64(epoch), JobIds: []uint32{uint32(before.ID)}}},
		Failures: []*metadv1.Failure{{JobId: uint32(before.ID), Run: uint64(s.job("j").Run), Error: "late"}},
		Leaving:  true,
	}})
	s.run(interval)
	require.Less(t, s.job("j").Committed, epoch)

	s.process("A").resume()
	s.settle()
	require.Equal(t, 1, s.job("j").Restarts)
	require.Equal(t, before.Fragments, s.job("j").Fragments, "it restarts in place")
}

func TestNewerProcessKeepsTheName(t *testing.T) {
	s := newScene(t, "A", "B")
	before := s.create(chain("j", "4", 2))
	old := s.process("A")
	old.frozen = true
	fresh := s.join(old.spec)
	s.run(workerTimeout)
	old.thaw()
	s.settle()
	require.Equal(t, metadv1.Dismissal_REASON_SUPERSEDED, old.dismissal.GetReason())
	require.False(t, fresh.ended)
	require.Equal(t, 1, s.job("j").Restarts)
	require.Equal(t, before.Fragments, s.job("j").Fragments, "it restarts in place")
}

func TestLeaderFrozenInMidRescheduleIsFenced(t *testing.T) {
	s := newScene(t, "A", "B", "C")
	s.create(chain("j", "3", 2))
	first := s.leader
	s.watch(func(_ *process, item *metadv1.Item) {
		if item.GetBarrier().GetChangeId() != 0 {
			first.frozen = true
		}
	})
	c := s.ask(plan("j/f0:[A:+1]"))
	s.until("the barrier is out", interval, func() bool { return first.frozen })
	s.electAfter(interval)
	s.run(2 * interval)
	c.retry(c.attempt)
	require.NoError(t, s.await(c).err)

	s.onSend = nil
	first.thaw()
	s.settle()
	require.True(t, first.ended)
	require.Equal(t, 1, s.reached["write fenced off"])
	require.Equal(t, map[string]int{"A": 2, "B": 1, "C": 1}, s.actors("j"))
}

func TestOutputIsPublishedThoughItsWorkerDiesAfterTheCommit(t *testing.T) {
	s := newScene(t, "A", "B")
	j, b := s.create(chain("j", "4", 2)), s.process("B")
	s.watch(func(to *process, item *metadv1.Item) {
		if item.GetCommit() != nil && to == b {
			b.exit()
		}
	})
	s.until("B dies", 2*interval, func() bool { return b.ended })
	output := s.audit.fileOf(j.Fragments[1], s.job("j").Committed)
	s.run(interval)
	require.True(t, output.pending())

	s.settle()
	require.False(t, output.pending())
}

func TestLastOutputIsPublishedThoughItsWorkerDies(t *testing.T) {
	s := newScene(t, "A", "B")
	source, spec := s.reading("j", "4")
	source.addMany(4, 3)
	j, stopping, b := s.create(spec), false, s.process("B")
	s.watch(func(to *process, item *metadv1.Item) {
		if stopping = stopping || item.GetPrepare().GetStop(); stopping && item.GetCommit() != nil && to == b {
			s.process("A").frozen = true // or it would publish for both
			b.exit()
		}
	})
	s.until("B dies", time.Minute, func() bool { return b.ended })
	s.onSend = nil
	last := s.audit.fileOf(j.Fragments[1], s.job("j").Committed)
	s.run(interval)
	require.True(t, last.pending())
	require.Equal(t, catalog.Running, s.job("j").State)

	s.process("A").thaw()
	s.settle()
	require.False(t, last.pending())
	require.Equal(t, catalog.Finished, s.job("j").State)
}

func TestLongOutageOfTheLeaderRestartsNothing(t *testing.T) {
	s := newScene(t, "A", "B", "C")
	s.create(chain("j", "6", 3))
	epoch := s.hold("C")
	s.electAfter(5 * workerTimeout)
	s.leader.end()
	s.process("C").resume()
	s.run(5 * workerTimeout)
	s.settle()
	require.Zero(t, s.reached["event: worker_lost"])
	require.Equal(t, catalog.Run(1), s.job("j").Run)
	require.True(t, s.audit.committed[jobEpoch{protocol.JobID(s.job("j").ID), protocol.Epoch(epoch)}], "the barrier in flight is finished")
}

func TestFailingJobBacksOffBesideAHealthyOne(t *testing.T) {
	s := newScene(t, "A", "B", "C")
	s.create(chain("upstream", "3", 1))
	s.create(chain("y", "3", 2))
	spec := chain("x", "3", 1)
	spec.Edges = []*metadv1.EdgeSpec{{From: "upstream/f0", To: "f0"}}
	x := s.create(spec)

	s.weather.brokenJob = "x"
	runs := s.process("A").runs
	runs[slices.IndexFunc(runs, func(r *run) bool { return r.job == x.ID })].fail()
	commits := s.reached["commit"]
	s.run(time.Minute)
	require.InDelta(t, 60, s.reached["commit"]-commits, 1, "y alone checkpoints, at every interval")
	require.Zero(t, s.job("y").Restarts)
	require.InDelta(t, 13, s.job("x").Restarts, 2, "pauses double from 0.1 s to 10 s")
	require.Contains(t, s.status(x.ID).Error, "the build failed")

	s.must(&metadv1.DropJobRequest{Job: "x"})
	epoch := s.job("upstream").Committed
	s.until("the upstream job runs again", 2*interval, func() bool { return s.job("upstream").Committed > epoch })
	s.settle()
}

func TestSlowBuildHoldsUpOnlyItsOwnDataflow(t *testing.T) {
	s := newScene(t, "A", "B")
	s.create(chain("other", "4", 2))
	s.weather.stuckWorker = "A"
	c := s.await(s.ask(&metadv1.CreateJobRequest{Spec: chain("slow", "4", 2)}))
	require.ErrorContains(t, c.err, "timed out after 30s on worker A")
	require.GreaterOrEqual(t, s.reached["commit"], 30)
	s.settle()
	require.Nil(t, s.job("slow"))
	require.Zero(t, s.job("other").Restarts)
}

func TestDropRescheduleAndDeathInEveryOrder(t *testing.T) {
	for _, order := range []string{"drk", "dkr", "rdk", "rkd", "kdr", "krd"} {
		for _, victim := range []string{"A", "C"} {
			for _, pause := range []time.Duration{10 * ms, workerTimeout + interval} {
				t.Run(fmt.Sprintf("%s/%s/%v", order, victim, pause), func(t *testing.T) {
					s := newScene(t, "A", "B", "C")
					s.create(chain("j", "6", 2))
					s.hold("C")
					holder := s.process("C")
					var drop, reschedule *call
					for _, act := range order {
						switch act {
						case 'd':
							drop = s.ask(&metadv1.DropJobRequest{Job: "j"})
						case 'r':
							reschedule = s.ask(plan("j/f1:[B:+1]"))
						case 'k':
							s.process(victim).exit()
						}
						s.run(pause)
					}
					holder.resume()
					require.NoError(t, s.await(drop).err)
					require.Empty(t, drop.outcome.GetWarnings())
					if err := s.await(reschedule).err; err != nil {
						require.True(t, errors.Is(err, catalog.ErrNotFound), "%v", err)
					}
					s.settle()
					require.Nil(t, s.job("j"))
				})
			}
		}
	}
}

func TestWithheldAcksPileNothingUp(t *testing.T) {
	s := newScene(t, "A", "B")
	spec := chain("j", "4", 2)
	spec.CheckpointInterval = durationpb.New(10 * ms)
	s.create(spec)
	s.hold("B")
	s.run(10 * ms)

	var items, barriers int
	s.watch(func(to *process, item *metadv1.Item) {
		if items++; item.GetBarrier() != nil && to.name == "A" {
			barriers++
		}
	})
	memory := func() int { return footprint(s.leader.coordinator, s.process("A").machine, s.process("B").machine) }
	writes := s.store.writes
	s.run(workerTimeout) // by when the barrier shows as overdue
	before := memory()
	s.run(30*time.Second - workerTimeout)
	require.Equal(t, before, memory())
	require.Zero(t, items)
	require.Equal(t, writes, s.store.writes)

	s.process("B").resume()
	s.run(200 * ms)
	require.InDelta(t, 18, barriers, 3, "one an interval at most, and no burst")
}

func TestDeadWorkersAndDroppedJobsLeaveNoKeys(t *testing.T) {
	s := newScene(t, "A")
	s.create(chain("wide", "2", 300))
	s.must(&metadv1.DropJobRequest{Job: "wide"})
	var doomed []*process
	for _, name := range numbered("w", 1000) {
		doomed = append(doomed, s.start(protocol.Config{Name: name, Parallelism: 1}))
	}
	s.run(100 * ms)
	require.Len(t, s.keys("worker/"), 1001)
	for _, p := range doomed {
		p.exit()
	}
	s.run(11 * time.Minute)
	s.settle()
	require.Equal(t, []string{"format", "header", "receipt/r0", "receipt/r1", "worker/0000000001"},
		slices.DeleteFunc(s.keys(""), func(key string) bool { return strings.HasPrefix(key, "event/") }))
	require.Len(t, s.keys("event/"), catalog.MaxEvents)
}

func (s scene) keys(prefix string) (keys []string) {
	for key := range s.store.records {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func TestHungActorIsNamedAndCanBeGotRidOf(t *testing.T) {
	for name, wayOut := range map[string]func(scene){
		"timeout": func(s scene) {
			s.run(checkpointTimeout)
			require.Contains(s.t, s.job("j").LastError, "on worker B, held up by actors")
		},
		"restart":     func(s scene) { s.must(&metadv1.RestartJobRequest{Job: "j"}) },
		"forced drop": func(s scene) { s.must(&metadv1.DropJobRequest{Job: "j", Force: true}) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "A", "B", "C")
			j, r := s.create(chain("j", "6", 3)), s.process("B").runs[0]
			hung := r.stages[1].Actors[1].ID
			r.hang(hung)
			s.run(workerTimeout)

			holdups := s.status(j.ID).Holdups
			require.Len(t, holdups, 3, "all wait for it")
			var blamed []workerslot.ActorID
			for _, h := range holdups {
				blamed = append(blamed, h.Actors...)
			}
			require.Equal(t, []workerslot.ActorID{hung}, blamed)

			wayOut(s)
			s.settle()
			require.True(t, r.stopped)
			require.Zero(t, s.reached["event: worker_lost"])
		})
	}
}
