package catalog

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/btree"

	"github.com/metad/metad/workerslot"
)

var (
	readableKey = regexp.MustCompile(`^[a-z][!-~]{0,300}$`)
	noon        = time.Date(2026, 3, 1, 12, 0, 0, 5, time.UTC)
	arrows      = map[string]EdgeType{">": Hash, "*": Broadcast, "!": Simple, "=": NoShuffle}
)

// sketch makes a spec of text such as "a = b, b > c, other/x ! c, d". See arrows for the edges' types.
// A fragment whose name starts with "src" is a source.
func sketch(name, graph string) Spec {
	s := Spec{Name: name, Settings: Settings{VNodes: 256, SplitBatch: DefaultSplitBatch}}
	for part := range strings.SplitSeq(graph, ",") {
		words := strings.Fields(part)
		if len(words) == 3 {
			s.Edges = append(s.Edges, EdgeSpec{From: words[0], To: words[2], Type: arrows[words[1]]})
			words = slices.Delete(words, 1, 2)
		}
		for _, word := range words {
			if !strings.Contains(word, "/") && s.fragment(word) == nil {
				s.Fragments = append(s.Fragments, FragmentSpec{Name: word, Source: strings.HasPrefix(word, "src")})
			}
		}
	}
	return s
}

func (s Spec) fragment(name string) *FragmentSpec {
	if i := slices.IndexFunc(s.Fragments, func(f FragmentSpec) bool { return f.Name == name }); i >= 0 {
		return &s.Fragments[i]
	}
	return nil
}

// A cluster is a catalog, the ids that are free in it, and the records that its batches have left.
type cluster struct {
	*Catalog
	t     require.TestingT
	next  IDs
	store map[string][]byte
}

func newCluster(t require.TestingT) *cluster {
	return &cluster{Catalog: New(), t: t, next: IDs{1, 1, 1}, store: map[string][]byte{}}
}

func (c *cluster) spread(vnodes int, counts workerslot.Counts) *workerslot.Layout {
	layout, err := workerslot.Spread(vnodes, counts, c.next.Actor)
	require.NoError(c.t, err)
	c.next.Actor += workerslot.ActorID(counts.Total())
	return layout
}

// place puts a job that was just built, with one actor on each of workers 1 and 2 per new fragment.
func (c *cluster) place(j *Job, next IDs, err error) *Job {
	require.NoError(c.t, err)
	c.next = next
	for _, f := range j.Fragments {
		if f.Layout == nil {
			f.Layout = c.spread(j.VNodes, workerslot.Counts{1: 1, 2: 1})
		}
	}
	c.Revise(j)
	return c.Job(j.ID)
}

func (c *cluster) create(s Spec) *Job          { return c.place(c.Build(s, c.next)) }
func (c *cluster) update(s Spec) *Job          { return c.place(c.Rebuild(s, c.next)) }
func (c *cluster) add(name, graph string) *Job { return c.create(sketch(name, graph)) }

func (c *cluster) editJob(name string, edit func(*Job)) {
	j := *c.JobNamed(name)
	edit(&j)
	c.PutJob(&j)
}

func (c *cluster) setState(name string, state State) {
	c.editJob(name, func(j *Job) { j.State = state })
}

func (c *cluster) fragment(ref string) *Fragment {
	f, err := c.FindFragment(ref)
	require.NoError(c.t, err)
	return f
}

func (c *cluster) editFragment(ref string, edit func(*Fragment)) {
	f := *c.fragment(ref)
	edit(&f)
	c.PutJob(c.JobOf(f.ID).With(&f))
}

// setSplits gives the fragment's first actor these splits, which must be in order, and no others.
func (c *cluster) setSplits(ref string, ids ...SplitID) {
	c.editFragment(ref, func(f *Fragment) {
		f.Source = &Source{Cursor: f.Source.Cursor}
		for _, id := range ids {
			f.Source.Splits = append(f.Source.Splits, Split{ID: id, Actor: f.Layout.Actors()[0].ID})
		}
	})
}

func (c *cluster) names(ids []FragmentID) string {
	var names []string
	for _, id := range ids {
		names = append(names, c.FragmentName(id))
	}
	return strings.Join(names, " ")
}

// commit seals the catalog and stores the write, which must be sorted and have nothing needless.
func (c *cluster) commit() Write {
	batch := c.Seal()
	w := batch.Write()
	require.Equal(c.t, w, batch.Write())
	require.True(c.t, slices.IsSortedFunc(w.Puts, compareKeys) && slices.IsSorted(w.Deletes))
	for _, r := range w.Puts {
		require.Regexp(c.t, readableKey, r.Key)
		require.NotContains(c.t, w.Deletes, r.Key)
		old, had := c.store[r.Key]
		require.False(c.t, had && slices.Equal(old, r.Value), "%s is rewritten unchanged", r.Key)
		c.store[r.Key] = r.Value
	}
	for _, key := range w.Deletes {
		_, had := c.store[key]
		require.True(c.t, had, "%s is deleted, but was not stored", key)
		delete(c.store, key)
	}
	return w
}

func (c *cluster) keys() []string { return slices.Sorted(maps.Keys(c.store)) }

// records are in no order.
func (c *cluster) records() []Record {
	var records []Record
	for key, value := range c.store {
		records = append(records, Record{key, value})
	}
	return records
}

// changes lists the keys of a write, with a minus before those that it deletes.
func changes(w Write) []string {
	var keys []string
	for _, r := range w.Puts {
		keys = append(keys, r.Key)
	}
	for _, key := range w.Deletes {
		keys = append(keys, "-"+key)
	}
	return keys
}

// contents is all that a catalog holds, indexes too, without the shapes of its trees.
func contents(c *Catalog) map[string]any {
	return map[string]any{
		"header": c.header, "workers": entries(c.workers), "jobs": entries(c.jobs), "events": entries(c.events),
		"receipts": entries(c.receipts), "tombstones": entries(c.tombstones),
		"workerByName": entries(c.workerByName), "jobByName": entries(c.jobByName),
		"jobByFragment": entries(c.jobByFragment), "readers": entries(c.readers), "loads": entries(c.loads),
	}
}

func entries[K ~uint32 | ~uint64 | ~string, V any](m *btree.Map[K, V]) map[K]V {
	return maps.Collect(m.Scan)
}

// requireRefusal checks an error's kind, that it has a hint, and that its text or hint has want.
func requireRefusal(t require.TestingT, err, kind error, want string) {
	require.True(t, errors.Is(err, kind), "got %v, want a refusal of the kind %q", err, kind)
	require.NotEmpty(t, errors.FlattenHints(err))
	text := fmt.Sprintf("%v; %s", err, errors.FlattenHints(err))
	require.Contains(t, text, want)
	require.Regexp(t, `^[[:print:]\pL]+$`, text)
	require.Less(t, len(text), 1000)
}
