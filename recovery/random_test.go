package recovery_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/recovery"
	"github.com/metad/metad/scale"
	st "github.com/metad/metad/scale/scaletest"
	"github.com/metad/metad/workerslot"
)

var seeds = flag.Int("seeds", 150, "how many random histories to try")

// TestRandomHistories runs every planner, scale's too, on what the others and failures leave behind.
func TestRandomHistories(t *testing.T) {
	applied := map[string]int{}
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			h := history{t: t, Cluster: st.New(t), rand: rand.New(rand.NewPCG(uint64(seed), 0)), applied: applied, stored: new([]catalog.Record)}
			h.vnodes = pick(h, 5, 16, 256)
			for range 4 {
				h.changeWorker()
			}
			steps := []func(){h.changeWorker, h.changeWorker, h.create, h.update, h.reschedule, h.setPolicy, h.rebalance, h.settle, h.recover, h.feed, h.prepare}
			for range 100 {
				pick(h, steps...)()
			}
		})
	}
	t.Log("plans that changed something:", applied)
}

type history struct {
	*st.Cluster
	t       *testing.T
	rand    *rand.Rand
	vnodes  int
	applied map[string]int
	stored  *[]catalog.Record
}

func pick[T any](h history, from ...T) (none T) {
	if len(from) == 0 {
		return none
	}
	return from[h.rand.IntN(len(from))]
}

func (h history) job() *catalog.Job { return pick(h, slices.Collect(h.Catalog.Jobs())...) }

func (h history) worker() *catalog.Worker { return pick(h, slices.Collect(h.Catalog.Workers())...) }

func (h history) policy() catalog.Policy {
	return pick(h, catalog.Adaptive, catalog.Policy(1+h.rand.IntN(5)))
}

// reloaded returns the catalog as another leader would load it, from records in any order.
func (h history) reloaded() *catalog.Catalog {
	*h.stored = h.Catalog.Seal().Write().Apply(*h.stored)
	records := slices.Clone(*h.stored)
	h.rand.Shuffle(len(records), reflect.Swapper(records))
	loaded, err := catalog.LoadRecords(records)
	require.NoError(h.t, err)
	return loaded
}

// try plans on two leaders, to see the same result, and applies the plan unless it is refused.
func (h history) try(name string, planner func() (scale.Plan, error)) (scale.Plan, bool) {
	ours := h.Catalog
	h.Catalog = h.reloaded()
	same, sameErr := planner()
	h.Catalog = ours
	plan, err := planner()
	require.Equal(h.t, fmt.Sprint(err), fmt.Sprint(sameErr), name)
	require.Equal(h.t, plan, same, name)
	if err != nil {
		require.True(h.t, errors.IsAny(err, catalog.ErrInvalid, catalog.ErrForbidden, catalog.ErrNoRoom), "%s: %+v", name, err)
		return plan, false
	}
	if len(plan.Jobs) > 0 {
		h.applied[name]++
	}
	if name == "rebalance" {
		return h.ApplyRebalance(plan, nil), true
	}
	return h.Apply(plan, nil), true
}

// once is try for a planner that has nothing more to do afterwards.
func (h history) once(name string, planner func() (scale.Plan, error)) (scale.Plan, bool) {
	plan, ok := h.try(name, planner)
	if ok {
		again, err := planner()
		require.NoError(h.t, err, name)
		require.Empty(h.t, len(again.Jobs), "a second %s has more to do", name)
	}
	return plan, ok
}

func (h history) changeWorker() {
	h.Set(fmt.Sprint("w", h.rand.IntN(6)), pick(h,
		st.Lose, st.Cordon, st.Drain, st.Drain, st.Leave, st.Restore, st.Restore, st.Restore, st.Restore,
		st.Weight(1+h.rand.IntN(6)), st.Cap(h.rand.IntN(16)), st.Cap(h.rand.IntN(16)), st.Zone(pick(h, "a", "a", "b"))))
}

func (h history) prepare() { h.Prepared = workerslot.Counts{h.worker().ID: h.rand.IntN(3)} }

func (h history) spec(name string) catalog.Spec {
	chains := []string{"src"}
	for i := range h.rand.IntN(4) {
		for range 1 + h.rand.IntN(4)/3 {
			from := pick(h, "src", fmt.Sprint("f", h.rand.IntN(i+1)-1))
			if other := h.job(); other != nil && h.rand.IntN(4) == 0 {
				from = other.Name + "/" + pick(h, other.Fragments...).Name
			} else if from == "f-1" {
				from = "src"
			}
			chains = append(chains, fmt.Sprintf("%s %s f%d", from, pick(h, "=", "=", ">", ">", "!"), i))
		}
	}
	spec := st.Spec(name, pick(h, catalog.Unset, h.policy()), chains...)
	spec.VNodes = h.vnodes
	if h.rand.IntN(5) == 0 {
		spec.Placement = catalog.Labels{"zone": "a"}
	}
	if h.rand.IntN(4) == 0 {
		spec.Fragments[h.rand.IntN(len(spec.Fragments))].Policy = h.policy()
	}
	return spec
}

