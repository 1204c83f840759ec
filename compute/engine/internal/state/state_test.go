package state

import (
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/enginepb"
	"github.com/metad/metad/compute/state"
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
	site      *site
	layout    *workerslot.Layout
	committed compute.Epoch
	keep      []compute.Epoch
	counts    map[workerslot.WorkerID]*Counts
	positions map[workerslot.WorkerID]*Positions
}

// site is the workers' stores, which share a folder.
type site struct {
	ctx    context.Context
	stores map[workerslot.WorkerID]*state.Store
}

// newSite takes a *testing.T or a *rapid.T.
func newSite(t interface {
	require.TestingT
	Context() context.Context
	Cleanup(func())
}, dir string,
) *site {
	s := &site{ctx: t.Context(), stores: map[workerslot.WorkerID]*state.Store{}}
	for _, w := range workers {
		store, err := state.Open(t.Context(), state.Config{Dir: dir})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, store.Close()) })
		s.stores[w] = store
	}
	return s
}

func (s *site) store(fragment compute.FragmentID, w workerslot.WorkerID) Store {
	return Store{Shared: s.stores[w], Run: s.ctx, Cluster: "c", Fragment: fragment, Worker: w}
}

func (s *site) path(name string) string { return s.stores[1].Path(name) }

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
func start(t require.TestingT, site *site, epoch compute.Epoch, layout *workerslot.Layout, marks bool) (*run, error) {
	r := &run{t: t, site: site, counts: map[workerslot.WorkerID]*Counts{}, positions: map[workerslot.WorkerID]*Positions{}}
	for _, w := range workers {
		r.counts[w] = NewCounts(site.store(1, w), nil)
		r.positions[w] = NewPositions(site.store(2, w), marks)
	}
	return r, r.commit(epoch, layout)
}

func fresh(t *testing.T, counts workerslot.Counts) *run {
	r, err := start(t, newSite(t, t.TempDir()), 1, spread(counts), false)
	require.NoError(t, err)
	return r
}

// change returns nil if there is no new layout.
func (r *run) change(w workerslot.WorkerID, layout *workerslot.Layout) *compute.Change {
	if layout == nil {
		return nil
	}
	return &compute.Change{Before: planOn(w, r.layout), After: planOn(w, layout)}
}

func (r *run) barrier(epoch compute.Epoch, layout *workerslot.Layout) {
	for _, w := range r.layout.Counts().Workers() {
		b := compute.Barrier{Epoch: epoch, Previous: r.committed, Change: r.change(w, layout)}
		require.NoError(r.t, r.counts[w].Barrier(b)())
		require.NoError(r.t, r.positions[w].Cut(b)())
	}
}

// commit changes the layout, if given one.
func (r *run) commit(epoch compute.Epoch, layout *workerslot.Layout) error {
	for _, w := range workers {
		c := compute.Commit{Epoch: epoch, Keep: r.keep, Change: r.change(w, layout), Start: r.layout == nil}
		if err := r.counts[w].Commit(c); err != nil {
			return err
		}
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
	r.barrier(r.committed+1, nil)
	require.NoError(r.t, r.commit(r.committed+1, nil))
}

func (r *run) add(key string) uint64 {
	v := vnode.OfString(key, vnodes)
	n, err := addOne(r.counts[r.layout.Mapping().Owner(v).Slot.Worker], v, []byte(key))
	require.NoError(r.t, err)
	return n
}

func (r *run) files(fragment int) []string {
	names, err := r.site.stores[1].List(r.site.ctx, fmt.Sprint("c/", fragment, "/"))
	require.NoError(r.t, err)
	for i := range names {
		names[i] = path.Base(names[i])
	}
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
	m.barrier(m.epoch, layout)
	require.NoError(t, m.commit(m.epoch, layout))
	m.saved, m.unsaved = m.now.clone(), map[string]bool{}
}

func (m *model) crash(t *rapid.T) {
	m.epoch++
	old, aborted := m.run, m.epoch
	m.zombies = append(m.zombies, func() {
		for _, w := range old.layout.Counts().Workers() {
			require.NoError(t, old.positions[w].Cut(compute.Barrier{Epoch: aborted, Previous: old.committed})())
		}
		_, err := old.site.store(2, 1).sweep(old.committed, nil)
		require.NoError(t, err)
	})
	var err error
	m.run, err = start(t, old.site, old.committed, m.drawLayout(t), m.marks)
	require.NoError(t, err)
	m.now, m.unsaved = m.saved.clone(), map[string]bool{}
	clear(m.readers)
}

func TestStateIsExactWhateverHappens(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		m := &model{
			marks: rapid.Bool().Draw(t, "marks"), epoch: 1, now: truth{map[string]uint64{}, map[string]int64{}},
			readers: map[string]workerslot.WorkerID{}, unsaved: map[string]bool{},
		}
		m.saved = m.now.clone()
		m.run, _ = start(t, newSite(t, outer.TempDir()), 1, m.drawLayout(t), m.marks)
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
		require.LessOrEqual(t, len(r.files(2)), 2*(2*minChain+2))
	}
	for epoch, want := range map[compute.Epoch]uint64{4: 4, 60: 60} {
		restored, err := start(t, r.site, epoch, r.layout, false)
		require.NoError(t, err)
		require.Equal(t, want, restored.add("a"))
	}
	r.keep = nil
	r.checkpoint()
	require.NotContains(t, r.files(2), "4-1-2")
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
	info, err := os.Stat(r.site.path("c/2/4-1-2"))
	require.NoError(t, err)
	require.Less(t, info.Size(), int64(50))
	require.Less(t, r.counts[1].Stats().CheckpointBytes, uint64(1000))
}

