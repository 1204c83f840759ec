package scale_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/internal/weighted"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/scale/scaletest"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// A loaded cluster has three workers of four slots, and the job "j", whose actors report these loads.
type loaded struct {
	*scaletest.Cluster
	history scale.LoadHistory
	now     time.Time
	vnodes  []float32
	splits  map[catalog.SplitID]float64
}

func newLoaded(t *testing.T, balance catalog.Balance, policy catalog.Policy) *loaded {
	c := &loaded{Cluster: scaletest.New(t), now: time.Unix(1, 0), vnodes: make([]float32, vnode.DefaultCount)}
	c.Set("A B C", scaletest.Weight(4))
	spec := scaletest.Spec("j", policy, "src > x = y")
	spec.Balance = balance
	c.Apply(scale.Create(c.Cluster.Cluster, spec))
	for rank, v := range rand.New(rand.NewPCG(1, 1)).Perm(len(c.vnodes)) {
		c.vnodes[v] = 10 + 300/float32(rank+1)
	}
	return c
}

// report has every actor report, this many times.
func (c *loaded) report(times int) {
	for range times {
		c.now = c.now.Add(time.Second)
		c.Load = &scale.Load{At: c.now, Interval: time.Second, Fragments: map[catalog.FragmentID]*scale.FragmentLoad{}}
		for _, f := range c.Job("j").Fragments {
			figures := &scale.FragmentLoad{Layout: f.Layout, Oldest: c.now, Newest: c.now, VNodes: slices.Clone(c.vnodes)}
			if f.Source != nil && c.splits != nil {
				for _, s := range f.Source.Splits {
					figures.Splits = append(figures.Splits, scale.SplitLoad{ID: s.ID, Actor: s.Actor, Load: c.splits[s.ID]})
				}
			}
			c.Load.Fragments[f.ID] = figures
		}
		c.history.Add(c.Catalog, c.Load)
	}
}

// overBound returns the load of the busiest actor of j/y, over the bound.
func (c *loaded) overBound() float64 {
	layout := c.Fragment("j/y").Layout
	p := weighted.Problem{Workers: make([]int, len(layout.Actors()))}
	for _, load := range c.vnodes {
		p.Loads = append(p.Loads, float64(load))
	}
	return p.Peak(layout.Owners()) / p.Bound()
}

func (c *loaded) byLoad() scale.Plan { return c.Apply(scale.RebalanceByLoad(c.Cluster.Cluster, nil)) }

func (c *loaded) keep() scale.Plan {
	return c.Apply(scale.KeepBalanced(c.Cluster.Cluster, c.Job("j").ID))
}

const withinTolerance = 1 + weighted.Tolerance + 1e-6

func TestRebalanceByLoadReachesTheBoundAndThenRests(t *testing.T) {
	c := newLoaded(t, catalog.BalanceCount, catalog.Adaptive)
	plan := c.byLoad()
	require.Empty(t, plan.Jobs)
	require.Contains(t, plan.Notes[0], "no load is known for the vnodes of j/x")

	c.report(1)
	source, before := c.Fragment("j/src").Layout, c.overBound()
	require.Greater(t, before, 1.3)
	plan = c.byLoad()
	require.LessOrEqual(t, c.overBound(), withinTolerance)
	require.Same(t, source, c.Fragment("j/src").Layout, "a source's load does not follow its vnodes")
	require.Len(t, plan.Balances, 1)
	require.InDelta(t, before, plan.Balances[0].Before, 1e-3)
	require.InDelta(t, c.overBound(), plan.Balances[0].After, 1e-3)
	require.Empty(t, c.byLoad().Jobs)

	c.ApplyRebalance(scale.Rebalance(c.Cluster.Cluster, false))
	require.Greater(t, c.overBound(), withinTolerance, "a job that is balanced by count gets even counts back")
}

func TestAHotVNodeGetsAnActorToItself(t *testing.T) {
	c := newLoaded(t, catalog.BalanceLoad, catalog.Adaptive)
	c.vnodes[224] = 1500
	c.report(1)
	require.Contains(t, c.byLoad().Notes[0], "vnode 224 has 26% of the load of j/x")
	alone := func() bool {
		layout := c.Fragment("j/y").Layout
		return layout.Actors()[layout.Owners()[224]].VNodes.Len() == 1
	}
	require.True(t, alone())

	// It keeps it through every kind of change, even once the load is forgotten.
	c.Load = nil
	require.Empty(t, c.ApplyRebalance(scale.Rebalance(c.Cluster.Cluster, false)).Jobs)
	c.Set("D", scaletest.Weight(4))
	c.Apply(scale.Settle(c.Cluster.Cluster, c.Job("j").ID, true))
	require.True(t, alone(), "after a worker joins")
	c.Set("C", scaletest.Drain)
	c.Apply(scale.Settle(c.Cluster.Cluster, c.Job("j").ID, true))
	require.True(t, alone(), "after its worker drains")

	c.ApplyRebalance(scale.RebalanceByCount(c.Cluster.Cluster, scale.CountOptions{IncludeByLoad: true}))
	require.False(t, alone())
}

