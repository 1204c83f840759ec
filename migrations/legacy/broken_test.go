package legacy

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"

	format0 "github.com/metad/metad/migrations/legacy/internal/format0/v1"
)

func TestABrokenJobIsRefusedByName(t *testing.T) {
	for _, test := range []struct {
		job   uint32
		says  string
		spoil func(*cluster)
	}{
		{1001, "fragment 2: vnode 0 has two actors: 1 and 2", func(c *cluster) { c.actor(2).Bitmap.Body[1] |= 1 }},
		{1001, "fragment 2: vnode 0 has no actor", func(c *cluster) { c.actor(1).Bitmap.Body[1] &^= 1 }},
		{1001, "actor 2: its bitmap has 248 bits", func(c *cluster) { c.actor(2).Bitmap.Body = c.actor(2).Bitmap.Body[:32] }},
		{1001, "actor 2: it has no bitmap", func(c *cluster) { c.actor(2).Bitmap = nil }},
		{1001, "compression 2 is unknown", func(c *cluster) { c.actor(2).Bitmap.Compression = 2 }},
		{1001, "actor 2: it has no parallel unit", func(c *cluster) { delete(c.job(1001).Statuses, 2) }},
		{1001, "worker id 0", func(c *cluster) { c.job(1001).Statuses[2].Unit.Worker = 0 }},
		{1001, "actor id 4294967295", func(c *cluster) { c.actor(2).Id = math.MaxUint32 }},
		{1001, "vnode 0 on worker 2, but actor 1 has it on worker 1", func(c *cluster) { c.fragment(2).Mapping.Units[0] = 4 }},
		{1001, "parallel unit 99, which no worker has", func(c *cluster) { c.fragment(2).Mapping.Units[0] = 99 }},
		{1001, "out of order", func(c *cluster) { c.fragment(2).Mapping.Lasts[1] = 3 }},
		{1001, "does not give each of 256 vnodes", func(c *cluster) { c.fragment(2).Mapping.Units = nil }},
		{1001, "distribution 0 is unknown", func(c *cluster) { c.fragment(2).Distribution = 0 }},
		{1001, "dispatcher type 9", func(c *cluster) { c.actor(1).Dispatchers[0].Type = 9 }},
		{1001, "two types to fragment 1", func(c *cluster) { c.actor(1).Dispatchers[0].Type = 2 }},
		{1001, "actors 13 and 999", func(c *cluster) { c.actor(1).Dispatchers[0].Actors[1] = 999 }},
		{1001, "it is no_shuffle: actor 25 has no partner", func(c *cluster) {
			c.job(1002).Statuses[25].Unit.Worker, c.fragment(4).Mapping = 2, nil
		}},
		{1002, "fragment 2 already has an actor with that id", func(c *cluster) { c.actor(25).Id = 1 }},
		{1002, "job 1001 has a fragment 1 too", func(c *cluster) { c.fragment(3).Id = 1 }},
		{1002, "it is single, but has 12 actors", func(c *cluster) { c.fragment(4).Distribution = distributionSingle }},
		{1002, "it is simple, but", func(c *cluster) { c.actor(37).Dispatchers[0].Type = 3 }},
		{1003, "it has no fragments", func(c *cluster) { c.job(1003).Fragments = nil }},
		{1003, "state 0 is unknown", func(c *cluster) { c.job(1003).State = 0 }},
		{1003, "fixed at 0", func(c *cluster) { c.job(1003).Policy.GetFixed().Parallelism = 0 }},
		{1003, "split 0 has two actors: 38 and 40", func(c *cluster) { c.job(1003).Splits[40] = c.job(1003).Splits[38] }},
		{1003, "splits for actor 1,", func(c *cluster) { c.job(1003).Splits[1] = c.job(1003).Splits[38] }},
		{1003, "is not JSON", func(c *cluster) { c.job(1003).Splits[38].Splits[0].Encoded = []byte("\x01{") }},
		{1003, "has no partition", func(c *cluster) { c.job(1003).Splits[38].Splits[0].Encoded = []byte("\x01{}") }},
		{1003, "cut off", func(c *cluster) { c.raw[c.key(1003)] = c.encode(c.job(1003))[:500] }},
		{1003, "does not inflate", func(c *cluster) { c.raw[c.key(1003)] = c.gzip(c.encode(c.job(1003)))[:100] }},
		{1003, "the limit of 64 MiB", func(c *cluster) { c.raw[c.key(1003)] = c.gzip(make([]byte, maxInflated+1)) }},
	} {
		c := newCluster(t)
		test.spoil(c)
		requireRefused(t, c, c.key(test.job), test.says)
	}
}

