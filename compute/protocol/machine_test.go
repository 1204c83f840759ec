package protocol_test

import (
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/workerslot"
)

var ok = protocol.Result{}

type textError string

func (e textError) Error() string { return string(e) }

func TestEachItemIsDoneOnceAndAnsweredEachTime(t *testing.T) {
	s := newStory(t)
	for _, stage := range []struct{ item, order, answer string }{
		{`prepare{change_id:1 job_id:1 run:1 ` + fragments + allHere + `}`, "Prepare", `prepared{change_id:1 job_id:1}`},
		{`barrier{epoch:5 job_ids:1 change_id:1}`, "Barrier", `acks{epoch:5 job_ids:1}`},
		{`commit{epoch:5 job_ids:1 confirm:true}`, "Commit", `confirmations{epoch:5 job_ids:1}`},
		{`barrier{epoch:6 previous_epoch:5 job_ids:1}`, "Barrier", `acks{epoch:6 job_ids:1}`},
	} {
		s.step(stage.item)
		s.orders(stage.order)
		s.step(stage.item)
		s.quiet()
		s.finish(stage.order, ok)
		s.reports(stage.answer)

		s.attach(1)
		s.step(stage.item)
		s.reports(stage.answer)
		s.quiet()
	}
}

func TestNoAckBeforeThePreviousEpochIsPublished(t *testing.T) {
	s := running(t)
	s.step(`barrier{epoch:6 previous_epoch:5 job_ids:1}`)
	s.do("Barrier")
	s.reports(`acks{epoch:6 job_ids:1}`)

	s.step(`keep{job_id:1 epochs:5}`, `commit{epoch:6 job_ids:1}`, `barrier{epoch:7 previous_epoch:6 job_ids:1}`)
	require.Equal(t, protocol.Commit{Epoch: 6, Keep: []protocol.Epoch{5}}, s.orders("Commit")[0].Task)
	s.step(`commit{epoch:6 job_ids:1 confirm:true}`) // From a new leader.
	s.quiet()
	s.finish("Commit", ok)
	require.Equal(t, protocol.Barrier{Epoch: 7, Previous: 6}, s.do("Barrier"))
	s.reports(`confirmations{epoch:6 job_ids:1} acks{epoch:7 job_ids:1}`)
}

func TestAnswersOfOneEpochShareAnAck(t *testing.T) {
	s := running(t)
	s.create(2)
	s.create(3)
	s.step(`barrier{epoch:6 previous_epoch:5 job_ids:[3,1,9]}`, `barrier{epoch:7 previous_epoch:5 job_ids:2}`)
	for range s.orders("Barrier", "Barrier", "Barrier") {
		s.finish("Barrier", ok)
	}
	s.step(`barrier{epoch:6 previous_epoch:5 job_ids:1}`)
	s.reports(`acks{epoch:6 job_ids:[1,3]} acks{epoch:7 job_ids:2}`)
}

func TestAWorkerJoinsAJobAndLeavesIt(t *testing.T) {
	s := newStory(t)
	s.step(`prepare{change_id:2 job_id:1 run:1 fragments{id:10 first_epoch:5}` + halfHere + `}`)
	change := s.do("Prepare").(protocol.Prepare).Change
	require.Nil(t, change.Before)
	require.Equal(t, "0-1", change.Gained(10).String())
	s.step(`commit{epoch:7 job_ids:1}`, `barrier{epoch:8 previous_epoch:7 job_ids:1 change_id:2}`, `commit{epoch:7 job_ids:1}`)
	s.do("Barrier")
	s.step(`commit{epoch:8 job_ids:1}`)
	require.Equal(t, protocol.Commit{Epoch: 8, Change: change}, s.do("Commit"))

	s.step(`prepare{change_id:3 job_id:1 run:1 ` + noneHere + `}`)
	require.Equal(t, "0-1", s.do("Prepare").(protocol.Prepare).Change.Lost(10).String())
	s.step(`barrier{epoch:9 previous_epoch:8 job_ids:1 change_id:3}`)
	s.do("Barrier")
	s.hosts(`jobs{job_id:1 run:1 epoch:9 epoch_has_change:true committed_epoch:8}`)
	s.step(`commit{epoch:9 job_ids:1 confirm:true}`)
	s.do("Commit")
	s.orders("Stop")
	s.reports(`confirmations{epoch:9 job_ids:1}`)

	s.hosts(``)
	s.step(`commit{epoch:9 job_ids:1 confirm:true}`)
	s.reports(`confirmations{epoch:9 job_ids:1}`)
}

