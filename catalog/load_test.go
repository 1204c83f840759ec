package catalog

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	storedv1 "github.com/metad/metad/catalog/internal/stored/v1"
)

func requireDamage(t *testing.T, records []Record, key, want string) {
	t.Helper()
	c, err := LoadRecords(records)
	require.Nil(t, c, "%s: %s", key, want)
	require.ErrorContains(t, err, "stored record "+strconv.Quote(key))
	require.ErrorContains(t, err, want)
	require.NotEmpty(t, errors.FlattenHints(err))
	require.False(t, errors.Is(err, ErrInvalid))
}

func TestNoRecordsLoadAsANewCatalog(t *testing.T) {
	c, err := LoadRecords(nil)
	require.NoError(t, err)
	require.Equal(t, contents(New()), contents(c))
	c.Revise()
	require.Equal(t, []string{FormatKey, headerKey}, changes(c.Seal().Write()))
}

func TestEveryRecordMustDecodeAndStandOnce(t *testing.T) {
	for _, key := range stocked(t).keys() {
		c := stocked(t)
		value := c.store[key]
		requireDamage(t, append(c.records(), Record{key, value}), key, "given twice")
		requireDamage(t, append(c.records(), Record{key + "0", value}), key+"0", "")
		for _, bad := range []string{"\xff", string(value) + "\xf8\x07\x01"} { // the second adds field 127
			c.store[key] = []byte(bad)
			requireDamage(t, c.records(), key, "")
		}
	}
}

func TestAMissingPartIsNamed(t *testing.T) {
	for _, key := range []string{FormatKey, headerKey, commitKey(2), configKey(3), layoutKey(3), sourceKey(1)} {
		c := stocked(t)
		delete(c.store, key)
		requireDamage(t, c.records(), key, "missing")
	}
}

func TestALeftOverRecordIsNamed(t *testing.T) {
	for _, key := range []string{"", "_x", "\x1b", "mapping/1", "layout/1", commitKey(9), configKey(9), layoutKey(9), sourceKey(2), splitKey(2, "s")} {
		requireDamage(t, append(stocked(t).records(), Record{Key: key}), key, "no known kind, or part of")
	}
}

// A damage changes one record of a stocked cluster.
type damage struct {
	key, want string
	apply     func(value []byte) []byte
}

func rewrite[M any, P interface {
	*M
	proto.Message
}](t *testing.T, key, want string, change func(P)) damage {
	return damage{key, want, func(value []byte) []byte {
		m := P(new(M))
		require.NoError(t, proto.Unmarshal(value, m))
		change(m)
		return marshal(m)
	}}
}

