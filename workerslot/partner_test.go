package workerslot

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/metad/metad/vnode"
)

// A group is a leader, a partner made by Follow, and an imported partner whose
// ids are in another order.
type group [3]*Layout

const groupVNodes, groupWorkers = 48, 4

func drawGroup(t *rapid.T) group {
	leader := drawLayout(t, groupVNodes, groupWorkers)
	made, err := (*Layout)(nil).Follow(nil, leader, 100)
	require.NoError(t, err)
	imported := slices.Clone(leader.Actors())
	for i, id := range drawRandom(t).Perm(len(imported)) {
		imported[i].ID = ActorID(200 + id)
	}
	return group{leader, made, newLayout(t, groupVNodes, imported)}
}

// rebalance lets any member lead.
func (g *group) rebalance(t *rapid.T) {
	lead := rapid.IntRange(0, len(g)-1).Draw(t, "lead")
	before := g[lead]
	after := rebalance(t, before, drawCounts(t, groupVNodes, groupWorkers))
	for i, l := range g {
		if i == lead {
			g[i] = after
			continue
		}
		followed, err := l.Follow(before, after, nextID(l))
		require.NoError(t, err)
		require.Equal(t, before == after, l == followed)
		owners := l.Mapping()
		for _, a := range before.Actors() {
			want, survived := after.Actor(a.ID)
			got, ok := followed.Actor(owners.Owner(a.VNodes.First()).Actor)
			require.Equal(t, survived, ok)
			require.True(t, paired(want, got))
		}
		g[i] = followed
	}
}

func (g *group) relocate(t *rapid.T) {
	lost := WorkerID(rapid.IntRange(1, groupWorkers).Draw(t, "lost"))
	to := map[vnode.ID]WorkerID{}
	for _, a := range g[0].Actors() {
		if a.Worker == lost {
			to[a.VNodes.First()] = WorkerID(rapid.IntRange(1, groupWorkers).Draw(t, "to"))
		}
	}
	for i, l := range g {
		g[i] = l.Relocate(to)
		for k, want := range l.Actors() {
			if want.Worker == lost {
				want.Worker = to[want.VNodes.First()]
			}
			require.Equal(t, want, g[i].Actors()[k])
		}
	}
}

func (g *group) check(t *rapid.T) {
	for _, l := range g {
		newLayout(t, groupVNodes, l.Actors())
	}
	leader, made, imported := g[0].Mapping(), g[1].Mapping(), g[2].Mapping()
	for _, a := range g[0].Actors() {
		v := a.VNodes.First()
		require.Equal(t, leader.Owner(v).Slot, made.Owner(v).Slot)
		for i, owner := range []Owner{made.Owner(v), imported.Owner(v)} {
			partner, _ := g[i+1].Actor(owner.Actor)
			require.True(t, paired(a, partner))
		}
	}
}

func TestPartnersStayPartners(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := drawGroup(t)
		t.Repeat(map[string]func(*rapid.T){"": g.check, "rebalance": g.rebalance, "relocate": g.relocate})
	})
}

func TestFollowRefusesAStranger(t *testing.T) {
	l := spread(t, 8, Counts{1: 2})
	for _, stranger := range []*Layout{spread(t, 8, Counts{2: 2}), spread(t, 8, Counts{1: 3})} {
		_, err := l.Follow(stranger, stranger, 9)
		require.EqualError(t, err, "actor 1 has no partner on worker 1 with vnodes 0-3")
	}
	_, err := l.Follow(nil, l, 9)
	require.EqualError(t, err, "the leader had no layout of 8 vnodes")
	_, err = l.Follow(l, spread(t, 9, Counts{1: 2}), 9)
	require.EqualError(t, err, "a layout of 8 vnodes cannot follow one of 9")
}

func TestRelocatingNothingChangesNothing(t *testing.T) {
	l := spread(t, 8, Counts{1: 2})
	require.Same(t, l, l.Relocate(map[vnode.ID]WorkerID{0: 1, 1: 2}))
}
