package sim

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/internal/weighted"
)

// skewed starts three workers and the job j, whose two fragments are partners, and has the load reported each second.
func skewed(t *testing.T, balance metadv1.Balance) scene {
	s := newScene(t, "A", "B", "C")
	s.measureEvery(time.Second)
	spec := chain("j", "adaptive", 2)
	spec.Balance, spec.Vnodes, spec.Edges[0].Type = balance, new(uint32(128)), noShuffle
	s.create(spec)
	return s
}

// overBound returns the true load of j's busiest actor, over the bound.
func (s scene) overBound() float64 {
	layout := s.job("j").Fragments[1].Layout
	p := weighted.Problem{Workers: make([]int, len(layout.Actors()))}
	for v := range layout.VNodeCount() {
		p.Loads = append(p.Loads, s.meter.truth(strconv.Itoa(v)))
	}
	return p.Peak(layout.Owners()) / p.Bound()
}

func (s scene) balancings() (messages []string) {
	for e := range s.store.catalog.Events(0) {
		if e.Kind == "auto_balance" {
			messages = append(messages, e.Message)
		}
	}
	return messages
}

func TestAJobIsBalancedByLoadAndThenLeftAlone(t *testing.T) {
	s := skewed(t, metadv1.Balance_BALANCE_LOAD)
	for range 2 {
		require.Greater(t, s.overBound(), 1.1)
		s.run(time.Minute)
		require.Less(t, s.overBound(), 1.06)
		changes := len(s.balancings())
		s.run(2 * time.Minute)
		require.Len(t, s.balancings(), changes)
		s.meter.salt++
	}
	require.Regexp(t, `the busiest actor of j/f0 had 1\.\d\d times the mean load, and should have 1\.0\d`, s.balancings()[0])
	require.Zero(t, s.job("j").Restarts)
}

func TestNothingIsBalancedOnLoadThatIsUnknown(t *testing.T) {
	for _, r := range []reporter{silent, nonsensical} {
		s := skewed(t, metadv1.Balance_BALANCE_LOAD)
		s.meter.reporters["B"] = r
		s.run(time.Minute)
		require.Empty(t, s.balancings())
		require.Empty(t, s.must(&metadv1.RebalanceRequest{By: metadv1.Balance_BALANCE_LOAD}).GetFragments())
		s.meter.reporters["B"] = truthful
		s.until("it is balanced", time.Minute, func() bool { return len(s.balancings()) > 0 })
	}

	s := skewed(t, metadv1.Balance_BALANCE_COUNT)
	s.run(time.Minute)
	s.meter.stopped = true
	s.run(4 * time.Second)
	require.Empty(t, s.balancings())
	require.Empty(t, s.must(&metadv1.RebalanceRequest{By: metadv1.Balance_BALANCE_LOAD}).GetFragments(), "the load is stale")
}

func TestWithoutAutoScaleNothingIsBalancedUnasked(t *testing.T) {
	s := skewed(t, metadv1.Balance_BALANCE_LOAD)
	s.config.AutoScale = false
	s.leader.end()
	s.run(time.Minute)
	require.Empty(t, s.balancings())
	s.must(&metadv1.RebalanceRequest{By: metadv1.Balance_BALANCE_LOAD})
	require.Less(t, s.overBound(), 1.06)
}

func TestALiarCausesFewChangesAndNoRestart(t *testing.T) {
	for _, r := range []reporter{inflating, wild} {
		s := skewed(t, metadv1.Balance_BALANCE_LOAD)
		s.meter.reporters["B"] = r
		s.run(3 * time.Minute)
		require.LessOrEqual(t, len(s.balancings()), 16)
		s.meter.reporters["B"] = truthful
		s.until("the truth mends it", 5*time.Minute, func() bool { return s.overBound() < 1.06 })
		require.Zero(t, s.job("j").Restarts)
	}
}

func TestTheMovesOfADryRunAreAppliedExactly(t *testing.T) {
	var layouts [3][]int
	for way := range layouts {
		s := skewed(t, metadv1.Balance_BALANCE_COUNT)
		s.run(10*time.Second + 500*ms)
		planned := s.must(&metadv1.RebalanceRequest{By: metadv1.Balance_BALANCE_LOAD, DryRun: true})
		all := &metadv1.MoveRequest{Transfers: planned.GetTransfers(), Revision: &planned.Revision}
		switch way {
		case 0:
			s.must(&metadv1.RebalanceRequest{By: metadv1.Balance_BALANCE_LOAD})
		case 1:
			s.must(all)
		case 2:
			for one := range slices.Chunk(planned.GetTransfers(), 1) {
				s.must(&metadv1.MoveRequest{Transfers: one})
			}
		}
		require.Less(t, s.overBound(), 1.08)
		require.ErrorContains(t, s.await(s.ask(all)).err, "has changed since revision")
		layouts[way] = s.job("j").Fragments[1].Layout.Owners()
	}
	require.Equal(t, layouts[0], layouts[1])
	require.Equal(t, layouts[0], layouts[2])
}