func TestARescheduleFollowsItsDeltasAndKeepsTheBalance(t *testing.T) {
	for _, known := range []bool{true, false} {
		c := newLoaded(t, catalog.BalanceLoad, 12)
		c.report(1)
		if c.byLoad(); !known {
			c.Load = nil
		}
		c.Set("D", scaletest.Weight(4))
		before := c.Fragment("j/x").Layout
		c.Apply(c.Reschedule("j/x:[A:-2,D:+2]", false))
		require.Equal(t, "A:2 B:4 C:4 D:2", c.Counts("j/y"))
		require.LessOrEqual(t, c.overBound(), withinTolerance)
		for _, move := range workerslot.Moves(before, c.Fragment("j/x").Layout) {
			require.Equal(t, c.Catalog.WorkerNamed("D").ID, move.To)
		}
		before = c.Fragment("j/x").Layout
		if c.Apply(c.Reschedule("j/x:[B:-3]", false)); known {
			require.LessOrEqual(t, c.overBound(), withinTolerance)
			continue
		}
		for _, a := range c.Fragment("j/x").Layout.Actors() {
			was, _ := before.Actor(a.ID)
			require.Zero(t, was.VNodes.Minus(a.VNodes).Len(), "with no load known, only the vnodes of removed actors move")
		}
	}
}

func TestKeepBalancedWaitsUntilItIsSure(t *testing.T) {
	c := newLoaded(t, catalog.BalanceLoad, catalog.Adaptive)
	c.report(weighted.LeastSamples - 1)
	require.Empty(t, c.keep().Jobs, "too few samples")
	c.history.Add(c.Catalog, c.Load)
	require.Empty(t, c.keep().Jobs, "the same reports again are no sample")
	c.report(1)
	c.Load.Fragments[c.Fragment("j/x").ID].Oldest = time.Time{}
	require.Empty(t, c.keep().Jobs, "an actor is silent")
	c.now = c.now.Add(time.Minute)
	c.report(1)
	require.Empty(t, c.keep().Jobs, "the earlier samples are stale")
	c.report(weighted.LeastSamples)
	require.NotEmpty(t, c.keep().Jobs)
	require.LessOrEqual(t, c.overBound(), withinTolerance)

	for _, nonsense := range []float64{math.NaN(), math.Inf(1), -1} {
		c.vnodes[3] = float32(nonsense)
		c.report(2 * weighted.LeastSamples)
		require.Empty(t, c.keep().Jobs)
		require.Empty(t, c.byLoad().Jobs)
	}

	byCount := newLoaded(t, catalog.BalanceCount, catalog.Adaptive)
	byCount.report(2 * weighted.LeastSamples)
	require.Empty(t, byCount.keep().Jobs)
}

func TestSplitsAreBalancedByTheirLoad(t *testing.T) {
	c := newLoaded(t, catalog.BalanceLoad, 3)
	c.Feed("j/src", scaletest.Splits(12)...)
	c.splits = map[catalog.SplitID]float64{}
	busy := c.Fragment("j/src").Source.Splits[0].Actor
	for _, s := range c.Fragment("j/src").Source.Splits {
		c.splits[s.ID] = map[bool]float64{true: 4, false: 1}[s.Actor == busy]
	}
	c.report(weighted.LeastSamples)
	planned := c.Cluster.Cluster
	planned.Catalog = c.Catalog.Clone()
	plan, err := scale.KeepBalanced(planned, c.Job("j").ID)
	require.NoError(t, err)

	// A split that is listed before the plan is accepted does not undo it.
	c.Feed("j/src", catalog.Split{ID: "late"})
	plan, stands := scale.Rebase(plan, planned, c.Cluster.Cluster)
	require.True(t, stands)
	c.Apply(plan, nil)
	totals := map[workerslot.ActorID]float64{}
	for _, s := range c.Fragment("j/src").Source.Splits {
		totals[s.Actor] += c.splits[s.ID]
	}
	require.Len(t, totals, 3)
	for _, total := range totals {
		require.InDelta(t, 8, total, 0)
	}
}

