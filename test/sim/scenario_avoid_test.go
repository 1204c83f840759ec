package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/compute/protocol"
)

func (s scene) add(name string) { s.join(protocol.Config{Name: name, Parallelism: 2}) }

func (s scene) avoidance(name string) *catalog.Avoidance {
	return s.store.catalog.WorkerNamed(name).Avoidance
}

func (s scene) avoided() (names []string) {
	for w := range s.store.catalog.Workers() {
		if w.Avoided() {
			names = append(names, w.Name)
		}
	}
	return names
}

func (s scene) untilAvoided(name string, limit time.Duration) {
	s.t.Helper()
	s.until(name+" is avoided", limit, func() bool { return slices.Contains(s.avoided(), name) })
}

// untilRecovered waits for a checkpoint of a later run than the job has now.
func (s scene) untilRecovered(job string, limit time.Duration) {
	s.t.Helper()
	run, epoch := s.job(job).Run, s.job(job).Committed
	s.until(job+" commits again", limit, func() bool {
		j := s.job(job)
		if j.Run == run {
			epoch = j.Committed
		}
		return j.Committed > epoch
	})
}

// gaps lets time pass, and returns the waits between a job's commits that were over three intervals.
func (s scene) gaps(job string, d time.Duration) (gaps []time.Duration) {
	last := s.job(job).CommittedAt
	s.runUntil(d, func() bool {
		at := s.job(job).CommittedAt
		if at.Sub(last) > 3*interval {
			gaps = append(gaps, at.Sub(last))
		}
		last = at
		return false
	})
	require.Less(s.t, dawn.Add(s.now).Sub(last), 3*interval, "it has stopped committing")
	return gaps
}

func TestAJoinerThatIsCaughtBeforeTheBarrierRestartsNothing(t *testing.T) {
	for _, d := range []defect{
		{worker: "C", step: inPrepare, tells: true},
		{worker: "C", step: inPrepare},
		{worker: "A", peer: "C", step: inSending, tells: true},
		{worker: "C", peer: "B", step: inSending, tells: true},
	} {
		t.Run(d.String(), func(t *testing.T) {
			s := newScene(t, "A", "B")
			s.create(chain("j", "adaptive", 2))
			s.afflict(d)
			s.add("C")
			s.untilAvoided("C", 2*workerTimeout)
			require.Equal(t, []catalog.JobID{s.job("j").ID}, s.avoidance("C").Jobs)
			require.False(t, s.avoidance("C").All, "one dataflow speaks only for itself")

			s.create(chain("k", "adaptive", 2))
			if len(s.actors("k")) == 3 {
				s.must(&metadv1.RestartJobRequest{Job: "k"})
			}
			require.True(t, s.avoidance("C").All)
			require.Empty(t, s.gaps("j", 30*time.Second))
			require.Equal(t, []string{"C"}, s.avoided())
			require.Equal(t, map[string]int{"A": 2, "B": 2}, s.actors("j"))
			require.Zero(t, s.job("j").Restarts)
		})
	}
}

func TestAJoinerThatHangsCostsOneShortWait(t *testing.T) {
	s := newScene(t, "A", "B")
	s.create(chain("j", "adaptive", 2))
	s.create(chain("k", "adaptive", 2))
	s.afflict(defect{worker: "C", step: inPrepare, hangs: true})
	s.add("C")
	gaps := s.gaps("j", 40*time.Second)
	require.Len(t, gaps, 1)
	require.LessOrEqual(t, gaps[0], 2*workerTimeout+interval)
	require.True(t, s.avoidance("C").All)

	s.must(&metadv1.DrainWorkersRequest{Workers: []string{"A"}})
	s.run(2 * interval)
	require.Equal(t, map[string]int{"B": 2}, s.actors("j"))
	require.Zero(t, s.job("j").Restarts+s.job("k").Restarts)
}

func TestAJoinerThatIsOnlySlowGetsLongerNextTime(t *testing.T) {
	s := newScene(t, "A", "B")
	s.create(chain("j", "adaptive", 2))
	s.afflict(defect{worker: "C", step: inPrepare, hangs: true})
	s.add("C")
	gaps := s.gaps("j", 5*time.Minute)
	require.Len(t, gaps, 3, "after one minute, and after two more")
	for i, want := range []time.Duration{10 * time.Second, 20 * time.Second, 30 * time.Second} {
		require.InDelta(t, want, gaps[i], float64(2*interval))
	}
}

func TestARecoveryGetsPastAWorkerThatHangs(t *testing.T) {
	s := newScene(t, "A", "B", "C")
	s.create(chain("j", "6", 2))
	s.afflict(defect{worker: "C", step: inPrepare, hangs: true})
	s.process("A").exit()
	s.untilRecovered("j", workerTimeout+30*time.Second+3*interval)
	require.Equal(t, map[string]int{"B": 6}, s.actors("j"))
	s.untilAvoided("C", interval)
	require.Contains(t, s.avoidance("C").Reason, "the prepare timed out after 30s on worker C")
}

