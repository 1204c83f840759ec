package web

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/workerslot"
)

const (
	loadInterval = 200 * time.Millisecond
	hotVNode     = 224
)

// A measuredJob does no work, and reports the load of a word count that one hot key holds back.
// Of the 10,000 words a second, hotVNode has 4,900, and each other vnode 20.
type measuredJob struct {
	*idleEngine
	mu    sync.Mutex
	asked map[workerslot.ActorID]time.Time
}

func (*measuredJob) SavedBytes() uint64 { return 1000 }

func (j *measuredJob) Load(f compute.Fragment, a workerslot.Actor) compute.ActorLoad {
	j.mu.Lock()
	period := min(time.Since(j.asked[a.ID]), time.Minute)
	j.asked[a.ID] = time.Now()
	j.mu.Unlock()

	var load compute.ActorLoad
	words, busy, blocked := 10_000/float64(len(f.Layout.Actors())), 0.1, 0.8
	if f.Name == "count" || f.Name == "write" {
		words, blocked = 0, 0
		for v := range a.VNodes.All() {
			rate := 20.0
			if v == hotVNode {
				rate = 4900
			}
			words += rate
			if f.Name == "count" {
				load.VNodeLoads, load.VNodeStateBytes = append(load.VNodeLoads, float32(rate*period.Seconds())), append(load.VNodeStateBytes, 4096)
				busy = min(words/5500, 0.95)
			}
		}
	}
	if j.lying.Load() && f.Name == "count" {
		load.VNodeLoads[0] = float32(math.NaN())
	}
	load.RecordsIn = new(uint64(math.Round(words * period.Seconds())))
	load.RecordsOut = load.RecordsIn
	load.Busy, load.Blocked = new(time.Duration(busy*float64(period))), new(time.Duration(blocked*float64(period)))
	return load
}

// startMeasured is startWordcount with workers that report load.
func startMeasured(tb testing.TB) *cluster { return startMeasuredEvery(tb, loadInterval) }

func startMeasuredEvery(tb testing.TB, interval time.Duration) *cluster {
	c := startCluster(tb, meta.Config{CheckpointInterval: 250 * time.Millisecond, LoadInterval: interval})
	c.engine.measured.Store(true)
	return c.runWordcount()
}

// awaitLoad waits until the word count's load passes the checks. One report may be off on a busy machine.
func (c *cluster) awaitLoad(check func(*assert.CollectT, *metadv1.JobLoad)) {
	c.tb.Helper()
	require.EventuallyWithT(c.tb, func(t *assert.CollectT) {
		load, err := c.Client.GetJobLoad(context.Background(), &metadv1.GetJobLoadRequest{Job: "wordcount", Vnodes: true})
		require.NoError(t, err)
		check(t, load)
	}, patience, 5*tick)
}

func TestTheLoadShownIsTheLoadReported(t *testing.T) {
	t.Parallel()
	c := startMeasured(t)
	truth := func(actors int) func(*assert.CollectT, *metadv1.JobLoad) {
		return func(t *assert.CollectT, load *metadv1.JobLoad) {
			require.InEpsilon(t, 10_000, load.RecordsPerSecond.GetValue(), 0.03)
			require.Equal(t, []string{"wordcount/count"}, load.Bottlenecks)
			words, count := load.Fragments[1], load.Fragments[2]
			require.InDelta(t, 0.8, words.Blocked.GetValue(), 0.03)
			require.False(t, words.Bottleneck)
			require.Nil(t, words.StateBytes)

			require.True(t, count.Bottleneck)
			require.EqualValues(t, actors, count.ReportingActors)
			require.InEpsilon(t, 10_000, count.RecordsInPerSecond.GetValue(), 0.03)
			require.InDelta(t, 256*4096, count.StateBytes.GetValue(), 0)
			require.InEpsilon(t, (4880+20*256/float64(actors))/(10_000/float64(actors)), count.Skew.GetValue(), 0.03)
			require.EqualValues(t, hotVNode, count.HotVnodes[0].Vnode)
			require.InDelta(t, 0.49, count.HotVnodes[0].Share, 0.02)
			require.True(t, count.HotVnodes[0].Dominant)
			require.False(t, count.HotVnodes[1].Dominant)
			require.Len(t, count.Actors[0].VnodeLoads, len(count.Actors[0].VnodeStateBytes))
			require.InEpsilon(t, 20, count.Actors[0].VnodeLoads[0], 0.03)
			require.NotEmpty(t, load.History)
			require.NotNil(t, load.History[len(load.History)-1].RecordsPerSecond)
		}
	}
	c.awaitLoad(truth(12))
	c.post("/v1/jobs/wordcount/scale", `{"parallelism": "6"}`)
	c.awaitLoad(truth(6))
	c.post("/v1/jobs/wordcount/restart", "")
	c.awaitLoad(truth(6))
	c.Restart()
	c.awaitLoad(truth(6))

	require.EventuallyWithT(t, func(t *assert.CollectT) {
		cluster, err := c.Client.GetClusterLoad(context.Background())
		require.NoError(t, err)
		require.Equal(t, []string{"wordcount/count"}, cluster.Jobs[0].Bottlenecks)
		var records float64
		for _, w := range cluster.Workers {
			require.EqualValues(t, 8, w.ReportingActors)
			records += w.RecordsInPerSecond.GetValue()
		}
		require.InEpsilon(t, 40_000, records, 0.03)
	}, patience, 5*tick)

	c.post("/v1/jobs/wordcount/suspend", "")
	require.Contains(t, c.get("/v1/jobs/wordcount/load"), `"name":"count","records_in_per_second":null,"records_out_per_second":null,"busy":null`)
}

