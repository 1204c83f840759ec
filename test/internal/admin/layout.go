package admin

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// Counts is how many actors of a fragment each worker has, by name.
type Counts map[string]int

// Fragment returns the fragment called "job/fragment".
func (a *Admin) Fragment(name string) *metadv1.Fragment {
	a.tb.Helper()
	job, short, _ := strings.Cut(name, "/")
	fragment := named(a.Job(job).GetFragments(), short)
	require.NotNil(a.tb, fragment, "there is no fragment %s", name)
	return fragment
}

// Counts returns where a fragment's actors are.
func (a *Admin) Counts(fragment string) Counts {
	a.tb.Helper()
	actors, counts := a.Fragment(fragment).GetActors(), Counts{}
	for _, w := range a.Workers() {
		if n := actorsOn(actors, w.GetId()); n > 0 {
			counts[w.GetName()] = n
		}
	}
	return counts
}

func actorsOn(actors []*metadv1.Actor, worker uint32) (n int) {
	for _, actor := range actors {
		if actor.GetWorkerId() == worker {
			n++
		}
	}
	return n
}

// An Owner is the actor that has a vnode, and its worker.
type Owner struct{ Actor, Worker uint32 }

// Owners returns a fragment's owners by vnode. It requires that each vnode has one, and that the
// actors' shares differ by one vnode at most.
func (a *Admin) Owners(fragment string) []Owner {
	a.tb.Helper()
	owners, shares := map[uint32]Owner{}, map[uint32]int{}
	actors := a.Fragment(fragment).GetActors()
	for _, actor := range actors {
		for _, r := range actor.GetVnodes() {
			for v := r.GetFirst(); v <= r.GetLast(); v++ {
				require.Zero(a.tb, owners[v], "vnode %d of %s has two owners", v, fragment)
				owners[v] = Owner{actor.GetId(), actor.GetWorkerId()}
				shares[actor.GetId()]++
			}
		}
	}
	sizes := slices.Sorted(maps.Values(shares))
	require.Len(a.tb, sizes, len(actors), "an actor of %s has no vnode", fragment)
	require.LessOrEqual(a.tb, sizes[len(sizes)-1]-sizes[0], 1, "the shares of %s: %v", fragment, sizes)

	job, _, _ := strings.Cut(fragment, "/")
	byVnode := make([]Owner, a.Job(job).GetVnodeCount())
	require.Len(a.tb, owners, len(byVnode), "the vnodes of %s that have an owner", fragment)
	for v, owner := range owners {
		byVnode[v] = owner
	}
	return byVnode
}

// Moved counts the vnodes that have changed worker.
func Moved(before, after []Owner) (n int) {
	for v := range before {
		if before[v].Worker != after[v].Worker {
			n++
		}
	}
	return n
}

// RandomPlan returns the text of a plan that changes a fragment, and leaves up to three of its actors
// on each active worker. There must be two such workers.
func (a *Admin) RandomPlan(random *rand.Rand, fragment string) string {
	a.tb.Helper()
	f := a.Fragment(fragment)
	workers := slices.DeleteFunc(a.Workers(), func(w *metadv1.Worker) bool { return w.GetState() != metadv1.WorkerState_WORKER_STATE_ACTIVE })
	require.GreaterOrEqual(a.tb, len(workers), 2)
	for {
		var deltas []string
		total := 0
		for _, w := range workers {
			wanted := random.IntN(4)
			if delta := wanted - actorsOn(f.GetActors(), w.GetId()); delta != 0 {
				deltas = append(deltas, fmt.Sprintf("%s:%+d", w.GetName(), delta))
			}
			total += wanted
		}
		if len(deltas) > 0 && (total == 1 || total > 1 && f.GetDistribution() != metadv1.Distribution_DISTRIBUTION_SINGLE) {
			return fmt.Sprintf("%s:[%s]", fragment, strings.Join(deltas, ","))
		}
	}
}