func requireRefused(t *testing.T, c *cluster, key, says string) {
	t.Helper()
	result, err := c.convert()
	require.ErrorContains(t, err, says)
	require.ErrorContains(t, err, fmt.Sprintf("record %+q", key), says)
	require.NotEmpty(t, errors.FlattenHints(err))
	require.Empty(t, result.Records)
}

func TestOtherBrokenRecordsAreRefusedByName(t *testing.T) {
	encode := newCluster(t).encode
	for _, test := range []struct {
		key   string
		value []byte
		says  string
	}{
		{workerKeys + "x", encode(&format0.Worker{Id: 7}), "no type"},
		{workerKeys + "x", encode(&format0.Worker{Id: 7, Type: computeNode}), "parallelism 0 is out of range"},
		{revisionKey, []byte{1}, "8 bytes"},
		{planKey, encode(&format0.MigrationPlan{Moves: map[uint32]*format0.Unit{1: {Id: 4, Worker: 2}, 4: {Id: 1, Worker: 1}}}), "in a circle"},
	} {
		c := newCluster(t)
		c.raw[test.key] = test.value
		requireRefused(t, c, test.key, test.says)
	}
}

func TestTwinsAndCyclesAreRefused(t *testing.T) {
	for says, spoil := range map[string]func(*cluster){
		"worker 1 has another record":     func(c *cluster) { c.raw[workerKeys+"twin"] = c.encode(c.worker(1)) },
		"job 1003: it has another record": func(c *cluster) { c.raw[jobKeys+"twin"] = c.encode(c.job(1003)) },
		"cycle of jobs: job-1001":         func(c *cluster) { c.actor(43).Dispatchers = []*format0.Dispatcher{{Type: 1, Actors: []uint32{1}}} },
	} {
		c := newCluster(t)
		spoil(c)
		_, err := c.convert()
		require.ErrorContains(t, err, says)
	}
}

func TestWhatIsNoWholeDumpIsRefused(t *testing.T) {
	whole := string(sample(t))
	for text, says := range map[string]string{
		"":                          "not etcdctl's JSON: it is empty",
		whole[:len(whole)/2]:        "not etcdctl's JSON: it is cut off",
		`{"kvs":[{"key":"?"}]}`:     "not etcdctl's JSON: a key or a value is not base64",
		`{"kvs":[{"key":1}]}`:       "not etcdctl's JSON: at byte 16: unexpected number",
		`{"kvs":[],}`:               "not etcdctl's JSON: at byte 11: invalid character '}'",
		`{"kvs":[{"key":"YQ=="}]}`:  "keys only",
		whole + "}" + whole:         "not one whole answer",
		`{"header":{}}`:             "has no key under cf/worker/",
		`{"more":true,` + whole[1:]: "not one whole answer",
		whole + whole:               "not one whole answer",
	} {
		_, err := Import(strings.NewReader(text))
		require.ErrorContains(t, err, says)
	}
}

// FuzzImport replaces one record of a sound dump. What is still accepted must load, and leave new ids room.
func FuzzImport(f *testing.F) {
	c := newCluster(f)
	for key, value := range c.values() {
		f.Add(key, value)
		f.Add(key, c.gzip(value))
	}
	f.Add(revisionKey, make([]byte, 8))
	f.Add(planKey, c.encode(&format0.MigrationPlan{Moves: map[uint32]*format0.Unit{0: {Id: 4, Worker: 2}}}))
	f.Fuzz(func(t *testing.T, key string, value []byte) {
		result, err := (&cluster{dump: c.dump, t: t, raw: map[string][]byte{key: value}}).convert()
		if err != nil {
			require.Empty(t, result.Records)
			return
		}
		got := load(t, result)
		next := got.Header().Reserved
		for j := range got.Jobs() {
			require.Less(t, j.ID, next.Job)
			for _, f := range j.Fragments {
				require.Less(t, f.ID, next.Fragment)
				for _, a := range f.Layout.Actors() {
					require.Less(t, a.ID, next.Actor)
					require.NotNil(t, got.Worker(a.Worker))
				}
			}
		}
	})
}
