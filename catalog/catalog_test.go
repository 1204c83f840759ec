package catalog

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/workerslot"
)

func TestFindByNameOrID(t *testing.T) {
	c := newCluster(t)
	w := &Worker{ID: 3, Name: "w"}
	c.PutWorker(w)
	j := c.add("j", "a, b")
	require.Equal(t, []*Worker{w}, slices.Collect(c.Workers()))
	require.Equal(t, workerslot.WorkerID(4), c.Header().NextWorker)
	for _, ref := range []string{"w", "3"} {
		found, err := c.FindWorker(ref)
		require.NoError(t, err)
		require.Same(t, w, found)
	}
	for _, ref := range []string{"j/b", "1/b", "2"} {
		require.Same(t, j.Fragments[1], c.fragment(ref))
	}
	for _, ref := range []string{"", "0", "9", "4294967297", "b", "j/c", "k/a", "\x1b"} {
		_, err := c.FindWorker(ref)
		requireRefusal(t, err, ErrNotFound, "no worker")
		_, err = c.FindJob(ref)
		requireRefusal(t, err, ErrNotFound, "no job")
		_, err = c.FindFragment(ref)
		requireRefusal(t, err, ErrNotFound, " no ")
	}
}

func TestOnlyChangesToJobsRaiseTheRevision(t *testing.T) {
	c := newCluster(t)
	a, b := c.add("a", "src"), c.add("b", "x")
	c.Checkpoint(a.ID, 5, noon)
	c.setSplits("a/src", "s")
	require.Equal(t, Revision(2), c.Header().Revision)
	require.Equal(t, Revision(1), c.Job(a.ID).Revision)
	require.Zero(t, a.Committed, "a job that was read does not change")

	c.Revise(a, b)
	require.Equal(t, []Revision{3, 3}, []Revision{c.Job(a.ID).Revision, c.Job(b.ID).Revision})
	c.DeleteJob(b.ID)
	require.Equal(t, Revision(4), c.Header().Revision)
}

func TestAFinishedJobKeepsItsHostsButLoadsNone(t *testing.T) {
	c := newCluster(t)
	c.add("j", "src > a")
	c.setSplits("j/src", "s", "t", "u")
	require.Equal(t, []Load{{2, 3}, {2, 0}, {}}, []Load{c.Load(1), c.Load(2), c.Load(3)})
	c.setState("j", Finished)
	require.Zero(t, c.Load(1))
	require.Equal(t, []workerslot.WorkerID{1, 2}, c.JobNamed("j").Hosts())
}

func TestAFragmentThatComesBackHasNoTombstone(t *testing.T) {
	c := newCluster(t)
	first := c.add("j", "a, b")
	c.update(sketch("j", "a"))
	require.Equal(t, []FragmentID{2}, c.Tombstones())
	c.PutJob(first)
	require.Empty(t, c.Tombstones())
}

func TestEventsAreBounded(t *testing.T) {
	c := newCluster(t)
	c.AddEvent(Event{})
	c.commit()
	for range MaxEvents + 1 {
		c.AddEvent(Event{Kind: "k"})
	}
	require.Equal(t, []string{"event/00000000000000000001"}, c.commit().Deletes)
	events := slices.Collect(c.Events(0))
	require.Len(t, events, MaxEvents)
	require.Equal(t, uint64(3), events[0].Sequence)
	require.Equal(t, []Event{{Sequence: MaxEvents + 2, Kind: "k"}}, slices.Collect(c.Events(MaxEvents+1)))
}

func TestReceipts(t *testing.T) {
	c, kept := New(), &Receipt{ID: "b"}
	c.PutReceipt(&Receipt{ID: "a"})
	c.PutReceipt(kept)
	c.DeleteReceipt("a")
	require.Nil(t, c.Receipt("a"))
	require.Equal(t, 1, c.ReceiptCount())
	require.Equal(t, []*Receipt{kept}, slices.Collect(c.Receipts()))
}

func TestWorkerStanding(t *testing.T) {
	for _, test := range []struct {
		worker                Worker
		schedulable, draining bool
	}{
		{Worker{}, true, false},
		{Worker{Lost: true}, false, false},
		{Worker{Cordoned: true}, false, false},
		{Worker{Cordoned: true, Drained: true}, false, true},
		{Worker{Leaving: true}, false, true},
	} {
		require.Equal(t, test.schedulable, test.worker.Schedulable(), "%+v", test.worker)
		require.Equal(t, test.draining, test.worker.Draining(), "%+v", test.worker)
	}
}

func TestLabelsMatch(t *testing.T) {
	labels := Labels{"zone": "a", "ssd": ""}
	require.True(t, labels.Match(nil))
	require.True(t, labels.Match(Labels{"ssd": ""}))
	require.False(t, labels.Match(Labels{"gpu": ""}))
	require.False(t, labels.Match(Labels{"ssd": "", "zone": "b"}))
}

func TestFinishingSplits(t *testing.T) {
	s := &Source{Ended: true, Splits: []Split{{ID: "a"}, {ID: "b"}, {ID: "c"}}}
	next := s.Finish([]SplitID{"a", "a", "unknown"})
	require.Equal(t, &Source{Ended: true, Finished: 1, Splits: s.Splits[1:]}, next)
	i, found := next.Find("c")
	require.True(t, found)
	require.Equal(t, 1, i)
	_, found = next.Find("a")
	require.False(t, found)
	require.False(t, next.Exhausted())
	require.True(t, next.Finish([]SplitID{"c", "b"}).Exhausted())
}

func TestPhases(t *testing.T) {
	fresh, endless, done := &Source{}, &Source{Endless: true}, &Source{Ended: true}
	listed := &Source{Ended: true, Splits: []Split{{ID: "s"}}}
	for _, test := range []struct {
		turns   int
		sources [3]*Source
		want    map[FragmentID]Phase
	}{
		{0, [...]*Source{fresh, fresh, fresh}, map[FragmentID]Phase{1: Reading, 2: Reading, 3: Reading}},
		{2, [...]*Source{fresh, fresh, fresh}, map[FragmentID]Phase{1: Reading, 2: Reading, 3: Waiting}},
		{1, [...]*Source{nil, listed, fresh}, map[FragmentID]Phase{2: Reading, 3: Waiting}},
		{1, [...]*Source{done, fresh, fresh}, map[FragmentID]Phase{1: Done, 2: Reading, 3: Waiting}},
		{1, [...]*Source{endless, fresh, fresh}, map[FragmentID]Phase{1: Reading, 2: Reading, 3: Waiting}},
	} {
		j := Job{Settings: Settings{MaxConcurrent: test.turns}}
		for i, s := range test.sources {
			j.Fragments = append(j.Fragments, &Fragment{ID: FragmentID(i + 1), Source: s})
		}
		require.Equal(t, test.want, j.Phases())
	}
}
