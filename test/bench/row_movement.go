package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/cockroachdb/errors"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/workerslot"
)

// measureMoved reschedules at random, and counts what moved from the mappings that a router would read.
func measureMoved(b *bench) {
	c, random := b.smallCluster(), rand.New(rand.NewPCG(1, 1))
	mapping := func() *metadv1.Mapping {
		return must(c.Scale.GetMapping(b.ctx, &metadv1.GetMappingRequest{Fragment: "j0/f0"}))
	}
	var moved, least, misses float64
	before := mapping()
	for range b.many {
		actors, deltas := actorsByWorker(before), map[uint32]int32{}
		for range 3 {
			w := uint32(1 + random.IntN(b.parallelism))
			want := random.IntN(3)
			if w == 1 {
				want++ // so that there is always an actor
			}
			deltas[w] += int32(want - actors[w])
			actors[w] = want
		}
		c.reschedule(plan{before.GetFragmentId(): {Deltas: deltas}})
		was, after := workerByVNode(before), mapping()
		n := 0
		for v, w := range workerByVNode(after) {
			if w != was[v] {
				n++
			}
		}
		fewest := leastMovement(was, actors)
		if n != fewest {
			misses++
		}
		moved, least, before = moved+float64(n), least+float64(fewest), after
	}
	b.report(
		figure{fmt.Sprintf("vnodes moved in %d random reschedules, against the formula", b.many), count, moved, least, equal},
		figure{"reschedules that differ from the formula", count, misses, 0, atMost(0)},
	)
}

func workerByVNode(m *metadv1.Mapping) (workers []uint32) {
	for _, run := range m.GetRuns() {
		for range run.GetLast() - run.GetFirst() + 1 {
			workers = append(workers, run.GetWorkerId())
		}
	}
	return workers
}

func actorsByWorker(m *metadv1.Mapping) map[uint32]int {
	actors := map[uint32]int{}
	for _, run := range m.GetRuns() {
		actors[run.GetWorkerId()] = max(actors[run.GetWorkerId()], int(run.GetSlot())+1)
	}
	return actors
}

// leastMovement is the formula, written apart from the product's own.
func leastMovement(before []uint32, actors map[uint32]int) int {
	held, total := map[uint32]int{}, 0
	for _, w := range before {
		held[w]++
	}
	for _, k := range actors {
		total += k
	}
	lose, gain := 0, 0
	for w, k := range actors {
		lose += max(0, held[w]-k*((len(before)+total-1)/total))
		gain += max(0, k*(len(before)/total)-held[w])
	}
	return max(lose, gain)
}

func measureRebalance(b *bench) {
	const perWorker = 4
	for _, c := range []struct{ vnodes, actors, repeat int }{{256, 12, 100}, {32768, 1024, 1}} {
		counts := workerslot.Counts{}
		for w := range c.actors / perWorker {
			counts[workerslot.WorkerID(w+1)] = perWorker
		}
		layout := must(workerslot.Spread(c.vnodes, counts, 1))
		counts[workerslot.WorkerID(len(counts)+1)] = perWorker
		balancer, topics := stickyBalancer(layout, perWorker), map[string]int32{"t": int32(c.vnodes)}

		var ours, theirs samples
		for range b.many {
			ours.time(func() {
				for range c.repeat {
					must(layout.Rebalance(counts, workerslot.ActorID(c.actors+1)))
				}
			})
			theirs.time(func() {
				for range c.repeat {
					must(balancer.BalanceOrError(topics))
				}
			})
		}
		b.report(figure{
			fmt.Sprintf("4 actors join %d, at %d vnodes, against franz-go's sticky balancer", c.actors, c.vnodes),
			seconds, ours.median() / float64(c.repeat), theirs.median() / float64(c.repeat), within(0.5),
		})
	}
}

// stickyBalancer has a member for each actor, with its vnodes as partitions, and some that join.
func stickyBalancer(layout *workerslot.Layout, joining int) kgo.GroupMemberBalancerOrError {
	sticky := kgo.StickyBalancer()
	members := make([]kmsg.JoinGroupResponseMember, len(layout.Actors())+joining)
	for i := range members {
		held := map[string][]int32{}
		if i < len(layout.Actors()) {
			for v := range layout.Actors()[i].VNodes.All() {
				held["t"] = append(held["t"], int32(v))
			}
		}
		members[i].MemberID, members[i].ProtocolMetadata = strconv.Itoa(10_000+i), sticky.JoinGroupMetadata([]string{"t"}, held, 1)
	}
	balancer, _, err := sticky.MemberBalancer(members)
	check(errors.Wrap(err, "franz-go"))
	return balancer.(kgo.GroupMemberBalancerOrError)
}
