package catalog

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"

	"github.com/metad/metad/workerslot"
)

func TestStoredRecordsAlwaysLoadAsTheCatalog(t *testing.T) {
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			e := editor{newCluster(t), rand.New(rand.NewPCG(seed, 0))}
			for range 30 {
				earlier := e.Clone()
				earlierContents := contents(earlier)
				for range e.IntN(8) {
					e.edit()
				}
				require.Equal(t, earlierContents, contents(earlier), "a clone changed")
				require.Equal(t, countLoads(e.Catalog), entries(e.loads))

				dirty := e.Dirty()
				require.True(t, e.commit().Empty() || dirty)
				loaded, err := LoadRecords(e.records())
				require.NoError(t, err)
				require.Equal(t, contents(e.Catalog), contents(loaded))
				require.False(t, loaded.Dirty())
				if e.IntN(4) == 0 {
					e.Catalog = loaded // as a new leader would
				}
			}
		})
	}
}

func countLoads(c *Catalog) map[workerslot.WorkerID]Load {
	loads := map[workerslot.WorkerID]Load{}
	for j := range c.Jobs() {
		if j.State == Finished {
			continue
		}
		for _, f := range j.Fragments {
			for _, a := range f.Layout.Actors() {
				loads[a.Worker] = Load{loads[a.Worker].Actors + 1, loads[a.Worker].Splits}
			}
			for i := 0; f.Source != nil && i < len(f.Source.Splits); i++ {
				a, _ := f.Layout.Actor(f.Source.Splits[i].Actor)
				loads[a.Worker] = Load{loads[a.Worker].Actors, loads[a.Worker].Splits + 1}
			}
		}
	}
	return loads
}

// An editor changes a cluster at random, drawing from few values so that changes often cancel out.
type editor struct {
	*cluster
	*rand.Rand
}

func pick[T any](e editor, choices ...T) T { return choices[e.IntN(len(choices))] }

func (e editor) flip() bool { return e.IntN(2) == 0 }

func (e editor) bytes() string {
	long := strings.Repeat("é/", 2000)
	return pick(e, "", "a", "a/b", "a%2Fb", "a b", "a!", "_x", "\x00\xff\n", long+"1", long+"2")
}

func (e editor) time() time.Time {
	return pick(e, time.Time{}, time.Unix(0, 0).UTC(), noon, noon.AddDate(-100, 0, 0), noon.AddDate(1000, 0, 0))
}

func (e editor) labels() Labels { return pick(e, nil, Labels{"zone": "a", "disk": "", "rack": "é"}) }

func (e editor) edit() {
	edits := []func(){e.changeHeader, e.changeWorker, e.changeHistory, e.submit, e.submit, e.submit}
	if jobs := slices.Collect(e.Jobs()); len(jobs) > 0 {
		j := pick(e, jobs...)
		f := pick(e, j.Fragments...)
		edits = append(edits,
			func() { e.changeJob(j) },
			func() { e.Checkpoint(j.ID, Epoch(e.IntN(3)), e.time()) },
			func() { e.reschedule(j, *f) },
			func() { e.feed(j, *j.Fragments[0]) },
			func() { e.feed(j, *f) },
			func() { e.drop(j) },
		)
	}
	pick(e, edits...)()
}

func (e editor) changeHeader() {
	h := e.Header()
	h.ClusterID, h.Term, h.RestoredTerm, h.Reserved = e.bytes(), Term(e.Uint64()), Term(e.IntN(3)), e.next
	e.SetHeader(h)
}

func (e editor) changeWorker() {
	id := workerslot.WorkerID(1 + e.IntN(4))
	if e.Worker(id) != nil && e.flip() {
		e.DeleteWorker(id)
		return
	}
	e.PutWorker(&Worker{
		ID: id, Name: fmt.Sprint("w", id), Address: e.bytes(), Parallelism: 1 + e.IntN(4), MaxActors: e.IntN(3), Labels: e.labels(),
		Incarnation: Incarnation(e.Uint64()), Nonce: e.Uint64(), Cordoned: e.flip(), Drained: e.flip(), Leaving: e.flip(), Lost: e.flip(),
		Left: e.flip(),
		Avoidance: pick(e, nil, &Avoidance{
			Reason: "full", Until: noon, Strikes: e.IntN(9), Jobs: pick(e, nil, []JobID{3, 1}), All: e.flip(), Unsteady: e.flip(), Expired: e.flip(),
		}),
	})
}

