package state

import (
	"context"
	"flag"
	"log/slog"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	_ "gocloud.dev/blob/s3blob"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/internal/s3fake"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// Every checkpoint syncs the disk, so the default is fewer cases than rapid's.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.checks", "20")
	_ = flag.Set("rapid.steps", "80")
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

const vnodes = 4

var workers = []workerslot.WorkerID{1, 2, 3}

// onBoth runs a test on a folder, and on S3.
func onBoth(t *testing.T, test func(*testing.T, Config)) {
	t.Run("folder", func(t *testing.T) { test(t, Config{Dir: t.TempDir()}) })
	t.Run("S3", func(t *testing.T) {
		server := s3fake.Start()
		t.Cleanup(server.Close)
		test(t, Config{URL: server.URL("some/prefix")})
	})
}

type testingT interface {
	require.TestingT
	Context() context.Context
	Cleanup(func())
}

// job plays metad's part for a fragment of cluster c: at first fragment 1, which was created at epoch 1.
type job struct {
	t      testingT
	stores map[workerslot.WorkerID]*Store
	*run
	epoch    compute.Epoch // The last one used.
	keep     []compute.Epoch
	fragment compute.FragmentID
	// origin is its state as of originAt, if it has started from a savepoint.
	origin   compute.Origin
	originAt compute.Epoch
}

// run is one run of the job.
type run struct {
	stop      context.CancelFunc
	states    map[workerslot.WorkerID]*Keyed
	layout    *workerslot.Layout
	committed compute.Epoch
}

func open(t testingT, config Config) *Store {
	config.Logger = slog.New(slog.DiscardHandler)
	store, err := Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func newJob(t testingT, config Config, owners ...workerslot.WorkerID) *job {
	j := &job{t: t, stores: map[workerslot.WorkerID]*Store{}, epoch: 1, fragment: 1}
	for _, w := range workers {
		j.stores[w] = open(t, config)
	}
	require.NoError(t, j.start(1, spread(owners...)))
	return j
}

// spread returns a layout with an actor on each of some workers.
func spread(owners ...workerslot.WorkerID) *workerslot.Layout {
	counts := workerslot.Counts{}
	for _, w := range owners {
		counts[w]++
	}
	layout, _ := workerslot.Spread(vnodes, counts, 1)
	return layout
}

func (j *job) planOn(w workerslot.WorkerID, layout *workerslot.Layout) *compute.Plan {
	if layout == nil {
		return nil
	}
	actors := slices.DeleteFunc(slices.Clone(layout.Actors()), func(a workerslot.Actor) bool { return a.Worker != w })
	return &compute.Plan{Fragments: []compute.Fragment{{ID: j.fragment, FirstEpoch: 1, Origin: j.origin, OriginAt: j.originAt, Layout: layout, Actors: actors}}}
}

func (j *job) change(w workerslot.WorkerID, to *workerslot.Layout) *compute.Change {
	if to == nil {
		return nil
	}
	return &compute.Change{Before: j.planOn(w, j.layout), After: j.planOn(w, to)}
}

// start ends the run, and begins another from an epoch.
func (j *job) start(epoch compute.Epoch, layout *workerslot.Layout) error {
	if j.run != nil {
		j.stop()
	}
	ctx, stop := context.WithCancel(j.t.Context())
	j.run = &run{stop: stop, states: map[workerslot.WorkerID]*Keyed{}}
	for _, w := range workers {
		j.states[w] = j.stores[w].Keyed(ctx, KeyedConfig{Cluster: "c", Worker: w, Fragment: j.fragment})
	}
	return j.commit(epoch, layout)
}

// barrier passes the next epoch, with a change if it is given a layout.
func (j *job) barrier(to *workerslot.Layout) {
	j.epoch++
	for _, w := range workers {
		require.NoError(j.t, j.states[w].Barrier(compute.Barrier{Epoch: j.epoch, Previous: j.committed, Change: j.change(w, to)})())
	}
}

func (j *job) commit(epoch compute.Epoch, to *workerslot.Layout) error {
	for _, w := range workers {
		if err := j.states[w].Commit(compute.Commit{Epoch: epoch, Change: j.change(w, to), Start: j.layout == nil, Keep: j.keep}); err != nil {
			return err
		}
	}
	if j.committed = epoch; to != nil {
		j.layout = to
	}
	return nil
}

// checkpoint commits the next epoch, and waits for the work that this leaves to the background.
func (j *job) checkpoint() { j.move(nil) }

func (j *job) move(to *workerslot.Layout) {
	j.barrier(to)
	require.NoError(j.t, j.commit(j.epoch, to))
	for _, k := range j.states {
		for _, background := range []*task{k.storing, k.compactor.task, k.sweeper.task} {
			require.NoError(j.t, background.wait(j.t.Context()))
		}
	}
}

func (j *job) owner(key string) (*Keyed, vnode.ID) {
	v := vnode.OfString(key, vnodes)
	return j.states[j.layout.Mapping().Owner(v).Slot.Worker], v
}

func (j *job) put(key, value string) {
	k, v := j.owner(key)
	require.NoError(j.t, k.Put(v, []byte(key), []byte(value)))
}

func (j *job) get(key string) (string, bool) {
	k, v := j.owner(key)
	value, found, err := k.Get(v, []byte(key))
	require.NoError(j.t, err)
	return string(value), found
}

// warm returns the bytes that a worker had to fetch.
func (j *job) warm(w workerslot.WorkerID, wanted vnode.Bitmap) uint64 {
	var done, total uint64
	require.NoError(j.t, j.stores[w].Warm(j.t.Context(), "c", j.fragment, j.committed, wanted, func(d, t uint64) { done, total = d, t }))
	require.Equal(j.t, total, done)
	return total
}

func (j *job) files() []string {
	names, err := j.stores[1].List(j.t.Context(), "c/1/keyed/")
	require.NoError(j.t, err)
	return names
}
