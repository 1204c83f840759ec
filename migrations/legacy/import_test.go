package legacy

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/metad/metad/catalog"
	format0 "github.com/metad/metad/migrations/legacy/internal/format0/v1"
	"github.com/metad/metad/workerslot"
)

func TestTheSampleGivesWhatItHolds(t *testing.T) {
	result, err := Import(bytes.NewReader(sample(t)))
	require.NoError(t, err)
	c := load(t, result)
	requireExpected(t, c)

	require.Equal(t, []string{"workers: 3, jobs: 3, fragments: 6, actors: 47, edges: 5, splits: 7"}, result.Converted)
	require.Empty(t, result.Warnings)
	require.Contains(t, result.LeftOut, "stored vnode mappings, which all agree with their actors: 6")
	require.Equal(t, catalog.IDs{Job: 1004, Fragment: 7, Actor: 48}, c.Header().Reserved)
	require.EqualValues(t, 4, c.Header().NextWorker)
	require.Equal(t, newCluster(t).revision, uint64(c.Header().Revision))
	for w := range c.Workers() {
		require.Equal(t, fmt.Sprint("worker-", w.ID), w.Name)
		require.True(t, w.Lost)
	}
	for j := range c.Jobs() {
		require.Equal(t, catalog.Suspended, j.State)
		require.NotZero(t, j.Run)
		require.NotZero(t, j.Committed)
		for _, f := range j.Fragments {
			require.Equal(t, fmt.Sprintf("job-%d/f%d", j.ID, f.ID), c.FragmentName(f.ID))
			require.Equal(t, j.Committed, f.FirstEpoch)
		}
	}
}