func TestDamageIsAnError(t *testing.T) {
	remove := func(patterns ...string) func(*site) error {
		return func(s *site) (err error) {
			for _, pattern := range patterns {
				paths, _ := filepath.Glob(s.path(pattern))
				for _, p := range paths {
					err = errors.Join(err, os.RemoveAll(p))
				}
			}
			return err
		}
	}
	for want, damage := range map[string]func(*site) error{
		"vnodes 4-7 as of epoch 4 is missing from .*/c/1: a file named 4-WORKER": remove("c/1/keyed/4-2.0"),
		"vnodes 4-7 as of epoch 4 is missing from .*/c/2: a file named 4-WORKER": remove("c/2/4-2-2"),
		"c/1: the job went on to epoch 5.*restored from a backup":                remove("c/1/keyed/4-*"),
		"c/2: the job went on to epoch 5.*restored from a backup":                remove("c/2/4-*"),
		"does not share the others' storage":                                     remove("c/1"),
		"c/2/3-1-2 is missing":                                                   remove("c/2/3-1-2"),
		"c/2/2-1-2 is missing":                                                   remove("c/2/2-1-2"),
		"c/2/2-1-2 is corrupt":                                                   func(s *site) error { return os.WriteFile(s.path("c/2/2-1-2"), []byte("garbage"), 0o666) },
	} {
		r := fresh(t, workerslot.Counts{1: 1, 2: 1})
		for range 4 {
			r.checkpoint()
		}
		require.NoError(t, damage(r.site))
		_, err := start(t, r.site, 4, r.layout, false)
		require.Regexp(t, want, err)
	}
}

func TestTheFirstReleasesCountsAreReadAndThenDeleted(t *testing.T) {
	r := fresh(t, workerslot.Counts{1: 1})
	shard := func(key string, n uint64, whole bool) *enginepb.Shard {
		return &enginepb.Shard{Vnode: uint32(vnode.OfString(key, vnodes)), Whole: whole, Keys: [][]byte{[]byte(key)}, Counts: []uint64{n}}
	}
	require.Equal(t, vnode.OfString("a", vnodes), vnode.OfString("j", vnodes))
	old := chain{Store: r.site.store(1, 1)}
	for i, shards := range [][]*enginepb.Shard{{shard("a", 7, true), shard("b", 1, true)}, {shard("b", 300, false), shard("j", 2, true)}} {
		b := compute.Barrier{Epoch: compute.Epoch(i + 2), Previous: compute.Epoch(i + 1)}
		require.NoError(t, old.append(b, i == 0, vnode.Full(vnodes), &enginepb.Checkpoint{Shards: shards}))
		require.NoError(t, r.positions[1].Cut(b)())
	}

	r, err := start(t, r.site, 3, spread(workerslot.Counts{2: 1, 3: 1}), false)
	require.NoError(t, err)
	for range sweepEvery + 1 {
		require.NotEmpty(t, r.files(1))
		r.checkpoint()
	}
	require.Empty(t, r.files(1))
	r, err = start(t, r.site, r.committed, spread(workerslot.Counts{1: 1}), false)
	require.NoError(t, err)
	require.Equal(t, []uint64{1, 301, 3}, []uint64{r.add("a"), r.add("b"), r.add("j")})
}

func TestAFragmentCanGainState(t *testing.T) {
	site, layout := newSite(t, t.TempDir()), spread(workerslot.Counts{1: 2})
	startAt := func(epoch compute.Epoch) error {
		_, err := start(t, site, epoch, layout, false)
		return err
	}
	require.ErrorContains(t, startAt(9), "is missing")
	for _, id := range []compute.FragmentID{1, 2, 2} {
		require.NoError(t, site.store(id, 1).MarkStateless(5))
	}
	require.ErrorContains(t, startAt(5), "is missing", "it may have had state then")
	r, err := start(t, site, 9, layout, false)
	require.NoError(t, err)
	require.EqualValues(t, 1, r.add("a"))
	require.Equal(t, []string{"empty-9"}, r.files(1), "an old node would take later counts for none")

	r.keep = []compute.Epoch{9}
	r.checkpoint()
	require.NoError(t, startAt(9), "a backup may return to it")
	require.ErrorContains(t, startAt(12), "is missing", "the backup's mark excuses no later loss")
	later, err := start(t, site, 10, layout, false)
	require.NoError(t, err)
	require.EqualValues(t, 2, later.add("a"), "saved state comes before the mark")

	later.checkpoint()
	require.Empty(t, later.files(1))
	require.ErrorContains(t, startAt(9), "is missing")
}

// addOne counts a key as the count operator does, and returns its new count.
func addOne(c *Counts, v vnode.ID, key []byte) (uint64, error) {
	value, _, err := c.Get(v, key)
	if err != nil {
		return 0, err
	}
	n, _ := binary.Uvarint(value)
	return n + 1, c.Put(v, key, binary.AppendUvarint(nil, n+1))
}
