package web

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/vnode"
)

// startEngines starts a daemon and two nodes of the reference engine, whose files are in dir.
func startEngines(t *testing.T, dir string) *cluster {
	c := startCluster(t, meta.Config{CheckpointInterval: time.Second, LoadInterval: 500 * time.Millisecond})
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for _, name := range []string{"w1", "w2"} {
		running.Go(func() {
			_ = engine.Run(t.Context(), engine.Config{ // a node that fails is missed by the test
				Addrs: []string{c.Addr}, Name: name, Parallelism: 2, StateDir: filepath.Join(dir, "state"), FilesRoot: dir,
				Logger: slog.New(slog.DiscardHandler),
			})
		})
	}
	c.await("/v1/status", `"workers":2,`)
	return c
}

// createChain creates a job of three fragments in a row: the source "read", then "wait", then "count".
func (c *cluster) createChain(source, config string, each time.Duration) {
	c.tb.Helper()
	_, err := c.Client.Jobs.CreateJob(c.tb.Context(), &metadv1.CreateJobRequest{Spec: &metadv1.JobSpec{
		Name: "wordcount", Parallelism: "2",
		Fragments: []*metadv1.FragmentSpec{
			{Name: "read", Operator: source, Source: true, Parallelism: "1", Config: []byte(config)},
			{Name: "wait", Operator: "delay", Config: fmt.Appendf(nil, `{"each": %q}`, each)},
			{Name: "count", Operator: "count"},
		},
		Edges: []*metadv1.EdgeSpec{{From: "read", To: "wait"}, {From: "wait", To: "count"}},
	}})
	require.NoError(c.tb, err)
}

func TestTheEngineShowsAPacedLoadAsItIs(t *testing.T) {
	t.Parallel()
	// Every line has 4 bytes, and three in four are one word.
	const rate, lineBytes, each = 200, 4, 2 * time.Millisecond
	var text []byte
	for i := range 20_000 {
		text = fmt.Appendf(text, "hot\nhot\nhot\n%03d\n", i%1000)
	}
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "text"), text, 0o600))
	c := startEngines(t, dir)
	c.createChain("files", fmt.Sprintf(`{"path": "text", "rate": %d}`, rate), each)

	c.awaitLoad(func(t *assert.CollectT, load *metadv1.JobLoad) {
		read, wait := load.Fragments[0], load.Fragments[1]
		require.InEpsilon(t, rate, load.RecordsPerSecond.GetValue(), 0.1)
		require.InEpsilon(t, rate, wait.RecordsInPerSecond.GetValue(), 0.1)
		require.InDelta(t, rate*each.Seconds()/2, wait.Busy.GetValue(), 0.04)
		require.InDelta(t, 0, read.Blocked.GetValue(), 0.04)
		require.Empty(t, load.Bottlenecks)
	})
	c.awaitLoad(func(t *assert.CollectT, load *metadv1.JobLoad) {
		count := load.Fragments[2]
		require.NotEmpty(t, count.HotVnodes)
		require.EqualValues(t, vnode.Of([]byte("hot"), 256), count.HotVnodes[0].Vnode)
		require.InDelta(t, 0.75, count.HotVnodes[0].Share, 0.04)
		require.True(t, count.HotVnodes[0].Dominant)
		require.InDelta(t, 2*(0.75+0.25/2), count.Skew.GetValue(), 0.1)
		require.Positive(t, count.StateBytes.GetValue())
	})
	c.awaitLoad(func(t *assert.CollectT, load *metadv1.JobLoad) {
		require.Equal(t, metadv1.LagUnit_LAG_UNIT_BYTES, load.LagUnit)
		require.InEpsilon(t, len(text), load.Lag.GetValue(), 0.35) // the test's patience is 30% of the file
		require.Greater(t, len(load.History), 2)
		earlier, latest := load.History[len(load.History)-3], load.History[len(load.History)-1]
		seconds := latest.Time.AsTime().Sub(earlier.Time.AsTime()).Seconds()
		require.InEpsilon(t, rate*lineBytes, (earlier.Lag.GetValue()-latest.Lag.GetValue())/seconds, 0.1)
	})
}

func TestTheEngineShowsWhatHoldsAJobBack(t *testing.T) {
	t.Parallel()
	const each = time.Millisecond
	c := startEngines(t, t.TempDir())
	c.createChain("sequence", `{"keys": 10000}`, each)
	c.awaitLoad(func(t *assert.CollectT, load *metadv1.JobLoad) {
		read, wait, count := load.Fragments[0], load.Fragments[1], load.Fragments[2]
		require.Equal(t, []string{"wordcount/wait"}, load.Bottlenecks)
		require.Greater(t, read.Blocked.GetValue(), 0.7)
		require.Greater(t, wait.Busy.GetValue(), 0.85)
		require.InEpsilon(t, 2*wait.Busy.GetValue()/each.Seconds(), wait.RecordsInPerSecond.GetValue(), 0.1)
		require.NotEmpty(t, wait.HotVnodes)
		require.False(t, wait.HotVnodes[0].Dominant)
		require.False(t, count.Bottleneck)
	})
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		cluster, err := c.Client.GetClusterLoad(context.Background())
		require.NoError(t, err)
		for _, w := range cluster.Workers {
			require.InDelta(t, 1, w.BusyActors.GetValue(), 0.2, "each worker has one actor that waits")
		}
	}, patience, 5*tick)
}
