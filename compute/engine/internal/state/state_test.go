package state

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/internal/durable"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// Every checkpoint syncs the disk, so the default is fewer cases than rapid's.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.checks", "30")
	m.Run()
}

const vnodes = 8

var workers = []workerslot.WorkerID{1, 2, 3}

// run is one run of a job in which fragment 1 counts and fragment 2 reads splits.
type run struct {
	t         require.TestingT
	root      *os.Root
	layout    *workerslot.Layout
	committed compute.Epoch
	keep      []compute.Epoch
	counts    map[workerslot.WorkerID]*Counts
	positions map[workerslot.WorkerID]*Positions
}

func openRoot(t *testing.T) *os.Root {
	root, err := os.OpenRoot(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { _ = root.Close() })
	return root
}

func spread(counts workerslot.Counts) *workerslot.Layout {
	layout, _ := workerslot.Spread(vnodes, counts, 1)
	return layout
}

func planOn(w workerslot.WorkerID, layout *workerslot.Layout) *compute.Plan {
	if layout == nil {
		return nil
	}
	actors := slices.DeleteFunc(slices.Clone(layout.Actors()), func(a workerslot.Actor) bool { return a.Worker != w })
	return &compute.Plan{Fragments: []compute.Fragment{
		{ID: 1, FirstEpoch: 1, Layout: layout, Actors: actors}, {ID: 2, FirstEpoch: 1, Layout: layout, Actors: actors},
	}}
}

// start begins a run from an epoch. The job was created at 1.
func start(t require.TestingT, root *os.Root, epoch compute.Epoch, layout *workerslot.Layout, marks bool) (*run, error) {
	r := &run{t: t, root: root, counts: map[workerslot.WorkerID]*Counts{}, positions: map[workerslot.WorkerID]*Positions{}}
	for _, w := range workers {
		r.counts[w] = NewCounts(Store{Root: root, Cluster: "c", Fragment: 1, Worker: w}, vnodes)
		r.positions[w] = NewPositions(Store{Root: root, Cluster: "c", Fragment: 2, Worker: w}, marks)
	}
	return r, r.commit(epoch, layout)
}

func fresh(t *testing.T, counts workerslot.Counts) *run {
	r, err := start(t, openRoot(t), 1, spread(counts), false)
	require.NoError(t, err)
	return r
}

func (r *run) barrier(epoch compute.Epoch) {
	b := compute.Barrier{Epoch: epoch, Previous: r.committed}
	for _, w := range r.layout.Counts().Workers() {
		require.NoError(r.t, r.counts[w].Cut(b)())
		require.NoError(r.t, r.positions[w].Cut(b)())
	}
}

// commit changes the layout, if given one.
func (r *run) commit(epoch compute.Epoch, layout *workerslot.Layout) error {
	for _, w := range workers {
		c := compute.Commit{Epoch: epoch, Keep: r.keep}
		if layout != nil {
			c.Change = &compute.Change{Before: planOn(w, r.layout), After: planOn(w, layout)}
			r.counts[w].Switch(c.Change)
			if err := r.counts[w].Load(c); err != nil {
				return err
			}
		}
		require.NoError(r.t, r.counts[w].Clean(c))
		if err := r.positions[w].Commit(c); err != nil {
			return err
		}
	}
	if r.committed = epoch; layout != nil {
		r.layout = layout
	}
	return nil
}

func (r *run) checkpoint() {
	r.barrier(r.committed + 1)
	require.NoError(r.t, r.commit(r.committed+1, nil))
}

func (r *run) add(key string) uint64 {
	v := vnode.OfString(key, vnodes)
	return r.counts[r.layout.Mapping().Owner(v).Slot.Worker].Add(v, []byte(key))
}

func (r *run) files(fragment int) []string {
	names, err := durable.Names(r.root, fmt.Sprint("c/", fragment))
	require.NoError(r.t, err)
	slices.Sort(names)
	return names
}

// truth is all the state, kept naively.
type truth struct {
	counts  map[string]uint64
	offsets map[string]int64 // -1 once finished.
}

