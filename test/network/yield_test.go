package network

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/admin"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
	"github.com/metad/metad/test/metadtest"
)

// A daemon is reached by workers through its relay, which it advertises, and by the test directly.
type daemon struct {
	*admin.Admin
	relay *relay
	log   *log
}

// startDaemons starts three, of which the first leads. It returns the addresses for workers too.
func startDaemons(t *testing.T, workerTimeout time.Duration) (daemons []daemon, addrs []string) {
	etcd := harness.StartEtcd(t, 1, 0)
	for range 3 {
		addr := harness.FreeAddr(t)
		d := daemon{relay: startRelay(t, "127.0.0.1:0", addr), log: &log{}}
		metadtest.Start(t, meta.Config{
			Etcd: etcd.URLs, Listen: addr, Advertise: d.relay.Addr().String(), LeaseTTL: time.Hour, WorkerTimeout: workerTimeout,
			Logger: slog.New(slog.NewTextHandler(d.log, nil)),
		})
		d.Admin = admin.New(t, addr)
		d.Status()
		daemons, addrs = append(daemons, d), append(addrs, d.relay.Addr().String())
	}
	return daemons, addrs
}

func (d daemon) startJob() {
	d.AwaitWorker("w1", "has registered", func(w *metadv1.Worker) bool { return w != nil })
	d.Create(&metadv1.JobSpec{Name: "j", Fragments: []*metadv1.FragmentSpec{{Name: "f", Operator: "pass"}}})
	d.AwaitCheckpoint("j")
}

func TestALeaderThatNoWorkerReachesYieldsBeforeAnyIsLost(t *testing.T) {
	t.Parallel()
	daemons, addrs := startDaemons(t, 20*time.Second) // The leader yields 7 s before that, which leaves room for a stall.
	startNode(t, addrs[0], addrs[2])                  // so that only one standby would do
	daemons[0].startJob()
	term := daemons[0].Status().GetTerm()

	daemons[0].relay.mute.Store(true)
	daemons[0].log.await(t, "workers reach "+addrs[2])
	daemons[2].AwaitCheckpoint("j")
	require.Equal(t, addrs[2], daemons[2].Status().GetLeader())
	require.Equal(t, term+1, daemons[2].Status().GetTerm())
	require.Zero(t, daemons[2].Job("j").GetRestarts())
}

func TestALeaderStaysWhileNoWorkerIsAliveAndYieldsWhenOneComesToAStandby(t *testing.T) {
	t.Parallel()
	daemons, addrs := startDaemons(t, 2*time.Second)
	_, stop := startNode(t, addrs[0]) // If it stalled and then asked a standby, the leader would rightly yield.
	daemons[0].startJob()
	term := daemons[0].Status().GetTerm()

	stop()
	await.That(t, "the worker is lost", func() bool { return daemons[0].Status().GetLostWorkers() == 1 })
	require.Equal(t, term, daemons[0].Status().GetTerm())

	require.NoError(t, daemons[0].relay.Close())
	startNode(t, addrs...)
	daemons[0].log.await(t, "yielded")
	daemons[1].AwaitCheckpoint("j")
	require.NotEqual(t, addrs[0], daemons[1].Status().GetLeader())
}
