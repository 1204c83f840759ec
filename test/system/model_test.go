package system

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
)

// A request reads a fragment's actors or, if it has an id, adds one or removes one.
type request struct {
	id    string
	delta int
	// seen is the revision that the change is conditional on, unless it is 0.
	seen uint64
}

type reply struct {
	code     codes.Code
	revision uint64
	// actors is what a read found, or what a change added or removed.
	actors []uint32
}

// A register is one fragment as clients may know it. Recoveries move its actors, but keep their
// ids. They also raise the job's revision unseen, so the one here is a lower bound.
type register struct {
	actors   []uint32
	revision uint64
	answered map[string]uint64 // the revision of each request id that has committed
}

func fragmentModel(actors []uint32) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return register{actors: actors, answered: map[string]uint64{}} },
		Step: func(state, in, out any) (bool, any) { return state.(register).step(in.(request), out.(reply)) },
		Equal: func(a, b any) bool {
			x, y := a.(register), b.(register)
			return x.revision == y.revision && slices.Equal(x.actors, y.actors) && maps.Equal(x.answered, y.answered)
		},
		DescribeOperation: func(in, out any) string { return fmt.Sprintf("%+v -> %+v", in, out) },
	}
}

func (r register) step(in request, out reply) (bool, register) {
	first, repeated := r.answered[in.id]
	switch {
	case in.id == "":
		return out.revision >= r.revision && slices.Equal(out.actors, r.actors), register{r.actors, out.revision, r.answered}
	case repeated:
		return out.code == codes.OK && out.revision == first, r
	case out.code == codes.OK:
		return r.change(in, out)
	case out.code == codes.Aborted:
		r.revision = max(r.revision, in.seen+1)
		return in.seen != 0 && out.revision >= r.revision, r
	default:
		return true, r
	}
}

func (r register) change(in request, out reply) (bool, register) {
	if out.revision <= r.revision || in.seen != 0 && in.seen < r.revision {
		return false, r
	}
	next := register{revision: out.revision, answered: maps.Clone(r.answered)}
	next.answered[in.id] = out.revision
	if in.delta > 0 {
		next.actors = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.actors, out.actors))))
	} else {
		next.actors = slices.DeleteFunc(slices.Clone(r.actors), func(id uint32) bool { return slices.Contains(out.actors, id) })
	}
	return len(next.actors) == len(r.actors)+in.delta, next
}

func TestTheModelRejectsBadHistories(t *testing.T) {
	type call struct {
		request
		reply
	}
	ok := func(revision uint64, actors ...uint32) reply { return reply{codes.OK, revision, actors} }
	look, add, aborted := request{}, request{id: "a", delta: 1, seen: 5}, reply{code: codes.Aborted, revision: 9}
	linearizable := func(overlap int64, calls ...call) bool {
		var history []porcupine.Operation
		for i, c := range calls {
			history = append(history, porcupine.Operation{Input: c.request, Output: c.reply, Call: int64(2 * i), Return: int64(2*i) + 1 + overlap})
		}
		return porcupine.CheckOperations(fragmentModel([]uint32{1}), history)
	}

	require.True(t, linearizable(0,
		call{look, ok(5, 1)}, call{add, ok(6, 2)}, call{look, ok(8, 1, 2)}, call{add, ok(6, 2)},
		call{request{id: "b", delta: -1, seen: 8}, aborted}, call{request{id: "b", delta: -1}, ok(10, 1)}, call{look, ok(10, 2)}))
	require.True(t, linearizable(5, call{add, ok(6, 2)}, call{look, ok(5, 1)}), "a read may come before a change that it overlaps")

	for fault, calls := range map[string][]call{
		"a stale read":                   {{add, ok(6, 2)}, {look, ok(5, 1)}},
		"a lost change":                  {{add, ok(6, 2)}, {look, ok(7, 1)}},
		"a revision that goes back":      {{look, ok(5, 1)}, {look, ok(4, 1)}},
		"a request applied twice":        {{request{id: "a", delta: 1}, ok(6, 2)}, {request{id: "a", delta: 1}, ok(7, 3)}},
		"a committed request refused":    {{add, ok(6, 2)}, {add, aborted}},
		"two changes on one revision":    {{add, ok(6, 2)}, {request{id: "b", delta: 1, seen: 5}, ok(7, 3)}},
		"a refusal that took effect":     {{add, aborted}, {look, ok(9, 1, 2)}},
		"a conflict that never was":      {{add, aborted}, {look, ok(5, 1)}},
		"an actor that is removed twice": {{add, ok(6, 2)}, {request{id: "b", delta: -1}, ok(7, 2)}, {request{id: "c", delta: -1}, ok(8, 2)}},
	} {
		require.False(t, linearizable(0, calls...), fault)
	}
}