func TestARebalanceEvensOutSplitsAcrossTheCluster(t *testing.T) {
	for _, byLoad := range []bool{false, true} {
		c := scaletest.New(t, "A", "B", "C")
		splits := func() (counts []int) {
			for w := range c.Catalog.Workers() {
				counts = append(counts, c.Catalog.Load(w.ID).Splits)
			}
			return counts
		}
		for i := range 12 {
			c.Create(fmt.Sprint("j", i), catalog.Adaptive, "src")
			c.Feed(fmt.Sprint("j", i, "/src"), catalog.Split{ID: "only", Endless: true})
		}
		for _, name := range []string{"A", "B", "C"} {
			for _, edit := range []scaletest.Edit{scaletest.Drain, scaletest.Restore} {
				c.Set(name, edit)
				for job := range c.Catalog.Clone().Jobs() {
					c.Apply(scale.Settle(c.Cluster, job.ID, true))
				}
			}
		}
		require.Equal(t, []int{6, 6, 0}, splits())
		rebalance := func() (scale.Plan, error) {
			if byLoad {
				return scale.RebalanceByLoad(c.Cluster, nil)
			}
			return scale.Rebalance(c.Cluster, false)
		}
		require.Len(t, c.ApplyRebalance(rebalance()).Jobs, 4)
		require.Equal(t, []int{4, 4, 4}, splits())
		require.Empty(t, c.ApplyRebalance(rebalance()).Jobs)
	}
}

func TestMove(t *testing.T) {
	c := newLoaded(t, catalog.BalanceCount, catalog.Adaptive)
	c.Feed("j/src", scaletest.Splits(3)...)
	c.Set("E")
	id := func(name string) workerslot.WorkerID { return c.Catalog.WorkerNamed(name).ID }
	src, x, y := c.Fragment("j/src"), c.Fragment("j/x"), c.Fragment("j/y")
	runs := func(first, last vnode.ID) []vnode.Range { return []vnode.Range{{First: first, Last: last}} }
	move := func(transfers ...scale.Transfer) (scale.Plan, error) { return scale.Move(c.Cluster.Cluster, transfers) }
	for says, transfers := range map[string][]scale.Transfer{
		"vnode 256 is out of range":         {{Fragment: x.ID, VNodes: runs(0, 256), Worker: id("B")}},
		"vnode 3 of j/y is named twice":     {{Fragment: x.ID, VNodes: runs(0, 3), Worker: id("B")}, {Fragment: y.ID, VNodes: runs(3, 3), Worker: id("C")}},
		"would be left with no vnodes":      {{Fragment: x.ID, VNodes: runs(0, 30), Worker: id("B")}},
		"j/x has no actor on worker E":      {{Fragment: x.ID, VNodes: runs(0, 0), Worker: id("E")}},
		"j/x has no actor 999 on worker B":  {{Fragment: x.ID, VNodes: runs(0, 0), Worker: id("B"), Actor: 999}},
		"names no vnode and no split":       {{Fragment: x.ID, Worker: id("B")}},
		"j/x is not a source":               {{Fragment: x.ID, Splits: []catalog.SplitID{"a"}, Worker: id("B")}},
		`j/src has no split "a" left to re`: {{Fragment: src.ID, Splits: []catalog.SplitID{"a"}, Worker: id("B")}},
	} {
		_, err := move(transfers...)
		require.ErrorContains(t, err, says)
	}
	require.Empty(t, c.Apply(move(scale.Transfer{Fragment: x.ID, VNodes: runs(0, 30), Worker: id("A")})).Jobs)

	last := y.Layout.Actors()[11]
	c.Apply(move(
		scale.Transfer{Fragment: x.ID, VNodes: runs(0, 15), Worker: id("B")},
		scale.Transfer{Fragment: y.ID, VNodes: runs(40, 40), Worker: last.Worker, Actor: last.ID},
		scale.Transfer{Fragment: src.ID, Splits: []catalog.SplitID{"00000", "00001", "00002"}, Worker: id("C")},
	))
	after := c.Fragment("j/y").Layout
	require.Equal(t, []workerslot.Move{{From: id("A"), To: id("B"), VNodes: 16}, {From: id("A"), To: id("C"), VNodes: 1}}, workerslot.Moves(y.Layout, after))
	require.Equal(t, last.ID, after.Mapping().Owner(40).Actor)
	for _, a := range after.Actors()[4:8] {
		require.InDelta(t, 25, a.VNodes.Len(), 1, "the worker's actors share what it gets")
	}
	require.Equal(t, 3, c.Catalog.Load(id("C")).Splits)
	require.Equal(t, catalog.Adaptive, c.Catalog.Group(x.ID).Policy)
}