func TestFragmentsBeginAtTheCreatingBarrier(t *testing.T) {
	s := running(t)
	s.step(`prepare{change_id:2 job_id:1 run:1 stop:true}`)
	change := s.do("Prepare").(protocol.Prepare).Change
	require.EqualValues(t, 5, change.Before.Fragment(10).FirstEpoch)
	require.Equal(t, "0-3", change.Lost(10).String())
	s.hosts(`jobs{job_id:1 run:1 epoch:5 epoch_has_change:true prepared_change_id:2 committed_epoch:5}`)
	s.step(`barrier{epoch:6 previous_epoch:5 job_ids:1 change_id:2}`)
	s.hosts(`jobs{job_id:1 run:1 epoch:6 epoch_has_change:true stopping:true committed_epoch:5}`)
}

func TestRecoveryDoesNotWaitForAHungRun(t *testing.T) {
	s := running(t)
	s.step(`barrier{epoch:6 previous_epoch:5 job_ids:1}`)
	old := s.orders("Barrier")[0].Run
	s.step(`prepare{change_id:2 job_id:1 run:2 ` + fragments + allHere + `}`)
	s.orders("Stop", "Prepare")
	s.finish("Prepare", ok)
	s.reports(`prepared{change_id:2 job_id:1}`)

	s.finish("Barrier", ok)
	s.m.Fail(old, 1, errors.New("late"))
	s.m.Hungry(old)
	s.step(`commit{epoch:5 job_ids:1 confirm:true}`, `assign_splits{job_id:1 fragment_id:10 splits{actor_id:1 id:"a"}}`)
	s.quiet()

	s.step(`start{change_id:2 job_id:1 epoch:5}`, `start{change_id:2 job_id:1 epoch:5}`)
	require.True(t, s.do("Commit").(protocol.Commit).Start)
	s.do("Assign")
	s.reports(`confirmations{epoch:5 job_ids:1}`)
	for _, repeat := range []string{`start{change_id:2 job_id:1 epoch:5}`, `commit{epoch:5 job_ids:1 confirm:true}`} {
		s.step(repeat)
		s.reports(`confirmations{epoch:5 job_ids:1}`)
	}
	s.quiet()
}

func TestAbort(t *testing.T) {
	const prepare, abort = `prepare{change_id:2 job_id:1 run:1 ` + fragments + halfHere + `}`, `abort{change_id:2 job_id:1}`
	t.Run("of a job's only change leaves nothing", func(t *testing.T) {
		s := newStory(t)
		s.step(prepare, abort, `stop{job_id:1}`, `stop{job_id:2}`)
		s.orders("Prepare", "Stop")
		s.finish("Prepare", ok)
		s.quiet()
		s.hosts(``)
	})
	t.Run("interrupts a build, and drops its result", func(t *testing.T) {
		s := running(t)
		s.step(prepare, abort, `barrier{epoch:6 previous_epoch:5 job_ids:1}`)
		s.orders("Prepare", "Interrupt")
		s.finish("Prepare", protocol.Result{Err: errors.New("interrupted")})
		s.do("Abort")
		require.Nil(t, s.do("Barrier").(protocol.Barrier).Change)
		s.reports(`acks{epoch:6 job_ids:1}`)
	})
	t.Run("withdraws a build that has not begun", func(t *testing.T) {
		s := running(t)
		s.step(`barrier{epoch:6 previous_epoch:5 job_ids:1}`, prepare, abort)
		s.do("Barrier")
		s.orders()
	})
	t.Run("is implied by the next Prepare", func(t *testing.T) {
		s := running(t)
		s.step(prepare)
		s.do("Prepare")
		s.step(`prepare{change_id:3 job_id:1 run:1}`, abort)
		s.do("Abort")
		require.Zero(t, s.do("Prepare").(protocol.Prepare).Change.Lost(10).Len())
	})
	t.Run("follows a refusal", func(t *testing.T) {
		s := running(t)
		s.step(prepare)
		s.orders("Prepare")
		s.finish("Prepare", protocol.Result{Err: textError("no \xff")})
		s.do("Abort")
		s.reports(`prepared{change_id:2 job_id:1 error:"no \uFFFD"}`)
		s.hosts(`jobs{job_id:1 run:1 epoch:5 epoch_has_change:true committed_epoch:5}`)
	})
}

