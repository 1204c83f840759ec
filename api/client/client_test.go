package client

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// What needs a daemon is tested in test/client.

func parse[M proto.Message](t testing.TB, m M, text string) M {
	require.NoError(t, prototext.Unmarshal([]byte(text), m))
	return m
}

func TestJoinJob(t *testing.T) {
	job := &metadv1.Job{}
	for _, page := range []string{
		`name: "j" edges {from: "a"} fragments {id: 1 name: "a" actors {id: 1} actors {id: 2 vnodes {last: 3} splits: "x"}}`,
		`fragments {id: 1 actors {id: 2 splits: "y"}}`,
		`fragments {id: 1 actors {id: 3}} fragments {id: 2 name: "b" actors {id: 4}}`,
	} {
		joinJob(job, parse(t, &metadv1.Job{}, page))
	}
	want := parse(t, &metadv1.Job{}, `name: "j" edges {from: "a"}
		fragments {id: 1 name: "a" actors {id: 1} actors {id: 2 vnodes {last: 3} splits: ["x", "y"]} actors {id: 3}}
		fragments {id: 2 name: "b" actors {id: 4}}`)
	require.True(t, proto.Equal(want, job), "got %v", job)
}

const snapshot = `snapshot: true vnode_count: 4 runs {last: 3 actor_id: 1 worker_id: 1} workers {id: 1 name: "w1" address: "old"}`

func tableAfter(t testing.TB, updates ...string) (current *table) {
	for _, text := range updates {
		var err error
		current, err = current.with(parse(t, &metadv1.MappingUpdate{}, text))
		require.NoError(t, err)
	}
	return current
}

func TestTableFollowsUpdates(t *testing.T) {
	current := tableAfter(t, snapshot,
		`vnode_count: 4 runs {first: 1 last: 2 actor_id: 2 worker_id: 2 slot: 1} workers {id: 2 name: "w2" address: "other"}`,
		`vnode_count: 4 workers {id: 1 name: "w1" address: "new"}`)
	first := Owner{ActorID: 1, WorkerID: 1, WorkerName: "w1", Address: "new"}
	second := Owner{ActorID: 2, WorkerID: 2, Slot: 1, WorkerName: "w2", Address: "other"}
	require.Equal(t, []Owner{first, second, second, first}, []Owner{current.owner(0), current.owner(1), current.owner(2), current.owner(3)})

	for _, broken := range []string{``, `vnode_count: 4 runs {last: 4}`} {
		_, err := current.with(parse(t, &metadv1.MappingUpdate{}, broken))
		require.Error(t, err)
	}
}

func TestOwnerDoesNotAllocate(t *testing.T) {
	var cache MappingCache
	cache.table.Store(tableAfter(t, snapshot))
	key := []byte("key")
	require.Zero(t, testing.AllocsPerRun(100, func() {
		cache.Owner(key)
		cache.OwnerOfString("key")
	}))
}

func BenchmarkOwner(b *testing.B) {
	var cache MappingCache
	cache.table.Store(tableAfter(b, snapshot))
	for b.Loop() {
		cache.OwnerOfString("a key of some length")
	}
}
