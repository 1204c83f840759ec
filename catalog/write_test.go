package catalog

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// stocked returns a cluster that has stored a record of every kind.
func stocked(t require.TestingT) *cluster {
	c := newCluster(t)
	c.PutWorker(&Worker{ID: 1, Name: "w1", Parallelism: 2, Labels: Labels{"zone": "a"}})
	c.add("up", "src = a")
	c.add("down", "up/a > b")
	c.DeleteJob(c.add("gone", "c").ID)
	c.setSplits("up/src", "dir/é", "s")
	c.Checkpoint(1, 7, noon)
	c.AddEvent(Event{Time: noon, Kind: "created"})
	c.PutReceipt(&Receipt{ID: "r 1", Time: noon})
	c.commit()
	return c
}

func TestKeys(t *testing.T) {
	require.Equal(t, []string{
		"commit/0000000001", "commit/0000000002", "config/0000000001", "config/0000000002", "config/0000000003",
		"event/00000000000000000001", "format", "header", "job/0000000001", "job/0000000002",
		"layout/0000000001", "layout/0000000002", "layout/0000000003", "receipt/r%201", "source/0000000001",
		"split/0000000001/dir%2F%C3%A9", "split/0000000001/s", "tombstone/0000000004", "worker/0000000001",
	}, stocked(t).keys())
}

func TestTheFirstChangeWritesTheFormat(t *testing.T) {
	c := newCluster(t)
	require.True(t, c.commit().Empty())
	c.AddEvent(Event{})
	require.Equal(t, []string{eventKey(1), FormatKey, headerKey}, changes(c.commit()))
	c.AddEvent(Event{})
	require.Equal(t, []string{eventKey(2)}, changes(c.commit()))
}

func TestAChangeWritesOnlyItsOwnRecords(t *testing.T) {
	c := stocked(t)
	c.Checkpoint(1, 8, noon)
	require.Equal(t, []string{commitKey(1)}, changes(c.commit()))

	b := *c.fragment("down/b")
	b.Layout = c.spread(256, workerslot.Counts{3: 5})
	c.Revise(c.Job(2).With(&b))
	require.Equal(t, []string{headerKey, jobKey(2), layoutKey(3)}, changes(c.commit()))

	c.setSplits("up/src", "s", "t")
	require.Equal(t, []string{splitKey(1, "t"), "-" + splitKey(1, "dir/é")}, changes(c.commit()))

	c.editFragment("up/a", func(f *Fragment) { f.Config = "new" })
	require.Equal(t, []string{configKey(2)}, changes(c.commit()))

	c.DeleteJob(2)
	c.DeleteJob(1)
	c.commit()
	require.Equal(t, []string{
		eventKey(1), FormatKey, headerKey, receiptKey("r 1"),
		tombstoneKey(1), tombstoneKey(2), tombstoneKey(3), tombstoneKey(4), workerKey(1),
	}, c.keys())
}

func TestABatchIgnoresLaterChanges(t *testing.T) {
	c := stocked(t)
	c.Checkpoint(1, 8, noon)
	batch := c.Seal()
	want := batch.Write()
	c.Checkpoint(1, 9, noon)
	c.DeleteJob(2)
	require.Equal(t, want, batch.Write())
	require.Equal(t, Epoch(8), batch.Catalog().Job(1).Committed)
}

func TestACheckpointCostsTheSameForAnyJob(t *testing.T) {
	c := stocked(t)
	c.create(job("wide", "a", vnodes(10_000)))
	c.editFragment("wide/a", func(f *Fragment) { f.Layout = c.spread(10_000, workerslot.Counts{1: 10_000}) })
	c.commit()
	c.Checkpoint(1, 8, noon)
	c.Checkpoint(c.JobNamed("wide").ID, 1<<60, noon.Add(time.Second/2))
	puts := c.commit().Puts
	require.Len(t, puts, 2)
	require.Len(t, puts[1].Value, len(puts[0].Value))
}

func TestAnInstantIsStoredTheSameInAnyZone(t *testing.T) {
	c, now := stocked(t), time.Now()
	c.Checkpoint(1, 8, now)
	c.commit()
	c.Checkpoint(1, 8, now.In(time.FixedZone("east", 3600)))
	require.True(t, c.commit().Empty())
	loaded, err := LoadRecords(c.records())
	require.NoError(t, err)
	require.Equal(t, now.UTC(), loaded.Job(1).CommittedAt)
}

func TestAScatteredLayoutIsCompact(t *testing.T) {
	ranges := make([][]vnode.Range, 100)
	for i, v := range rand.New(rand.NewPCG(1, 2)).Perm(256) {
		ranges[i%100] = append(ranges[i%100], vnode.Range{First: vnode.ID(v), Last: vnode.ID(v)})
	}
	actors := make([]workerslot.Actor, 100)
	for i := range actors {
		bitmap, err := vnode.FromRanges(256, ranges[i]...)
		require.NoError(t, err)
		actors[i] = workerslot.Actor{ID: workerslot.ActorID(1+i) * 1_000_000, Worker: workerslot.WorkerID(1000 + i), VNodes: bitmap}
	}
	layout, err := workerslot.NewLayout(256, actors)
	require.NoError(t, err)
	require.Less(t, len(encodeLayout(layout)), 13*len(actors))
}