func TestNonsenseIsNamed(t *testing.T) {
	type (
		job    = storedv1.Job
		layout = storedv1.Layout
		worker = storedv1.Worker
	)
	edge := func(from, to uint32) func(*job) {
		return func(m *job) {
			m.Edges = append(m.Edges, &storedv1.Edge{From: from, To: to, Type: storedv1.EdgeType_EDGE_TYPE_HASH})
		}
	}
	up, down, actors := jobKey(1), jobKey(2), layoutKey(2)
	for _, d := range []damage{
		{FormatKey, "reads format 2", func([]byte) []byte { return []byte("3") }},
		{headerKey, "empty", func([]byte) []byte { return nil }},
		rewrite(t, workerKey(0), "id 0", func(m *worker) { m.Name = "w0" }),
		rewrite(t, workerKey(1), "not a valid name", func(m *worker) { m.Name = "\x1b" }),
		rewrite(t, workerKey(2), "named w1 too", func(m *worker) { m.Id, m.Name = 2, "w1" }),
		rewrite(t, down, "id 0", func(m *job) { m.Id = 0 }),
		rewrite(t, down, "belongs under", func(m *job) { m.Id = 3 }),
		rewrite(t, down, "named up too", func(m *job) { m.Name = "up" }),
		rewrite(t, up, "state 0", func(m *job) { m.State = 0 }),
		rewrite(t, up, "vnodes", func(m *job) { m.Vnodes = math.MaxUint32 }),
		rewrite(t, up, "parallelism -4", func(m *job) { m.Policy = -4 }),
		rewrite(t, up, "no fragments", func(m *job) { m.Fragments = nil }),
		rewrite(t, up, "fragments[1]: parallelism 257", func(m *job) { m.Fragments[1].Policy = 257 }),
		rewrite(t, up, "fragments[1]: it has the id 0", func(m *job) { m.Fragments[1].Id = 0 }),
		rewrite(t, up, "src is given twice", func(m *job) { m.Fragments[1].Name = "src" }),
		rewrite(t, up, "unknown field", func(m *job) { m.Fragments[1].ProtoReflect().SetUnknown([]byte("\xf8\x07\x01")) }),
		rewrite(t, up, "edge type 9", func(m *job) { m.Edges[0].Type = 9 }),
		rewrite(t, up, "from fragment 9 to 2", edge(9, 2)),
		rewrite(t, up, "from fragment 1 to 3", edge(1, 3)),
		rewrite(t, up, "up/src -> up/a -> up/src", edge(2, 1)),
		rewrite(t, up, "up -> down -> up", edge(3, 2)),
		rewrite(t, actors, "but its job has 256", func(m *layout) { m.Vnodes = 8 }),
		rewrite(t, actors, "columns differ", func(m *layout) { m.Workers = nil }),
		rewrite(t, actors, "columns differ", func(m *layout) { m.RangeCounts = []uint32{math.MaxUint32, 3} }),
		rewrite(t, actors, "255 vnodes, not 256", func(m *layout) { m.RangeLengths[0]-- }),
		rewrite(t, actors, "has two actors", func(m *layout) { m.RangeFirsts[1]-- }),
		rewrite(t, actors, "out of range", func(m *layout) { m.RangeFirsts[1]++ }),
		rewrite(t, actors, "has no vnodes", func(m *layout) { m.RangeCounts = []uint32{0, 2} }),
		rewrite(t, actors, "given twice", func(m *layout) { m.IdSteps[1] = 0 }),
		rewrite(t, splitKey(1, "s"), "no actor 3", func(m *storedv1.Split) { m.Actor = 3 }),
		rewrite(t, tombstoneKey(2), "up/a is not gone", func(m *storedv1.Tombstone) { m.Fragment = 2 }),
	} {
		c := stocked(t)
		c.store[d.key] = d.apply(c.store[d.key])
		requireDamage(t, c.records(), d.key, d.want)
	}
}

func TestTwoJobsCannotShareAFragment(t *testing.T) {
	c := stocked(t)
	down := *c.Job(2)
	down.Fragments = append(down.Fragments, c.fragment("up/a"))
	c.store[jobKey(2)] = encodeJob(&down)
	requireDamage(t, c.records(), configKey(2), `of "job/0000000002"`)
}

// FuzzLoadRecords puts one record into a sound store. What still loads must be safe to use.
func FuzzLoadRecords(f *testing.F) {
	sound := stocked(f)
	for _, key := range sound.keys() {
		f.Add(key, sound.store[key])
		f.Add(key, []byte{})
	}
	f.Fuzz(func(t *testing.T, key string, value []byte) {
		records := []Record{{key, value}}
		for _, r := range sound.records() {
			if r.Key != key {
				records = append(records, r)
			}
		}
		c, err := LoadRecords(records)
		if err != nil {
			require.Contains(t, err.Error(), `stored record "`)
			require.False(t, strings.ContainsAny(err.Error(), "\x1b\n"))
			return
		}
		require.Equal(t, countLoads(c), entries(c.loads))
		again := newCluster(t)
		for j := range c.Jobs() {
			require.NotEmpty(t, c.Groups(j))
			require.Contains(t, c.Dataflow(j.ID), j.ID)
			again.PutJob(j)
		}
		again.commit()
		reloaded, err := LoadRecords(again.records())
		require.NoError(t, err)
		require.Equal(t, entries(c.jobs), entries(reloaded.jobs))
	})
}