func (t truth) clone() truth { return truth{maps.Clone(t.counts), maps.Clone(t.offsets)} }

// model takes a job through moves, crashes and the doings of zombies.
type model struct {
	*run
	marks      bool
	epoch      compute.Epoch
	now, saved truth
	readers    map[string]workerslot.WorkerID
	unsaved    map[string]bool // Splits finished since the last commit.
	zombies    []func()
}

func (m *model) drawLayout(t *rapid.T) *workerslot.Layout {
	counts := workerslot.Counts{}
	for _, w := range rapid.SliceOfN(rapid.SampledFrom(workers), 1, 4).Draw(t, "actors") {
		counts[w]++
	}
	return spread(counts)
}

func (m *model) count(t *rapid.T) {
	for _, key := range rapid.SliceOfN(rapid.StringMatching(`[a-p]`), 1, 9).Draw(t, "keys") {
		m.now.counts[key]++
		require.Equal(t, m.now.counts[key], m.add(key), key)
	}
}

func (m *model) read(t *rapid.T) {
	id := rapid.StringMatching(`[a-d]`).Draw(t, "split")
	want := m.now.offsets[id]
	if m.unsaved[id] || want < 0 && !m.marks {
		return // metad would not assign it.
	}
	if m.readers[id] == 0 {
		w := rapid.SampledFrom(m.layout.Counts().Workers()).Draw(t, "reader")
		require.NoError(t, m.positions[w].Refresh())
		at, done := m.positions[w].Get(id)
		require.Equal(t, positionAt(max(want, 0)), at)
		if require.Equal(t, want < 0, done); done {
			return
		}
		m.readers[id] = w
	}
	if p := m.positions[m.readers[id]]; rapid.IntRange(0, 4).Draw(t, "finish") == 4 {
		p.Finish(id)
		m.now.offsets[id], m.unsaved[id], m.readers[id] = -1, true, 0
	} else {
		m.now.offsets[id]++
		p.Advance(id, positionAt(m.now.offsets[id]))
	}
}

// positionAt gives each offset a fingerprint of its own, which is not UTF-8.
func positionAt(offset int64) Position {
	return Position{Offset: offset, Fingerprint: strings.Repeat("\xff", int(offset))}
}

func (m *model) pass(t *rapid.T, layout *workerslot.Layout) {
	m.epoch++
	m.barrier(m.epoch)
	require.NoError(t, m.commit(m.epoch, layout))
	m.saved, m.unsaved = m.now.clone(), map[string]bool{}
}

func (m *model) crash(t *rapid.T) {
	m.epoch++
	old, aborted := m.run, m.epoch
	m.zombies = append(m.zombies, func() {
		old.barrier(aborted)
		for _, s := range []Store{old.counts[1].chain.Store, old.positions[1].chain.Store} {
			require.NoError(t, s.sweep(old.committed, nil))
		}
	})
	var err error
	m.run, err = start(t, old.root, old.committed, m.drawLayout(t), m.marks)
	require.NoError(t, err)
	m.now, m.unsaved = m.saved.clone(), map[string]bool{}
	clear(m.readers)
}

func TestStateIsExactWhateverHappens(t *testing.T) {
	root := openRoot(t)
	rapid.Check(t, func(t *rapid.T) {
		require.NoError(t, root.RemoveAll("c"))
		m := &model{
			marks: rapid.Bool().Draw(t, "marks"), epoch: 1, now: truth{map[string]uint64{}, map[string]int64{}},
			readers: map[string]workerslot.WorkerID{}, unsaved: map[string]bool{},
		}
		m.saved = m.now.clone()
		m.run, _ = start(t, root, 1, m.drawLayout(t), m.marks)
		t.Repeat(map[string]func(*rapid.T){
			"count": m.count, "read": m.read, "read more": m.read, "crash": m.crash,
			"checkpoint": func(t *rapid.T) { m.pass(t, nil) },
			"reschedule": func(t *rapid.T) {
				m.pass(t, rapid.SampledFrom([]*workerslot.Layout{m.drawLayout(t), m.layout}).Draw(t, "layout"))
				clear(m.readers)
			},
			"zombie": func(*rapid.T) {
				if len(m.zombies) > 0 {
					m.zombies[0]()
					m.zombies = m.zombies[1:]
				}
			},
		})
	})
}

