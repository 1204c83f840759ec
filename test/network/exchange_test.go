package network

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/admin"
	"github.com/metad/metad/test/internal/harness"
	"github.com/metad/metad/test/internal/wordcount"
	"github.com/metad/metad/test/metadtest"
)

// countAcross starts a word count on two nodes, of which the second listens on one address and
// advertises another. Each checkpoint needs the first to reach it.
func countAcross(t *testing.T, listen, advertise string) *admin.Admin {
	daemon, dir := metadtest.Start(t, meta.Config{}), t.TempDir()
	a := admin.New(t, daemon.Addr)
	ctx, cancel := context.WithCancel(t.Context())
	var nodes sync.WaitGroup
	t.Cleanup(func() { cancel(); nodes.Wait() })
	for _, config := range []engine.Config{{Name: "w1"}, {Name: "w2", Listen: listen, Advertise: advertise}} {
		config.Addrs, config.Parallelism, config.Logger = []string{daemon.Addr}, 1, slog.New(slog.DiscardHandler)
		config.StateDir, config.FilesRoot = dir, dir
		nodes.Go(func() {
			if err := engine.Run(ctx, config); err != nil {
				t.Error(err)
			}
		})
		a.AwaitWorkerState(config.Name, metadv1.WorkerState_WORKER_STATE_ACTIVE)
	}
	a.Create(wordcount.Spec("sequence", `{"rate": 100}`))
	return a
}

func requireCheckpointsWithNoRestart(t *testing.T, a *admin.Admin) {
	t.Helper()
	a.AwaitCheckpoint("wordcount") // This one may have passed its barrier already.
	job := a.AwaitCheckpoint("wordcount")
	require.Zero(t, job.GetRestarts(), job.GetLastError())
	require.Equal(t, admin.Counts{"w1": 1, "w2": 1}, a.Counts("wordcount/count"))
}

func TestAPeersLookupMayTakeLongerThanAPing(t *testing.T) {
	t.Parallel()
	listen := harness.FreeAddr(t)
	zone.Store("slow-peer.direct.test", record{ips: []string{"127.0.0.1"}, delay: 2500 * time.Millisecond})
	requireCheckpointsWithNoRestart(t, countAcross(t, listen, "slow-peer.direct.test"+portOf(listen)))
}

func TestAPeerIsReachedWithSomeOfItsAddressesDead(t *testing.T) {
	t.Parallel()
	listen := harness.FreeAddr(t)
	startRelay(t, "127.0.0.2"+portOf(listen), listen).mute.Store(true)
	zone.Store("several-peer.direct.test", record{ips: []string{"127.0.0.2", "127.0.0.1"}})
	requireCheckpointsWithNoRestart(t, countAcross(t, listen, "several-peer.direct.test"+portOf(listen)))
}

func TestLinksFollowAPeerWhoseOldAddressHasGoneSilent(t *testing.T) {
	t.Parallel()
	listen := harness.FreeAddr(t)
	old := startRelay(t, "127.0.0.2"+portOf(listen), listen)
	zone.Store("moving-peer.direct.test", record{ips: []string{"127.0.0.2"}})
	a := countAcross(t, listen, "moving-peer.direct.test"+portOf(listen))
	requireCheckpointsWithNoRestart(t, a)

	zone.Store("moving-peer.direct.test", record{ips: []string{"127.0.0.1"}})
	old.mute.Store(true)
	requireCheckpointsWithNoRestart(t, a)
}
