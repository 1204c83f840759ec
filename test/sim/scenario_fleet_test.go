package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
)

// loads returns the actors of all jobs on each worker, in the order of the workers' ids.
func (s scene) loads() (actors []int) {
	for w := range s.store.catalog.Workers() {
		actors = append(actors, s.store.catalog.Load(w.ID).Actors)
	}
	return actors
}

func (s scene) restarts() (n int) {
	for j := range s.store.catalog.Jobs() {
		n += j.Restarts
	}
	return n
}

// newFleet returns three workers, which each have two actors of each fragment of three fixed jobs.
func newFleet(t *testing.T) scene {
	s := newScene(t, "A", "B", "C")
	for _, name := range numbered("j", 3) {
		s.create(chain(name, "6", 2))
	}
	return s
}

func TestAWorkerThatKeepsGettingCutOffCostsTwoRestarts(t *testing.T) {
	s := newScene(t, "A", "B", "C")
	s.create(chain("j", "adaptive", 2))
	for range 8 {
		s.process("C").isolate()
		s.run(7 * time.Second)
		s.process("C").unreachable = false
		s.run(3 * time.Second)
	}
	require.Equal(t, 2, s.job("j").Restarts)
	require.Contains(t, s.avoidance("C").Reason, "it keeps getting lost")
	s.until("the job is back on it", time.Minute+interval, func() bool { return s.actors("j")["C"] == 2 })
}

func TestAFleetThatReturnsTogetherRestartsWhereItWas(t *testing.T) {
	for name, c := range map[string]struct{ stop, start func(scene, *process) }{
		"stopped": {func(_ scene, p *process) { p.exit() }, func(s scene, p *process) { s.start(p.spec) }},
		"cut off": {func(_ scene, p *process) { p.isolate() }, func(_ scene, p *process) { p.unreachable = false }},
		"frozen":  {func(_ scene, p *process) { p.frozen = true }, func(_ scene, p *process) { p.thaw() }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFleet(t)
			revision := s.store.catalog.Header().Revision
			for round := 1; round <= 3; round++ { // and it does not count as flapping
				fleet := []*process{s.process("A"), s.process("B"), s.process("C")}
				for _, p := range fleet {
					c.stop(s, p)
				}
				s.run(9 * time.Second)
				for _, p := range fleet {
					c.start(s, p)
					s.run(450 * ms)
				}
				s.settle()
				require.Equal(t, revision, s.store.catalog.Header().Revision, "no actor moves")
				require.Equal(t, 3*round, s.restarts())
				s.run(3 * workerTimeout)
			}
			require.Empty(t, s.avoided())
		})
	}
}

// pileUp has the fleet stop, and return seconds apart.
func (s scene) pileUp(capabilities ...[]metadv1.Capability) {
	for _, name := range []string{"A", "B", "C"} {
		s.process(name).exit()
	}
	s.run(9 * time.Second)
	for i, name := range []string{"A", "B", "C"} {
		spec := protocol.Config{Name: name, Parallelism: 2}
		if capabilities != nil {
			spec.Capabilities = capabilities[i]
		}
		s.join(spec)
		s.run(4 * time.Second)
	}
	require.Equal(s.t, []int{36, 0, 0}, s.loads())
}

func TestAFleetThatReturnsApartIsEvenedOutAtAPace(t *testing.T) {
	s := newFleet(t)
	s.pileUp()
	restarts := s.restarts()
	s.until("one job has moved", 15*time.Second, func() bool { return s.reached["event: even_out"] == 1 })
	s.run(900 * ms)
	require.Equal(t, 1, s.reached["event: even_out"])
	s.run(3 * time.Second)
	require.Equal(t, []int{12, 12, 12}, s.loads())
	require.Equal(t, restarts, s.restarts())
}

func TestARolledFleetIsEvenedOut(t *testing.T) {
	s := newFleet(t)
	for _, name := range []string{"A", "B", "C"} {
		p := s.process(name)
		p.leave()
		s.until("it has left", workerTimeout, func() bool { return p.ended })
		s.add(name)
		s.run(3 * time.Second)
	}
	require.Equal(t, []int{18, 18, 0}, s.loads())
	s.run(20 * time.Second)
	require.Equal(t, []int{12, 12, 12}, s.loads())
	require.Zero(t, s.restarts())
}

func TestWhatIsNotEvenedOut(t *testing.T) {
	all := metadv1.Capabilities()
	for name, c := range map[string]struct {
		prepare      func(scene)
		capabilities [][]metadv1.Capability
		want         []int
	}{
		"anything, without auto-scale": {
			prepare: func(s scene) { s.config.AutoScale = false; s.leader.end() }, want: []int{36, 0, 0},
		},
		"a custom group": {
			prepare: func(s scene) { s.must(plan("j0/f0:[A:+1,B:-1]")) }, want: []int{16, 10, 10},
		},
		"onto a worker of the first release, from a newer one": {
			prepare: func(scene) {}, capabilities: [][]metadv1.Capability{all, nil, all}, want: []int{18, 0, 18},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFleet(t)
			c.prepare(s)
			s.run(interval)
			s.pileUp(c.capabilities...)
			s.run(time.Minute)
			require.Equal(t, c.want, s.loads())
		})
	}
}

func TestAClusterThatIsAboutEvenIsLeftAlone(t *testing.T) {
	s := newScene(t, "A", "B")
	s.create(chain("early", "4", 2))
	s.add("C")
	for _, name := range numbered("j", 3) {
		s.create(chain(name, "6", 2))
	}
	s.run(time.Minute)
	require.Equal(t, []int{16, 16, 12}, s.loads())
	require.NotEmpty(t, s.must(&metadv1.RebalanceRequest{DryRun: true}).GetFragments())
}

func TestAnEphemeralWorkerLeavesNothingBehind(t *testing.T) {
	s := newScene(t, "A", "kept")
	for _, name := range []string{"leaves", "dies"} {
		s.join(protocol.Config{Name: name, Parallelism: 2, Labels: map[string]string{"metad.ephemeral": "true"}})
	}
	s.create(chain("j", "adaptive", 1))
	s.must(&metadv1.DrainWorkersRequest{Workers: []string{"kept", "leaves", "dies"}})
	s.process("kept").leave()
	s.process("leaves").leave()
	s.until("A has all", time.Minute, func() bool { return len(s.actors("j")) == 1 })
	s.process("dies").exit()
	listed := func(name string) bool { return s.store.catalog.WorkerNamed(name) != nil }
	s.until("the one that left is forgotten", 3*s.config.WorkerTimeout, func() bool { return !listed("leaves") })
	require.True(t, listed("dies"), "an operator should see that it was lost")
	s.until("the one that died is forgotten", 11*time.Minute, func() bool { return !listed("dies") })
	require.True(t, listed("kept"), "it is to be cordoned when it returns")
}

func TestADrainDoesWhatItsDryRunSaid(t *testing.T) {
	s := newFleet(t)
	s.create(chain("elastic", "adaptive", 2))
	want := s.loads()
	for _, f := range s.must(&metadv1.DrainWorkersRequest{Workers: []string{"C"}, DryRun: true}).GetFragments() {
		for _, w := range f.GetWorkers() {
			want[w.GetWorkerId()-1] += int(w.GetActorsAfter()) - int(w.GetActorsBefore())
		}
	}
	require.False(t, s.store.catalog.WorkerNamed("C").Cordoned)
	s.must(&metadv1.DrainWorkersRequest{Workers: []string{"C"}})
	s.settle()
	require.Equal(t, want, s.loads())
	require.Zero(t, want[2])
}