func TestFailuresAndLeavingAreRepeated(t *testing.T) {
	s := running(t)
	s.step(`barrier{epoch:6 previous_epoch:5 job_ids:1}`)
	s.m.Fail(s.orders("Barrier")[0].Run, 1, errors.New("broken"))
	s.m.Leave()
	s.orders("Stop")
	const news = `failures{job_id:1 run:1 actor_id:1 error:"broken"} leaving:true`
	s.reports(news)

	s.finish("Barrier", ok)
	s.step(`commit{epoch:5 job_ids:1 confirm:true}`)
	s.quiet()
	s.hosts(`jobs{job_id:1 run:1 epoch:6 error:"broken" committed_epoch:5}`)
	s.reports(news)

	s.step(`stop{job_id:1}`)
	s.quiet()
	s.hosts(``)
}

func TestAMalformedItemFailsOnlyItsJob(t *testing.T) {
	for item, want := range map[string]string{
		`barrier{epoch:7 previous_epoch:6 job_ids:1}`:                      "last commit was 5",
		`barrier{epoch:5 previous_epoch:5 job_ids:1}`:                      "follows epoch 5",
		`commit{epoch:6 job_ids:1}`:                                        "has not acknowledged",
		`start{change_id:9 job_id:1 epoch:5}`:                              "is running",
		`list_splits{job_id:1 fragment_id:11}`:                             "not one of the job's sources",
		`assign_splits{job_id:1 fragment_id:10 splits{actor_id:9 id:"a"}}`: "not on this worker",
	} {
		s := running(t)
		s.create(2)
		s.step(item, ``, `barrier{epoch:6 previous_epoch:5 job_ids:2}`)
		s.orders("Stop", "Barrier")
		s.finish("Barrier", ok)
		report := s.m.Report()
		require.Len(t, report.GetFailures(), 1, item)
		require.Contains(t, report.GetFailures()[0].GetError(), want)
		require.Equal(t, []uint32{2}, report.GetAcks()[0].GetJobIds())
	}
}

func TestAMalformedPrepareIsRefused(t *testing.T) {
	const edge = `edges{from_fragment_id:10 to_fragment_id:11}`
	far := strings.Replace(allHere, "10", "11", 1)
	for body, want := range map[string]string{
		allHere:                                 "fragments are missing",
		fragments:                               "has no layout",
		fragments + fragments + allHere:         "given twice",
		fragments + allHere + edge:              "an end with no layout",
		fragments + allHere + far + edge + edge: "given twice",
		fragments + strings.Replace(allHere, "run_actors:[0]", "run_actors:[1]", 1): "has no actor",
		fragments + strings.Replace(allHere, "[4]", "[4294967295]", 1):              "too long",
		fragments + strings.Replace(allHere, "worker_ids:[1]", "", 1):               "differ in length",
	} {
		s := newStory(t)
		s.step(`prepare{change_id:1 job_id:1 run:1 ` + body + `}`)
		require.Contains(t, s.m.Report().GetPrepared()[0].GetError(), want)
		s.quiet()
		s.hosts(``)
	}
}

