package legacy

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/metad/metad/catalog"
	format0 "github.com/metad/metad/migrations/legacy/internal/format0/v1"
)

// A cluster is testdata/cluster.json, for a test to edit. Workers 1 to 3 have the units 0 to 11.
//
//	job 1001   fragment 2 (actors 1-12) -hash-> 1 (13-24)
//	job 1002   1 -no_shuffle-> 4 (25-36) -simple-> 3 (37)
//	job 1003   6 (38-42, with splits) -hash-> 5 (43-47) <-broadcast- 3
type cluster struct {
	*dump
	t testing.TB
	// raw replaces or adds values.
	raw map[string][]byte
}

func sample(t testing.TB) []byte {
	text, err := os.ReadFile("testdata/cluster.json")
	require.NoError(t, err)
	return text
}

func newCluster(t testing.TB) *cluster {
	d, err := readDump(bytes.NewReader(sample(t)))
	require.NoError(t, err)
	return &cluster{dump: d, t: t, raw: map[string][]byte{}}
}

func (c *cluster) worker(id uint32) *format0.Worker {
	return c.workers[slices.IndexFunc(c.workers, func(w keyed[*format0.Worker]) bool { return w.value.Id == id })].value
}

func (c *cluster) expire(id uint32) {
	c.workers = slices.DeleteFunc(c.workers, func(w keyed[*format0.Worker]) bool { return w.value.Id == id })
}

func (c *cluster) job(id uint32) *format0.Job { return c.jobs[id-1001].value }
func (c *cluster) key(job uint32) string      { return c.jobs[job-1001].key }

func (c *cluster) fragment(id uint32) *format0.Fragment { return c.job(1001 + (id-1)/2).Fragments[id] }

func (c *cluster) actor(id uint32) *format0.Actor {
	for f := uint32(1); ; f++ {
		if i := slices.IndexFunc(c.fragment(f).Actors, func(a *format0.Actor) bool { return a.Id == id }); i >= 0 {
			return c.fragment(f).Actors[i]
		}
	}
}

// move does to one job what RisingWave's recovery does.
func (c *cluster) move(job uint32, moves map[uint32]*format0.Unit) {
	for _, status := range c.job(job).Statuses {
		if to := moves[status.Unit.Id]; to != nil {
			status.Unit = to
		}
	}
	for _, f := range c.job(job).Fragments {
		for i, unit := range f.Mapping.Units {
			if to := moves[unit]; to != nil {
				f.Mapping.Units[i] = to.Id
			}
		}
	}
}

func (c *cluster) encode(m proto.Message) []byte {
	value, err := proto.Marshal(m)
	require.NoError(c.t, err)
	return value
}

func (c *cluster) gzip(value []byte) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, err := w.Write(value)
	require.NoError(c.t, err)
	require.NoError(c.t, w.Close())
	return packed.Bytes()
}

func (c *cluster) values() map[string][]byte {
	values := map[string][]byte{planKey: c.encode(&c.plan)}
	for _, w := range c.workers {
		values[w.key] = c.encode(w.value)
	}
	for _, j := range c.jobs {
		values[j.key] = c.encode(j.value)
	}
	return values
}

// convert gives the records in no order.
func (c *cluster) convert() (Result, error) {
	var output etcdctlOutput
	values := c.values()
	for key, value := range c.raw {
		values[key] = value
	}
	for key, value := range values {
		output.Kvs = append(output.Kvs, keyValue{[]byte(key), value})
	}
	text, err := json.Marshal(output)
	require.NoError(c.t, err)
	return Import(bytes.NewReader(text))
}

// imported returns the catalog, and the whole account.
func (c *cluster) imported() (*catalog.Catalog, string) {
	result, err := c.convert()
	require.NoError(c.t, err)
	return load(c.t, result), strings.Join(slices.Concat(result.Converted, result.LeftOut), "\n")
}

func load(t testing.TB, result Result) *catalog.Catalog {
	c, err := catalog.LoadRecords(result.Records)
	require.NoError(t, err)
	return c
}

// outline gives a catalog in the form of testdata/cluster.expected.json.
func outline(t testing.TB, c *catalog.Catalog) string {
	type object = map[string]any
	var workers, jobs []object
	for w := range c.Workers() {
		workers = append(workers, object{"id": w.ID, "parallelism": w.Parallelism, "cordoned": w.Cordoned})
	}
	for j := range c.Jobs() {
		var fragments []object
		for _, f := range j.Fragments {
			inputs := [][]any{}
			for _, e := range j.Edges {
				if e.To == f.ID {
					inputs = append(inputs, []any{e.From, []string{"hash", "broadcast", "simple", "no_shuffle"}[e.Type]})
				}
			}
			fragments = append(fragments, object{"id": f.ID, "inputs": inputs, "actors": outlineActors(f)})
		}
		jobs = append(jobs, object{"id": j.ID, "parallelism": j.Policy.String(), "fragments": fragments})
	}
	text, err := json.Marshal(object{"workers": workers, "jobs": jobs})
	require.NoError(t, err)
	return string(text)
}

func outlineActors(f *catalog.Fragment) (actors []map[string]any) {
	for _, a := range f.Layout.Actors() {
		vnodes, splits := [][]int{}, []catalog.SplitID{}
		for r := range a.VNodes.Ranges() {
			vnodes = append(vnodes, []int{int(r.First), int(r.Last)})
		}
		for i := 0; f.Source != nil && i < len(f.Source.Splits); i++ {
			if s := f.Source.Splits[i]; s.Actor == a.ID {
				splits = append(splits, s.ID)
			}
		}
		actors = append(actors, map[string]any{"id": a.ID, "worker_id": a.Worker, "vnodes": vnodes, "splits": splits})
	}
	return actors
}

func requireExpected(t testing.TB, c *catalog.Catalog) {
	expected, err := os.ReadFile("testdata/cluster.expected.json")
	require.NoError(t, err)
	require.JSONEq(t, string(expected), outline(t, c))
}