func (h history) create() {
	spec := h.spec(fmt.Sprint("j", h.Next.Job))
	h.try("create", func() (scale.Plan, error) { return scale.Create(h.Cluster.Cluster, spec) })
}

func (h history) update() {
	job := h.job()
	if job == nil {
		return
	}
	spec := h.spec(job.Name)
	h.once("update", func() (scale.Plan, error) {
		plan, _, err := scale.Update(h.Cluster.Cluster, spec, true)
		return plan, err
	})
}

func (h history) reschedule() {
	job := h.job()
	if job == nil {
		return
	}
	f := pick(h, job.Fragments...)
	delta := workerslot.Counts{pick(h, f.Layout.Actors()...).Worker: -h.rand.IntN(2), h.worker().ID: h.rand.IntN(3)}
	if _, ok := h.try("reschedule", func() (scale.Plan, error) {
		return scale.Reschedule(h.Cluster.Cluster, scale.Deltas{f.ID: delta}, true)
	}); ok {
		before, after := f.Layout.Counts(), h.Catalog.Fragment(f.ID).Layout.Counts()
		for w := range h.Catalog.Workers() {
			require.Equal(h.t, before[w.ID]+delta[w.ID], after[w.ID])
		}
	}
}

func (h history) setPolicy() {
	job := h.job()
	if job == nil {
		return
	}
	f, policy := pick(h, job.Fragments...), h.policy()
	target := pick(h, 0, f.ID)
	_, ok := h.once("scale", func() (scale.Plan, error) { return scale.SetPolicy(h.Cluster.Cluster, job.ID, target, policy) })
	if group := h.Catalog.Group(f.ID); ok && !f.Single {
		require.Equal(h.t, policy, group.Policy)
		if policy > 0 && h.Catalog.JobOf(group.Roots[0]).ID == job.ID {
			require.Len(h.t, h.Catalog.Fragment(f.ID).Layout.Actors(), int(policy))
		}
	}
}

func (h history) adaptive(f *catalog.Fragment) bool {
	return !f.Single && h.Catalog.Group(f.ID).Policy == catalog.Adaptive
}

func (h history) requireSizesKept(plan scale.Plan) {
	for _, change := range plan.Changes {
		if !h.adaptive(change.After) {
			require.Len(h.t, change.After.Layout.Actors(), len(change.Before.Layout.Actors()), change.Name)
		}
	}
}

func (h history) rebalance() {
	includeCustom := pick(h, true, false)
	plan, ok := h.once("rebalance", func() (scale.Plan, error) { return scale.Rebalance(h.Cluster.Cluster, includeCustom) })
	require.True(h.t, ok)
	h.requireSizesKept(plan)
}

// settle runs the background step for all jobs until it rests, which it must.
func (h history) settle() {
	autoScale := pick(h, true, false)
	for round, busy := 0, true; busy; round++ {
		require.Less(h.t, round, 10, "settling does not end")
		busy = false
		for job := range h.Catalog.Clone().Jobs() {
			var waiting error
			plan, _ := h.once("settle", func() (plan scale.Plan, _ error) {
				plan, waiting = scale.Settle(h.Cluster.Cluster, job.ID, autoScale)
				return plan, nil
			})
			busy = busy || len(plan.Jobs) > 0
			h.requireSizesKept(plan)
			require.Equal(h.t, h.decidesOnDraining(job.ID), waiting != nil, "waiting: %v", waiting)
			require.True(h.t, waiting == nil || errors.Is(waiting, catalog.ErrNoRoom), "%+v", waiting)
		}
	}
}

func (h history) decidesOnDraining(id catalog.JobID) bool {
	return slices.ContainsFunc(h.Catalog.Groups(h.Catalog.Job(id)), func(g catalog.Group) bool {
		return h.Catalog.JobOf(g.Roots[0]).ID == id && slices.ContainsFunc(h.Catalog.Fragment(g.Roots[0]).Layout.Actors(),
			func(a workerslot.Actor) bool { return h.Catalog.Worker(a.Worker).Draining() })
	})
}

func (h history) recover() {
	job := h.job()
	if job == nil {
		return
	}
	dataflow := h.Catalog.Dataflow(job.ID)
	plan, ok := h.once("recovery", func() (scale.Plan, error) { return recovery.Plan(h.Cluster.Cluster, dataflow) })
	if !ok {
		return
	}
	for _, change := range plan.Changes {
		if !h.adaptive(change.After) {
			requireSameActors(h.t, change)
		}
	}
	for _, id := range dataflow {
		for _, host := range h.Catalog.Job(id).Hosts() {
			w := h.Catalog.Worker(host)
			require.False(h.t, w.Lost)
			require.True(h.t, w.Labels.Match(h.Catalog.Job(id).Placement))
			require.True(h.t, w.MaxActors == 0 || h.Catalog.Load(host).Actors <= w.MaxActors)
		}
	}
}

func (h history) feed() {
	job := h.job()
	if job == nil {
		return
	}
	splits := st.Splits(h.rand.IntN(20))
	for i := range splits {
		splits[i].Size, splits[i].Preferred = pick(h, 0, h.rand.Uint64N(100)), pick(h, "", "", h.worker().Name)
	}
	h.Feed(job.Name+"/src", splits...)
}