func TestOldFilesGoAndKeptEpochsStay(t *testing.T) {
	r := fresh(t, workerslot.Counts{1: 1, 2: 1})
	for r.committed < 60 {
		if r.committed == 4 {
			r.keep = []compute.Epoch{4}
		}
		r.add("a")
		r.checkpoint()
		require.LessOrEqual(t, len(r.files(1)), 2*(2*minChain+2))
	}
	for epoch, want := range map[compute.Epoch]uint64{4: 4, 60: 60} {
		restored, err := start(t, r.root, epoch, r.layout, false)
		require.NoError(t, err)
		require.Equal(t, want, restored.add("a"))
	}
	r.keep = nil
	r.checkpoint()
	require.NotContains(t, r.files(1), "4-1-2")

	require.NoError(t, r.counts[1].chain.Forget())
	require.Empty(t, r.files(1))
	require.NotEmpty(t, r.files(2))
}

func TestACheckpointCostsWhatChanged(t *testing.T) {
	r := fresh(t, workerslot.Counts{1: 1})
	p := r.positions[1]
	for i := range 10_000 {
		r.add(fmt.Sprint(i))
		p.Advance(fmt.Sprint(i), positionAt(1))
	}
	r.checkpoint()
	for i := range 10_000 {
		p.Finish(fmt.Sprint(i))
	}
	r.checkpoint()
	require.Empty(t, p.entries)

	r.add("7")
	p.Advance("next", positionAt(1))
	r.checkpoint()
	for _, path := range []string{"c/1/4-1-2", "c/2/4-1-2"} {
		info, err := r.root.Stat(path)
		require.NoError(t, err)
		require.Less(t, info.Size(), int64(50))
	}
}

func TestDamageIsAnError(t *testing.T) {
	for want, damage := range map[string]func(*os.Root) error{
		"vnodes 4-7 as of epoch 4 is missing": func(root *os.Root) error { return root.Remove("c/1/4-2-2") },
		"c/1/3-1-2 is missing":                func(root *os.Root) error { return root.Remove("c/1/3-1-2") },
		"c/2/2-1-2 is missing":                func(root *os.Root) error { return root.Remove("c/2/2-1-2") },
		"is corrupt":                          func(root *os.Root) error { return root.WriteFile("c/1/2-1-2", []byte("garbage"), 0o666) },
	} {
		r := fresh(t, workerslot.Counts{1: 1, 2: 1})
		for range 3 {
			r.checkpoint()
		}
		require.NoError(t, damage(r.root))
		_, err := start(t, r.root, 4, r.layout, false)
		require.ErrorContains(t, err, want)
	}
}

func TestAFragmentCanGainState(t *testing.T) {
	root, layout := openRoot(t), spread(workerslot.Counts{1: 2})
	startAt := func(epoch compute.Epoch) error {
		_, err := start(t, root, epoch, layout, false)
		return err
	}
	require.ErrorContains(t, startAt(9), "is missing")
	for _, id := range []compute.FragmentID{1, 2, 2} {
		require.NoError(t, Store{Root: root, Cluster: "c", Fragment: id}.MarkStateless(5))
	}
	require.ErrorContains(t, startAt(5), "is missing", "it may have had state then")
	r, err := start(t, root, 9, layout, false)
	require.NoError(t, err)
	require.EqualValues(t, 1, r.add("a"))

	r.keep = []compute.Epoch{9}
	r.checkpoint()
	require.NoError(t, startAt(9), "a backup may return to it")
	require.ErrorContains(t, startAt(12), "is missing", "the backup's mark excuses no later loss")
	later, err := start(t, root, 10, layout, false)
	require.NoError(t, err)
	require.EqualValues(t, 2, later.add("a"), "saved state comes before the mark")

	r.keep = nil
	r.checkpoint()
	require.ErrorContains(t, startAt(9), "is missing")
}
