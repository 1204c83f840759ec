package sim

import (
	"bytes"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/compute/protocol"
)

func TestWorkersThatJoinTogetherCauseOneChange(t *testing.T) {
	s := newScene(t, "A", "B")
	s.create(chain("j", "adaptive", 2))
	for _, name := range []string{"C", "D", "E"} {
		s.join(protocol.Config{Name: name, Parallelism: 2})
		s.run(300 * ms)
	}
	s.until("the job follows", 2*time.Second, func() bool { return len(s.actors("j")) == 5 })
	s.settle()
	require.Equal(t, 1, s.reached["event: auto_scale"])
	require.Zero(t, s.job("j").Restarts)
}

func TestOneDataflowGetsTheLastPlace(t *testing.T) {
	s := newScene(t, "A")
	s.create(chain("x", "1", 1))
	s.create(chain("y", "1", 1))
	s.join(protocol.Config{Name: "B", Parallelism: 2, MaxActors: 1})
	x, y := s.ask(plan("x/f0:[B:+1]")), s.ask(plan("y/f0:[B:+1]"))
	require.True(t, errors.Is(s.await(y).err, catalog.ErrNoRoom), "%v", y.err)
	require.False(t, x.done, "the place was only prepared")
	require.NoError(t, s.await(x).err)
	s.settle()
}

func TestWorkerWithPreparedActorsCannotBeRemoved(t *testing.T) {
	s := newScene(t, "A")
	s.create(chain("j", "1", 1))
	b := s.join(protocol.Config{Name: "B", Parallelism: 2})
	s.weather.stuckWorker = "B"
	reschedule := s.ask(plan("j/f0:[B:+1]"))
	s.until("B is building", interval, func() bool { return len(b.runs) > 0 })
	require.ErrorContains(t, s.await(s.ask(&metadv1.RemoveWorkersRequest{Workers: []string{"B"}})).err, "still hosts 1 actors")

	require.Error(t, s.await(reschedule).err)
	s.must(&metadv1.RemoveWorkersRequest{Workers: []string{"B"}})
	s.settle()
	require.Equal(t, metadv1.Dismissal_REASON_REMOVED, b.dismissal.GetReason())
}

func TestAllWorkersDieAndReturnOneByOne(t *testing.T) {
	s := newScene(t)
	names := []string{"A", "B", "C"}
	join := func(name string) { s.join(protocol.Config{Name: name, Parallelism: 2, MaxActors: 4}) }
	for _, name := range names {
		join(name)
	}
	j := s.create(chain("j", "6", 2))
	for _, name := range names {
		s.process(name).exit()
	}
	s.run(2 * workerTimeout)
	require.Contains(t, s.status(j.ID).Error, "waiting for workers")
	for _, name := range names {
		require.True(t, s.status(j.ID).Recovering)
		if name != "A" {
			require.Contains(t, s.status(j.ID).Error, "max_actors")
		}
		join(name)
		s.run(2 * time.Second)
	}
	s.settle()
	require.Equal(t, map[string]int{"A": 2, "B": 2, "C": 2}, s.actors("j"))
	require.Equal(t, 1, s.job("j").Restarts)
}

// At every save of every epoch, the audit holds that no vnode or split has a second owner, and at
// every commit that none is left without one.
func TestWorkerReturnsWithHalfItsParallelism(t *testing.T) {
	for name, depart := range map[string]func(scene, *process){
		"in time":         func(_ scene, old *process) { old.exit() },
		"once it is lost": func(s scene, old *process) { old.exit(); s.run(2 * workerTimeout) },
		"beside a zombie": func(_ scene, old *process) { old.frozen = true },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "A")
			old := s.join(protocol.Config{Name: "B", Parallelism: 4})
			source, spec := s.reading("j", "adaptive")
			source.addMany(6, endless)
			s.create(spec)
			s.create(chain("fixed", "6", 1))
			s.settle()
			require.Equal(t, map[string]int{"A": 2, "B": 4}, s.actors("j"))

			s.hold("B")
			depart(s, old)
			s.join(protocol.Config{Name: "B", Parallelism: 2})
			old.resume()
			old.thaw()
			s.settle()
			require.Equal(t, map[string]int{"A": 2, "B": 2}, s.actors("j"))
			require.Len(t, s.job("fixed").Fragments[0].Layout.Actors(), 6)
		})
	}
}

