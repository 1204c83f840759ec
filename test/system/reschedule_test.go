package system

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/test/internal/admin"
	"github.com/metad/metad/test/internal/harness"
)

func TestTwentyRandomReschedules(t *testing.T) {
	s := start(t, 1, "adaptive")
	random := rand.New(rand.NewPCG(20, 0))
	partners := map[string]string{read: "wordcount/words", count: "wordcount/write"}
	for range 20 {
		fragments := [][]string{{count}, {count}, {read}, {read, count}}[random.IntN(4)]
		plan, before := "", map[string][]admin.Owner{}
		for _, f := range fragments {
			plan, before[f] = plan+s.RandomPlan(random, f)+";", s.Owners(f)
		}

		var outcome metadv1.Outcome
		require.NoError(t, protojson.Unmarshal([]byte(s.Metad("reschedule", plan, "-o", "json")), &outcome))

		moved := map[string]int{}
		for _, change := range outcome.GetFragments() {
			moved[change.GetName()] = int(change.GetMovedVnodes())
		}
		require.Len(t, moved, 2*len(fragments), plan)
		for _, f := range fragments {
			after := s.Owners(f)
			require.Equal(t, admin.Moved(before[f], after), moved[f], plan)
			require.Equal(t, leastMovement(before[f], after), moved[f], plan)
			require.Zero(t, admin.Moved(after, s.Owners(partners[f])), plan)
		}
		s.load.AwaitProgress()
	}
	s.requireExactAfter(0)
}

// leastMovement is the bound in docs/architecture.md, for the numbers of actors that there are after.
func leastMovement(before, after []admin.Owner) int {
	held, actors, seen := map[uint32]int{}, map[uint32]int{}, map[admin.Owner]bool{}
	for v, owner := range after {
		held[before[v].Worker]++
		if !seen[owner] {
			seen[owner] = true
			actors[owner.Worker]++
		}
	}
	floor, ceiling := len(after)/len(seen), (len(after)+len(seen)-1)/len(seen)
	surplus, deficit := 0, 0
	for w, h := range held {
		surplus += max(0, h-actors[w]*ceiling)
	}
	for w, k := range actors {
		deficit += max(0, k*floor-held[w])
	}
	return max(surplus, deficit)
}

func TestARollingRestartOfAllWorkersRestartsNoJob(t *testing.T) {
	s := start(t, 1, "4")
	for _, w := range []*harness.Process{s.w1, s.w2, s.w3} {
		require.Contains(t, s.Counts(count), w.Name)
		w.Terminate()
		require.Zero(t, s.Worker(w.Name).GetActors())
		s.awaitWork()

		w.Restart()
		require.False(t, s.AwaitWorkerState(w.Name, active).GetCordoned())
	}
	require.Len(t, s.Fragment(count).GetActors(), 4)

	s.Metad("rebalance")
	require.Len(t, s.Counts(count), 3)
	s.requireExactAfter(0)
}
