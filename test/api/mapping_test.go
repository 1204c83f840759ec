package api

import (
	"fmt"
	"math/rand/v2"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
)

type place struct{ actor, worker, slot uint32 }

// paint puts runs on a mapping, and returns how many vnodes they covered that did not change.
func paint(places map[uint32]place, runs []*metadv1.MappingRun) (needless int) {
	for _, r := range runs {
		for v := r.GetFirst(); v <= r.GetLast(); v++ {
			p := place{r.GetActorId(), r.GetWorkerId(), r.GetSlot()}
			if places[v] == p {
				needless++
			}
			places[v] = p
		}
	}
	return needless
}

func (c *cluster) requireMapping(fragment string, places map[uint32]place) {
	c.t.Helper()
	mapping, err := c.Scale.GetMapping(c.Ctx(), &metadv1.GetMappingRequest{Fragment: fragment})
	require.NoError(c.t, err)
	want := map[uint32]place{}
	paint(want, mapping.GetRuns())
	require.Equal(c.t, want, places)
}

func TestAWatchSendsASnapshotAndThenOnlyWhatChanged(t *testing.T) {
	c := start(t, meta.Config{})
	kill := c.worker(compute.Config{Name: "A"}, idle{})
	c.idlers("B", "C")
	c.Create(graph("j", "3", "f -> other"))
	watch, err := metadv1.NewScaleServiceClient(c.dial()).WatchMapping(c.Ctx(), &metadv1.WatchMappingRequest{Fragment: "j/f"})
	require.NoError(t, err)
	places := map[uint32]place{}
	next := func() *metadv1.MappingUpdate {
		update, err := watch.Recv()
		require.NoError(t, err)
		require.Equal(t, len(places) == 0, update.GetSnapshot())
		require.Zero(t, paint(places, update.GetRuns()))
		c.requireMapping("j/f", places)
		return update
	}
	require.Len(t, next().GetWorkers(), 3)

	kill()
	c.worker(compute.Config{Name: "A", Address: "elsewhere"}, idle{})
	moved := next()
	require.Empty(t, moved.GetRuns())
	require.Equal(t, "elsewhere", moved.GetWorkers()[0].GetAddress())

	random := rand.New(rand.NewPCG(7, 0))
	for range 20 {
		c.Reschedule(c.RandomPlan(random, "j/other"))
		revision := c.Reschedule(c.RandomPlan(random, "j/f")).GetRevision()
		require.Equal(t, revision, next().GetRevision())
		for v, owner := range c.Owners("j/f") {
			require.Equal(t, place{owner.Actor, owner.Worker, places[uint32(v)].slot}, places[uint32(v)])
		}
	}

	c.Must(c.dropping("j", false)())
	_, err = watch.Recv()
	require.Equal(t, codes.NotFound, status.Code(err))
}

// To read would free the stream, so the test looks for the daemon's goroutine, and must run alone.
func TestAWatcherThatNeverReadsIsCutOffAndCanResync(t *testing.T) {
	c := startAlone(t, meta.Config{})
	c.idlers("A")
	spec := graph("j", "1", "f")
	spec.Vnodes = new(uint32(8192))
	c.Create(spec)
	c.suspend("j", false)
	c.reopen(meta.Config{WorkerTimeout: 250 * time.Millisecond}) // a watcher has two of these

	scale := metadv1.NewScaleServiceClient(c.dial(grpc.WithStaticStreamWindowSize(64 << 10)))
	watch := func() (metadv1.ScaleService_WatchMappingClient, map[uint32]place) {
		stream, err := scale.WatchMapping(c.Ctx(), &metadv1.WatchMappingRequest{Fragment: "j/f"})
		require.NoError(t, err)
		snapshot, err := stream.Recv()
		require.NoError(t, err)
		places := map[uint32]place{}
		paint(places, snapshot.GetRuns())
		return stream, places
	}
	stream, _ := watch()
	require.True(t, isRunning("scaleService.WatchMapping"))

	changes := 0
	await.That(t, "the daemon has let go of the watcher", func() bool {
		changes++
		_, _ = c.scaling("j", fmt.Sprint(4000+changes%2*1000))() // it is refused while a slow A is lost
		return !isRunning("scaleService.WatchMapping")
	})
	var err error
	for err == nil {
		_, err = stream.Recv()
	}
	require.Equal(t, codes.Unavailable, status.Code(err))
	require.ErrorContains(t, err, "was not read")

	_, places := watch()
	c.requireMapping("j/f", places)
}

func isRunning(function string) bool {
	var stacks strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1)
	return strings.Contains(stacks.String(), function)
}