func TestPlanOfZerosWritesNothing(t *testing.T) {
	s := newScene(t, "A", "B")
	spec := chain("j", "adaptive", 1)
	spec.CheckpointInterval = durationpb.New(time.Hour)
	s.create(spec)
	s.run(interval)
	writes := s.store.writes
	require.Empty(t, s.must(plan("j/f0:[A:0,B:0]")).GetFragments())
	s.run(interval)
	require.Equal(t, writes, s.store.writes)
}

func TestDrainGoesAsFarAsCapsAllow(t *testing.T) {
	s := newScene(t)
	names := numbered("w", 10)
	for _, name := range names {
		s.join(protocol.Config{Name: name, Parallelism: 2, MaxActors: 4})
	}
	s.create(chain("j", "10", 2))
	s.must(&metadv1.DrainWorkersRequest{Workers: names[:8]})
	s.settle()

	var empty, waiting int
	for _, name := range names[:8] {
		if id := s.store.catalog.WorkerNamed(name).ID; s.leader.view.Actors(id) == 0 {
			empty++
		} else {
			require.Contains(t, s.leader.view.Waiting(id), "max_actors")
			waiting++
		}
	}
	require.Equal(t, []int{5, 3}, []int{empty, waiting})
	require.Equal(t, catalog.Run(1), s.job("j").Run)
}

func TestRollingRestartRestartsNoJob(t *testing.T) {
	s := newScene(t, "A", "B", "C")
	s.create(chain("fixed", "3", 2))
	s.create(chain("adaptive", "adaptive", 2))
	for _, p := range slices.Clone(s.processes) {
		p.leave()
		s.until("it has left", interval, func() bool { return p.ended })
		s.join(p.spec)
	}
	s.settle()
	require.Zero(t, s.reached["event: recovery"])
	require.Equal(t, map[string]int{"A": 2, "B": 2, "C": 2}, s.actors("adaptive"))
}

func TestAdaptiveJobTakesRoomThatAnotherGivesUp(t *testing.T) {
	s := newScene(t)
	s.join(protocol.Config{Name: "A", Parallelism: 4, MaxActors: 5})
	s.create(chain("fixed", "4", 1))
	s.create(chain("adaptive", "adaptive", 1))
	require.Equal(t, map[string]int{"A": 1}, s.actors("adaptive"))
	s.run(workerTimeout)
	s.must(&metadv1.ScaleJobRequest{Job: "fixed", Parallelism: "1"})
	s.settle()
	require.Equal(t, map[string]int{"A": 4}, s.actors("adaptive"))
}

func TestConfigIsStoredOnceAndSentOnceToAWorker(t *testing.T) {
	s := newScene(t)
	for _, name := range []string{"A", "B"} {
		s.join(protocol.Config{Name: name, Parallelism: 128})
	}
	config, sent := bytes.Repeat([]byte("x"), 64<<10), map[string]int{}
	s.watch(func(to *process, item *metadv1.Item) {
		for _, f := range item.GetPrepare().GetFragments() {
			sent[to.name] += bytes.Count(f.GetConfig(), config)
		}
	})
	spec := chain("j", "256", 1)
	spec.Fragments[0].Config = config
	s.create(spec)
	s.join(protocol.Config{Name: "C", Parallelism: 2})
	s.must(plan("j/f0:[A:-2,C:+2]"))
	s.must(plan("j/f0:[B:-1,C:+1]"))
	s.leader.end()
	s.settle()
	require.Equal(t, map[string]int{"A": 1, "B": 1, "C": 1}, sent)
	require.Equal(t, 1, bytes.Count(bytes.Join(slices.Collect(maps.Values(s.store.records)), []byte{0}), config))
}