func (e editor) changeHistory() {
	e.AddEvent(Event{Time: e.time(), Kind: e.bytes(), Subject: e.bytes(), Message: e.bytes()})
	e.PutReceipt(&Receipt{ID: RequestID(e.bytes()), Digest: e.Uint64(), Time: e.time(), Answer: pick(e, nil, []byte{0, 0xff})})
	e.DeleteReceipt(RequestID(e.bytes()))
	e.DeleteTombstone(pick(e, append(e.Tombstones(), 0)...))
}

// submit creates or updates a job, unless its random spec is refused.
func (e editor) submit() {
	names := []string{"src", "a", "b", "c"}
	parts := []string{"src", pick(e, names...)}
	for _, id := range e.jobByFragment.Keys() {
		names = append(names, e.FragmentName(id))
	}
	for range e.IntN(4) {
		parts = append(parts, pick(e, names...)+pick(e, " > ", " * ", " ! ", " = ", " = ")+pick(e, "a", "b", "c"))
	}
	s := sketch(fmt.Sprint("job", e.IntN(5)), strings.Join(parts, ","))
	s.Policy, s.Placement, s.MaxConcurrent = pick(e, Unset, Adaptive, 2), e.labels(), e.IntN(3)
	s.CheckpointInterval = pick(e, 0, time.Second)
	for i := range s.Fragments {
		f := &s.Fragments[i]
		f.Operator, f.Config, f.Policy = pick(e, "", "count"), e.bytes(), pick(e, Unset, Unset, Unset, Adaptive, 3)
		f.Source = f.Source && e.IntN(5) > 0
	}
	build := e.Build
	if e.JobNamed(s.Name) != nil {
		build = e.Rebuild
	}
	if j, next, err := build(s, e.next); !errors.IsAny(err, ErrInvalid, ErrForbidden) {
		e.place(j, next, err)
	}
}

func (e editor) changeJob(j *Job) {
	e.editJob(j.Name, func(j *Job) {
		j.State, j.Run, j.Restarts, j.LastError = pick(e, Running, Running, Suspended, Finished), Run(e.IntN(3)), e.IntN(3), e.bytes()
		j.LastErrorAt, j.Rewound = e.time(), e.flip()
		j.Keep, j.Committed = pick(e, nil, []Epoch{7, 1 << 60}), Epoch(e.IntN(3))
	})
}

func (e editor) reschedule(j *Job, f Fragment) {
	counts := workerslot.Counts{1: e.IntN(3), 2: e.IntN(3), workerslot.WorkerID(3 + e.IntN(3)): 1 + e.IntN(4)}
	layout, err := f.Layout.Rebalance(counts, e.next.Actor)
	require.NoError(e.t, err)
	e.next.Actor += workerslot.ActorID(counts.Total())
	f.Layout, f.Policy, f.FirstEpoch = layout, pick(e, Unset, Custom), Epoch(e.IntN(2))
	e.feed(j, f)
}

// feed puts the fragment, with other splits if it is a source.
func (e editor) feed(j *Job, f Fragment) {
	if f.Source != nil {
		splits := map[SplitID]Split{}
		for _, s := range f.Source.Splits {
			if _, ok := f.Layout.Actor(s.Actor); ok && e.IntN(4) > 0 {
				splits[s.ID] = s
			}
		}
		for range e.IntN(4) {
			id := SplitID(e.bytes())
			splits[id] = Split{id, pick(e, f.Layout.Actors()...).ID, e.bytes(), e.Uint64N(2), pick(e, "", "w1"), e.flip(), e.flip()}
		}
		f.Source = &Source{Cursor: e.bytes(), Ended: e.flip(), Endless: e.flip(), Finished: e.IntN(3)}
		for _, id := range slices.Sorted(maps.Keys(splits)) {
			f.Source.Splits = append(f.Source.Splits, splits[id])
		}
	}
	e.PutJob(j.With(&f))
}

func (e editor) drop(j *Job) {
	if len(e.Readers(j)) == 0 {
		e.DeleteJob(j.ID)
	}
}
