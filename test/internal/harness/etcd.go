package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"

	"github.com/metad/metad/test/internal/await"
)

// etcdVariable holds a member, as JSON, for a test binary that is to be one.
const etcdVariable = "METAD_HARNESS_ETCD"

// etcd preallocates two log segments. A daemon would set this at its start, while another etcd may be reading it.
func init() { wal.SegmentSizeBytes = 4 << 20 }

type member struct {
	Name, Dir, Client, Peer, Cluster string
	QuotaBytes                       int64
}

// An Etcd is a cluster with etcd's default limits.
type Etcd struct {
	// Members, their URLs and their data folders are in the same order.
	Members    []*Process
	URLs, Dirs []string
	Client     *clientv3.Client

	tb testing.TB
}

// StartEtcd returns once the members have a leader. A quota of 0 is etcd's default.
func StartEtcd(tb testing.TB, size int, quotaBytes int64) *Etcd {
	tb.Helper()
	self, err := os.Executable()
	require.NoError(tb, err)
	var members []member
	var peers []string
	for i := range size {
		m := member{Name: fmt.Sprint("etcd", i+1), Dir: tb.TempDir(), Client: FreeAddr(tb), Peer: FreeAddr(tb), QuotaBytes: quotaBytes}
		members, peers = append(members, m), append(peers, m.Name+"=http://"+m.Peer)
	}
	e := &Etcd{tb: tb}
	for _, m := range members {
		m.Cluster = strings.Join(peers, ",")
		config, err := json.Marshal(m)
		require.NoError(tb, err)
		// With no tests to run, a package that lacks Main cannot start itself again and again.
		e.Members = append(e.Members, Start(tb, m.Name, []string{self, "-test.run=^$"}, etcdVariable+"="+string(config)))
		e.URLs, e.Dirs = append(e.URLs, "http://"+m.Client), append(e.Dirs, m.Dir)
	}
	for _, p := range e.Members {
		await.That(tb, p.Name+" serves", func() bool { return strings.Contains(p.Log(), etcdReady) || !p.Running() })
	}
	e.Client, err = clientv3.New(clientv3.Config{Endpoints: e.URLs, Logger: zap.NewNop()})
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = e.Client.Close() })
	e.Leader()
	return e
}

// Leader waits until a member says that it leads.
func (e *Etcd) Leader() (leader *Process) {
	e.tb.Helper()
	await.That(e.tb, "etcd has a leader", func() bool {
		for i, p := range e.Members {
			if status := e.status(i); status != nil && status.Leader == status.Header.MemberId {
				leader = p
			}
		}
		return leader != nil
	})
	return leader
}

// AwaitWhole waits until every member answers and knows a leader, so that one more may fail.
func (e *Etcd) AwaitWhole() {
	e.tb.Helper()
	for i, p := range e.Members {
		await.That(e.tb, p.Name+" has a leader", func() bool {
			status := e.status(i)
			return status != nil && status.Leader != 0
		})
	}
}

func (e *Etcd) status(member int) *clientv3.StatusResponse {
	ctx, cancel := context.WithTimeout(e.tb.Context(), time.Second)
	defer cancel()
	status, _ := e.Client.Status(ctx, e.URLs[member])
	return status
}

const etcdReady = "the member is ready"

// serveEtcd returns only if the member fails.
func serveEtcd(config string) error {
	var m member
	if err := json.Unmarshal([]byte(config), &m); err != nil {
		return err
	}
	client, peer := []url.URL{{Scheme: "http", Host: m.Client}}, []url.URL{{Scheme: "http", Host: m.Peer}}
	cfg := embed.NewConfig()
	cfg.Name, cfg.Dir, cfg.InitialCluster, cfg.QuotaBackendBytes = m.Name, m.Dir, m.Cluster, m.QuotaBytes
	cfg.ListenClientUrls, cfg.AdvertiseClientUrls, cfg.ListenPeerUrls, cfg.AdvertisePeerUrls = client, client, peer, peer
	cfg.TickMs, cfg.ElectionMs, cfg.LogLevel, cfg.EnableGRPCGateway = 50, 500, "error", false
	server, err := embed.StartEtcd(cfg)
	if err != nil {
		return err
	}
	<-server.Server.ReadyNotify()
	fmt.Println(etcdReady)
	return errors.Wrap(<-server.Err(), "serving etcd")
}