func TestBadFiguresAreCountedAndUnknown(t *testing.T) {
	t.Parallel()
	c := startMeasured(t)
	c.awaitLoad(func(t *assert.CollectT, load *metadv1.JobLoad) { require.NotNil(t, load.Fragments[2].Skew) })
	c.engine.lying.Store(true)
	c.awaitLoad(func(t *assert.CollectT, load *metadv1.JobLoad) {
		require.Nil(t, load.Fragments[2].Busy)
		require.NotNil(t, load.Fragments[1].Busy)
		require.Empty(t, load.Bottlenecks)
	})
	// A figure is unknown as soon as one worker has lied or is late, so the others may be yet to report.
	var series map[string]float64
	await.That(t, "the report of each counting actor is ignored", func() bool {
		series = c.scrape()
		return series[`metad_load_reports_ignored_total{reason="invalid"}`] >= 12
	})
	require.NotContains(t, series, `metad_fragment_busy_ratio{fragment="count",job_name="wordcount"}`)
	require.Zero(t, series[`metad_job_restarts_total{job_name="wordcount"}`])
}

func TestTheLoadOfASilentWorkerGrowsStale(t *testing.T) {
	t.Parallel()
	c := startCluster(t, meta.Config{LoadInterval: loadInterval})
	c.engine.measured.Store(true)
	kill := c.join(compute.Config{Name: "w1", Parallelism: 2})
	c.post("/v1/jobs", wordcount)
	c.awaitLoad(func(t *assert.CollectT, load *metadv1.JobLoad) { require.NotNil(t, load.RecordsPerSecond) })
	kill()
	c.awaitLoad(func(t *assert.CollectT, load *metadv1.JobLoad) {
		require.Nil(t, load.RecordsPerSecond)
		require.Nil(t, load.Busy)
	})
}

func TestNamedSeriesKeepToTheirCap(t *testing.T) {
	t.Parallel()
	const limit = 12
	c := startCluster(t, meta.Config{MaxSeries: limit, WorkerTimeout: 10 * time.Second})
	c.join(compute.Config{Name: "w1", Parallelism: 1})
	for i := range 5 {
		c.post("/v1/jobs", fmt.Sprintf(`{"spec": {"name": "j%d", "checkpoint_interval": "3600s", "fragments": [{"name": "f"}]}}`, i))
	}
	c.post("/v1/jobs", `{"spec": {"name": "last", "fragments": [{"name": "f"}]}}`)
	require.NotContains(t, c.get("/metrics"), `"last"`)

	// A job in trouble comes first, so that an alert can name it.
	c.engine.stalled.Store(true)
	c.awaitMetric(`metad_job_held_up{job_name="last"}`, 1)

	series := c.scrape()
	named := slices.DeleteFunc(strings.Split(c.get("/metrics"), "\n"), func(line string) bool {
		return !strings.Contains(line, "job_name=") && !strings.Contains(line, "worker=")
	})
	require.LessOrEqual(t, len(named), limit)
	require.GreaterOrEqual(t, series[`metad_series_omitted{of="jobs"}`], 4.0)
	require.EqualValues(t, 1, series[`metad_series_omitted{of="workers"}`])
	require.EqualValues(t, 6, series[`metad_series_omitted{of="fragments"}`])
}