func TestWelcomeIsFenced(t *testing.T) {
	s := running(t)
	s.attach(4)
	s.equal(`protocol_version:1 name:"w1" parallelism:1 process_nonce:7 cluster_id:"c" incarnation:3 term:4
		jobs{job_id:1 run:1 epoch:5 epoch_has_change:true committed_epoch:5}`, s.m.Hello())
	require.ErrorContains(t, s.m.Welcome(&metadv1.Welcome{ProtocolVersion: 1, ClusterId: "c", Term: 3}), "term 4 has begun")
	require.ErrorContains(t, s.m.Welcome(&metadv1.Welcome{ProtocolVersion: 1, ClusterId: "d", Term: 9}), "of cluster d")
	s.step(`stop{job_id:1}`)
	s.m.Tick()
	s.quiet()

	require.NoError(t, s.m.Welcome(&metadv1.Welcome{ProtocolVersion: 1, ClusterId: "c", Term: 5, WorkerId: 2}))
	s.orders("Stop")
}

func TestHoldupsComeFromTheSecondTick(t *testing.T) {
	s := running(t)
	s.step(`barrier{epoch:6 previous_epoch:5 job_ids:1}`)
	s.orders("Barrier")
	s.m.Tick()
	s.orders()
	s.reports(``)
	s.m.Tick()
	s.m.Tick()
	s.orders("Probe")
	s.finish("Probe", protocol.Result{Busy: []workerslot.ActorID{1}})
	s.reports(`holdups{job_id:1 epoch:6 actor_ids:1}`)

	s.m.Tick()
	s.orders("Probe")
	s.finish("Barrier", ok)
	s.finish("Probe", protocol.Result{Busy: []workerslot.ActorID{1}})
	s.m.Tick()
	s.orders()
	s.reports(`acks{epoch:6 job_ids:1}`)
}

func TestASlowCommitSaysWhatIsInItsWay(t *testing.T) {
	s := running(t)
	s.step(`barrier{epoch:6 previous_epoch:5 job_ids:1}`)
	s.do("Barrier")
	s.step(`commit{epoch:6 job_ids:1}`)
	s.orders("Commit")
	s.m.Tick()
	s.orders() // Nothing waits for this Commit yet.
	s.reports(`acks{epoch:6 job_ids:1}`)

	s.step(`commit{epoch:6 job_ids:1 confirm:true}`)
	s.m.Tick()
	require.Equal(t, protocol.Probe{Commit: true}, s.orders("Probe")[0].Task)
	s.finish("Probe", protocol.Result{Busy: []workerslot.ActorID{1}, Obstacle: errors.New("no bucket")})
	s.reports(`holdups{job_id:1 epoch:6 reason:"no bucket"}`)

	s.m.Tick()
	s.orders("Probe")
	s.finish("Commit", ok)
	s.finish("Probe", protocol.Result{Obstacle: errors.New("no bucket")})
	s.m.Tick()
	s.orders()
	s.reports(`confirmations{epoch:6 job_ids:1}`)
}

func TestForget(t *testing.T) {
	s := newStory(t)
	s.step(`forget{fragment_ids:[3,4]}`, `forget{fragment_ids:3}`)
	require.Equal(t, protocol.Forget{Cluster: "c", Fragment: 3}, s.orders("Forget", "Forget")[0].Task)
	s.finish("Forget", ok)
	s.finish("Forget", protocol.Result{Err: errors.New("read-only")})
	s.reports(`forgotten_fragment_ids:3`)
	s.step(`forget{fragment_ids:4}`)
	s.orders("Forget")
}

// BenchmarkCheckpoint takes 250 jobs through a barrier and its commit.
func BenchmarkCheckpoint(b *testing.B) {
	s := newStory(b)
	var jobs []uint32
	for job := 1; job <= 250; job++ {
		s.create(job)
		jobs = append(jobs, uint32(job))
	}
	for epoch := uint64(6); b.Loop(); epoch++ {
		for _, item := range []*metadv1.Item{
			{Kind: &metadv1.Item_Barrier{Barrier: &metadv1.Barrier{Epoch: epoch, PreviousEpoch: epoch - 1, JobIds: jobs}}},
			{Kind: &metadv1.Item_Commit{Commit: &metadv1.Commit{Epoch: epoch, JobIds: jobs}}},
		} {
			s.m.Step(&metadv1.Step{Items: []*metadv1.Item{item}})
			for _, order := range s.m.AppendOrders(nil) {
				s.m.Done(order, ok)
			}
		}
		require.Len(b, s.m.Report().GetAcks()[0].GetJobIds(), len(jobs))
	}
}