func TestNeitherTheOrderOfRecordsNorGzipMatters(t *testing.T) {
	c := newCluster(t)
	want, err := c.convert()
	require.NoError(t, err)
	for key, value := range c.values() {
		c.raw[key] = c.gzip(value)
		got, err := c.convert()
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestADumpMayBeSavedByPowerShell(t *testing.T) {
	for _, saved := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		text, err := saved.NewEncoder().Bytes(append(sample(t), "\r\n"...))
		require.NoError(t, err)
		result, err := Import(bytes.NewReader(text))
		require.NoError(t, err)
		requireExpected(t, load(t, result))
	}
}

func TestUnitZeroIsRealThoughAbsentOnTheWire(t *testing.T) {
	c := newCluster(t)
	require.Equal(t, []byte{2 << 3, 1}, c.encode(c.job(1001).Statuses[1].Unit), "only the worker is there")
	c.plan.Moves = map[uint32]*format0.Unit{0: {Id: 4, Worker: 2}}
	got, _ := c.imported()
	require.Equal(t, 4, got.Worker(1).Parallelism)
	require.Equal(t, workerslot.Counts{1: 3, 2: 5, 3: 4}, got.Fragment(2).Layout.Counts())
}

func TestRecordsFromAfterUnitsWereDroppedMixWithOlderOnes(t *testing.T) {
	c := newCluster(t)
	c.worker(2).Units, c.worker(2).Parallelism = nil, 4
	c.fragment(4).Mapping = nil
	for id := uint32(27); id <= 34; id++ {
		c.job(1002).Statuses[id].Unit.Id = noUnit
	}
	c.plan.Moves = map[uint32]*format0.Unit{noUnit: {Id: 1, Worker: 1}}
	got, _ := c.imported()
	requireExpected(t, got)
}

func TestAnExpiredWorkerGetsARecord(t *testing.T) {
	c := newCluster(t)
	c.expire(3)
	got, account := c.imported()
	require.Equal(t, &catalog.Worker{ID: 3, Name: "worker-3", Parallelism: 4, Lost: true}, got.Worker(3))
	require.EqualValues(t, 4, got.Header().NextWorker)
	require.Contains(t, account, "worker-3 has actors but no record")
}

func TestOnlyNodesThatStreamAreWorkers(t *testing.T) {
	c := newCluster(t)
	c.raw[workerKeys+"/frontend"] = c.encode(&format0.Worker{Id: 8, Type: 1})
	c.raw[workerKeys+"serving"] = c.encode(&format0.Worker{Id: 9, Type: computeNode, Parallelism: 2, Property: &format0.Property{Serving: true}})
	got, account := c.imported()
	requireExpected(t, got)
	require.Contains(t, account, "node 8, which is not a compute node")
	require.Contains(t, account, "node 9, which only serves queries")
}

func TestAnEdgeBetweenJobsMovesToTheJobThatItEndsIn(t *testing.T) {
	got, _ := newCluster(t).imported()
	require.Equal(t, []catalog.Edge{{From: 2, To: 1, Type: catalog.Hash}}, got.Job(1001).Edges)
	require.Contains(t, got.Job(1002).Edges, catalog.Edge{From: 1, To: 4, Type: catalog.NoShuffle})
	require.Equal(t, []catalog.FragmentID{1, 4}, got.Group(4).Members)
	require.Equal(t, []catalog.JobID{1001, 1002, 1003}, got.Dataflow(1001))
}

func TestTheDispatchersDecideWhatAFragmentReads(t *testing.T) {
	c := newCluster(t)
	c.fragment(4).Upstreams = []uint32{99} // as after the table that it reads was altered
	result, err := c.convert()
	require.NoError(t, err)
	requireExpected(t, load(t, result))
	require.Equal(t, []string{
		"job-1002/f4 names fragment 99 as an input, but no dispatcher leads from there; by the dispatchers, it reads job-1001/f1",
	}, result.Warnings)

	c.job(1001).State = stateInitial
	result, err = c.convert()
	require.NoError(t, err)
	require.Len(t, result.Warnings, 1)
	require.Contains(t, result.Warnings[0], "it reads nothing")
}

func TestADispatcherByCDCTableNameIsAHashEdge(t *testing.T) {
	c := newCluster(t)
	for _, a := range c.fragment(4).Actors {
		a.Dispatchers[0].Type = 5 // It leads to one actor, as it does in RisingWave.
	}
	got, _ := c.imported()
	require.Contains(t, got.Job(1002).Edges, catalog.Edge{From: 4, To: 3, Type: catalog.Hash})
	require.True(t, got.Fragment(3).Single)
}

func TestASingleActorHasNoBitmapAndAllTheVNodes(t *testing.T) {
	c := newCluster(t)
	require.Nil(t, c.actor(37).Bitmap)
	got, _ := c.imported()
	require.True(t, got.Fragment(3).Single)
	require.Equal(t, 256, got.Fragment(3).Layout.Actors()[0].VNodes.Len())
}

func TestAJobThatNeverRanIsLeftOutButKeepsItsIDs(t *testing.T) {
	c := newCluster(t)
	c.job(1003).State, c.job(1003).Statuses = stateInitial, nil
	c.job(1002).State = stateCreating
	got, account := c.imported()
	require.Nil(t, got.Job(1003))
	require.Equal(t, []catalog.JobID{1001, 1002}, got.Dataflow(1001))
	require.Equal(t, catalog.IDs{Job: 1004, Fragment: 7, Actor: 48}, got.Header().Reserved)
	require.Contains(t, account, "job 1003, which never ran")
	require.Contains(t, account, "what job-1002/f3 sends")
	require.Contains(t, account, "job-1002 was still being created")
}

func TestAMigrationPlanIsFinished(t *testing.T) {
	onto := func(worker, first, from uint32) map[uint32]*format0.Unit {
		moves := map[uint32]*format0.Unit{}
		for i := range uint32(4) {
			moves[from+i] = &format0.Unit{Id: first + i, Worker: worker}
		}
		return moves
	}
	c := newCluster(t)
	c.expire(3)
	c.plan.Moves = onto(4, 20, 8)
	c.move(1001, c.plan.Moves)
	got, account := c.imported()
	require.Equal(t, workerslot.Counts{1: 4, 2: 4, 4: 4}, got.Fragment(1).Layout.Counts())
	require.Equal(t, workerslot.Counts{1: 4, 2: 4, 4: 4}, got.Fragment(4).Layout.Counts())
	require.Nil(t, got.Worker(3))
	require.Contains(t, account, "has moved: 6")

	// Worker 4 is lost in its turn, before job 1002 has moved at all.
	for from, to := range onto(2, 4, 20) {
		c.plan.Moves[from] = to
	}
	got, _ = c.imported()
	require.Equal(t, workerslot.Counts{1: 4, 2: 8}, got.Fragment(1).Layout.Counts())
	require.Equal(t, workerslot.Counts{1: 4, 2: 8}, got.Fragment(4).Layout.Counts())
}

func TestAStoredMappingMayDifferInItsSlots(t *testing.T) {
	c := newCluster(t)
	units := c.fragment(2).Mapping.Units
	require.Equal(t, []uint32{0, 1, 2, 3}, units[:4], "those of worker 1")
	units[0], units[3] = units[3], units[0]
	got, _ := c.imported()
	requireExpected(t, got)
}

func TestPolicies(t *testing.T) {
	fixed := func(n uint32) *format0.Policy {
		return &format0.Policy{Kind: &format0.Policy_Fixed{Fixed: &format0.Fixed{Parallelism: n}}}
	}
	for policy, want := range map[*format0.Policy]catalog.Policy{
		nil: catalog.Custom,
		{Kind: &format0.Policy_Custom{Custom: &format0.Empty{}}}:     catalog.Custom,
		{Kind: &format0.Policy_Auto{Auto: &format0.Empty{}}}:         catalog.Adaptive,
		{Kind: &format0.Policy_Adaptive{Adaptive: &format0.Empty{}}}: catalog.Adaptive,
		fixed(7):   7,
		fixed(300): 256,
	} {
		c := newCluster(t)
		c.job(1001).Policy = policy
		got, _ := c.imported()
		require.Equal(t, want, got.Job(1001).Policy)
	}
}

func TestSplitsKeepTheirDataWhateverTheirConnector(t *testing.T) {
	c := newCluster(t)
	c.job(1001).Splits = map[uint32]*format0.Splits{
		1:  {Splits: []*format0.Split{{Connector: "kinesis", Encoded: []byte("\x01" + `{"shard_id":"a"}`)}}},
		13: {Splits: []*format0.Split{{Connector: "kafka", Encoded: []byte("\x01" + `{"partition":0}`)}}},
	}
	got, account := c.imported()
	require.Equal(t, "kinesis", got.Fragment(2).Operator)
	require.JSONEq(t, `{"shard_id":"a"}`, got.Fragment(2).Source.Splits[0].Data)
	require.Nil(t, got.Fragment(1).Source)
	require.Contains(t, account, "the splits of job-1001/f1")
}