func TestAHostThatTurnsBadIsFoundByExperiment(t *testing.T) {
	for _, d := range []defect{
		{worker: "A", step: inBarrier, tells: true}, {worker: "A", step: inBarrier}, {worker: "A", step: inCommit},
	} {
		t.Run(d.String(), func(t *testing.T) {
			s := newScene(t, "A", "B", "C")
			s.create(chain("fixed", "6", 2))
			s.create(chain("adaptive", "adaptive", 2))
			s.afflict(d)
			s.untilAvoided("A", 3*workerTimeout)
			require.Empty(t, s.gaps("fixed", 30*time.Second))
			require.True(t, s.avoidance("A").All)
			require.Equal(t, map[string]int{"B": 3, "C": 3}, s.actors("fixed"))
			require.Equal(t, map[string]int{"B": 2, "C": 2}, s.actors("adaptive"))
			require.LessOrEqual(t, s.job("fixed").Restarts, 2)
		})
	}
}

func TestOfACutLinkTheNewerEndIsAvoided(t *testing.T) {
	for _, d := range []defect{{worker: "A", peer: "B"}, {worker: "B", peer: "A"}, {worker: "A", peer: "B", bothWays: true}} {
		s := newScene(t, "A", "B")
		s.create(chain("j", "4", 2))
		d.step, d.tells = inSending, true
		s.afflict(d)
		s.untilRecovered("j", 2*workerTimeout)
		s.untilAvoided("B", interval)
		require.Equal(t, map[string]int{"A": 4}, s.actors("j"))
		require.Equal(t, 1, s.job("j").Restarts)
	}
}

func TestADrainAndARescheduleGetPastACutLink(t *testing.T) {
	for request, want := range map[string]map[string]int{"drain A": {"B": 3, "C": 3}, "drain B": {"A": 3, "C": 3}, "reschedule": {"A": 3, "C": 3}} {
		t.Run(request, func(t *testing.T) {
			s := newScene(t, "A", "B", "C")
			s.create(chain("j", "6", 2))
			s.afflict(defect{worker: "A", peer: "B", step: inSending, bothWays: true, tells: true})
			s.run(2 * interval)
			if request == "reschedule" {
				s.ask(plan("j/f0:[B:-2,A:+1,C:+1]"))
			} else {
				s.ask(&metadv1.DrainWorkersRequest{Workers: []string{request[len("drain "):]}})
			}
			s.untilRecovered("j", 2*workerTimeout)
			require.Equal(t, want, s.actors("j"))
			require.NoError(t, s.await(s.calls[len(s.calls)-1]).err)
		})
	}
}

func TestADrainGetsPastAHostThatHangsInEveryChange(t *testing.T) {
	s := newScene(t, "A", "B", "C")
	s.create(chain("j", "6", 2))
	s.afflict(defect{worker: "A", step: inPrepare, hangs: true})
	s.must(&metadv1.DrainWorkersRequest{Workers: []string{"A"}})
	s.untilRecovered("j", 65*time.Second)
	require.Equal(t, map[string]int{"B": 3, "C": 3}, s.actors("j"))
}

func TestAJobThatFailsEverywhereBlamesNoWorkerAndKeepsItsPlace(t *testing.T) {
	for _, at := range []step{inPrepare, inLoad, inBarrier} {
		t.Run(string(at), func(t *testing.T) {
			s := newScene(t, "A", "B", "C")
			s.create(chain("bad", "3", 1))
			s.create(chain("good", "6", 2))
			s.must(plan("bad/f0:[A:+2]"))
			good := s.job("good")
			s.afflict(defect{job: "bad", step: at})
			s.ask(&metadv1.RestartJobRequest{Job: "bad"})
			require.Empty(t, s.gaps("good", 4*time.Minute))
			require.Equal(t, at != inPrepare, s.reached["event: experiment"] > 0, "what all refuse needs no experiment")
			require.Zero(t, s.reached["event: worker_avoided"])
			require.Equal(t, good.Revision, s.job("good").Revision)
			require.Zero(t, s.job("good").Restarts)

			s.afflict(defect{})
			s.settle()
			require.Equal(t, map[string]int{"A": 3, "B": 1, "C": 1}, s.actors("bad"))
			require.Empty(t, s.avoided())
		})
	}
}

func TestAWorkerWhoseProcessKeepsCrashingIsAvoided(t *testing.T) {
	s := newScene(t, "A", "B", "C")
	s.create(chain("j", "adaptive", 2))
	for range 15 {
		s.process("C").exit()
		s.add("C")
		s.run(3 * time.Second)
	}
	require.Equal(t, []string{"C"}, s.avoided())
	require.Equal(t, 3, s.job("j").Restarts)
}

