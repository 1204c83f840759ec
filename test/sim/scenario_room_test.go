package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
)

func TestAJobThatCannotGrowKeepsNoOtherFromFollowing(t *testing.T) {
	s := newScene(t, "A")
	s.create(chain("broken", "adaptive", 1))
	names := numbered("j", 30)
	for _, name := range names {
		s.create(chain(name, "adaptive", 1))
	}
	s.run(3 * time.Second)
	s.weather.brokenJob = "broken"
	s.join(protocol.Config{Name: "B", Parallelism: 2})
	s.until("the first job follows", time.Second, func() bool { return len(s.actors(names[0])) == 2 })
	s.until("the last job follows in the same sweep", 90*ms, func() bool { return len(s.actors(names[29])) == 2 })
}

func TestACappedJobTakesThePlacesThatAnotherFrees(t *testing.T) {
	s := newScene(t)
	s.join(protocol.Config{Name: "A", Parallelism: 4, MaxActors: 4})
	s.create(chain("fixed", "3", 1))
	s.run(3 * time.Second)
	s.create(chain("adaptive", "adaptive", 1))
	for want := 1; want < 3; want++ {
		require.Equal(t, want, s.actors("adaptive")["A"])
		s.must(plan("fixed/f0:[A:-1]"))
		s.until("the job follows", time.Second, func() bool { return s.actors("adaptive")["A"] == want+1 })
	}
	s.settle()
}

func TestACappedJobTakesThePlaceThatCameFreeWhileItsStateWasCopied(t *testing.T) {
	s := newScene(t)
	s.vnodeBytes, s.warmTime = 1<<20, copyTime
	s.joinWarming("a")
	s.create(chain("j", "adaptive", 1))
	s.run(3 * time.Second)

	zone := map[string]string{"zone": "b"}
	s.join(protocol.Config{Name: "b", Parallelism: 2, MaxActors: 3, Labels: zone, Capabilities: metadv1.Capabilities()})
	fixed := chain("fixed", "2", 1)
	fixed.Placement = zone
	s.create(fixed)
	copying := func() bool {
		_, warming := s.warming()
		return warming
	}
	s.until("j grows into b's last place", time.Second, copying)
	s.must(plan("fixed/f0:[b:-1]"))
	require.True(t, copying())

	s.settle()
	require.Equal(t, map[string]int{"a": 2, "b": 2}, s.actors("j"))
}

func TestADrainThatKeepsFailingBacksOff(t *testing.T) {
	s := newScene(t)
	s.join(protocol.Config{Name: "A", Parallelism: 4})
	s.create(chain("broken", "adaptive", 1))
	s.run(3 * time.Second)
	s.weather.brokenJob = "broken"
	s.join(protocol.Config{Name: "B", Parallelism: 4, MaxActors: 2})
	s.must(&metadv1.DrainWorkersRequest{Workers: []string{"A"}})
	s.run(5 * time.Second)

	tries := 0
	for e := range s.store.catalog.Events(0) {
		if e.Kind == "reschedule_failed" {
			tries++
		}
	}
	require.Positive(t, tries)
	require.Less(t, tries, 10)
}

func TestAWideFragmentsAnswerListsOnlyTheWorkersThatChange(t *testing.T) {
	s := newScene(t, numbered("w", 16)...)
	s.create(chain("j", "16", 1))
	change := s.must(plan("j/f0:[1:-1,2:+1]")).GetFragments()[0]

	require.EqualValues(t, 14, change.GetOmittedWorkers())
	require.Len(t, change.GetWorkers(), 2)
	require.EqualValues(t, 0, change.GetWorkers()[0].GetActorsAfter())
	require.EqualValues(t, 2, change.GetWorkers()[1].GetActorsAfter())
}