// avoidC returns a scene in which all jobs avoid C, whose defect has been mended since.
func avoidC(t *testing.T) scene {
	s := newScene(t, "A", "B")
	for _, name := range numbered("j", 3) {
		s.create(chain(name, "adaptive", 2))
	}
	s.afflict(defect{worker: "C", step: inPrepare, tells: true})
	s.add("C")
	s.run(2 * interval)
	require.True(t, s.avoidance("C").All)
	s.afflict(defect{})
	return s
}

func (s scene) jobsOnC() (n int) {
	for j := range s.store.catalog.Jobs() {
		n += min(s.actors(j.Name)["C"], 1)
	}
	return n
}

func TestAvoidanceOutlivesALeaderAndEndsOneDataflowAtATime(t *testing.T) {
	s := avoidC(t)
	until := s.avoidance("C").Until
	s.leader.end()
	s.until("a job returns", time.Minute+2*interval, func() bool { return s.jobsOnC() > 0 })
	require.False(t, dawn.Add(s.now).Before(until))
	require.Empty(t, s.avoided())
	s.run(2 * workerTimeout)
	require.Equal(t, 1, s.jobsOnC())
	s.until("all have returned", time.Minute, func() bool { return s.jobsOnC() == 3 })
	s.until("it is forgotten", 31*time.Minute, func() bool { return s.avoidance("C") == nil })
}

func TestUncordonOrANewProcessEndsAvoidance(t *testing.T) {
	for _, mend := range []func(scene){
		func(s scene) { s.must(&metadv1.UncordonWorkersRequest{Workers: []string{"C"}}) },
		func(s scene) { s.process("C").exit(); s.add("C") },
	} {
		s := avoidC(t)
		mend(s)
		s.run(2 * interval)
		require.Nil(t, s.avoidance("C"))
		require.Equal(t, 3, s.jobsOnC())
		require.Equal(t, 1, s.reached["event: worker_cleared"])
	}
}

func TestAvoidanceYieldsWhenNothingElseHasRoom(t *testing.T) {
	s := avoidC(t)
	s.must(&metadv1.DrainWorkersRequest{Workers: []string{"A", "B"}})
	s.run(2 * interval)
	require.Equal(t, map[string]int{"C": 2}, s.actors("j0"))
	require.Contains(t, s.must(&metadv1.CreateJobRequest{Spec: chain("new", "1", 1)}).GetNotes()[0], "worker C gets actors, though it is avoided")

	s = avoidC(t)
	s.process("A").exit()
	s.process("B").exit()
	s.untilRecovered("j0", 2*workerTimeout)
	require.Equal(t, map[string]int{"C": 2}, s.actors("j0"))
}

func TestADrainWithOnlyAHangingWorkerToGoToLetsTheJobCommit(t *testing.T) {
	s := newScene(t, "A", "B")
	s.create(chain("j", "1", 1))
	host, other := "A", "B"
	if s.actors("j")[host] == 0 {
		host, other = other, host
	}
	s.afflict(defect{worker: other, step: inPrepare, hangs: true})
	s.must(&metadv1.DrainWorkersRequest{Workers: []string{host}})
	s.until("the drain pauses", time.Minute, func() bool { return s.reached["event: auto_scale_paused"] > 0 })
	s.run(2 * interval)
	require.Empty(t, s.gaps("j", 30*time.Second))

	s.afflict(defect{})
	s.until("the drain gets through", 2*time.Minute, func() bool { return s.actors("j")[other] == 1 })
}

func TestADrainKeepsOffTheSuspectOfAnExperiment(t *testing.T) {
	s := newScene(t, "A", "B", "C")
	s.create(chain("j", "6", 2))
	s.afflict(defect{worker: "C", step: inBarrier})
	s.until("the job runs without C", time.Minute, func() bool { return s.actors("j")["C"] == 0 })
	s.must(&metadv1.DrainWorkersRequest{Workers: []string{"A"}})
	s.untilAvoided("C", time.Minute)
	require.Zero(t, s.reached["event: experiment_failed"])
	require.Equal(t, map[string]int{"B": 6}, s.actors("j"))
}

func TestOverHalfOfTheWorkersAreNeverAvoided(t *testing.T) {
	s := newScene(t)
	s.joinWith("a1=x")
	s.create(chain("j", "adaptive", 2))
	s.joinWith("a2=y a3=z")
	s.run(50 * time.Second)
	require.Len(t, s.avoided(), 1)
	require.Equal(t, 1, s.reached["event: auto_scale_paused"])
	require.Equal(t, 1, s.reached["event: reschedule_failed"])
	require.Zero(t, s.job("j").Restarts)
}
