package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
)

// A cluster is an external etcd on loopback, with default limits but for its quota. Its members run
// in this process, or are the binary that METAD_TEST_ETCD names.
type cluster struct {
	t         testing.TB
	quota     int64
	endpoints []string
	peers     []string
	dirs      []string
	stops     []func()
	admin     *clientv3.Client
}

func startCluster(t testing.TB, size int, quota int64) *cluster {
	c := &cluster{t: t, quota: quota, stops: make([]func(), size)}
	for range size {
		c.endpoints = append(c.endpoints, freeURL(t))
		c.peers = append(c.peers, freeURL(t))
		c.dirs = append(c.dirs, t.TempDir())
	}
	t.Cleanup(func() {
		for i := range size {
			c.stop(i)
		}
	})
	for i := range size {
		c.start(i)
	}
	for _, endpoint := range c.endpoints {
		var patience time.Duration // it grows, for a machine that is slow to connect
		eventually(t, "etcd serves", func() bool {
			patience += 200 * time.Millisecond
			return serves(endpoint, patience)
		})
	}
	var err error
	c.admin, err = clientv3.New(clientv3.Config{Endpoints: c.endpoints, Logger: zap.NewNop()})
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.admin.Close() })
	return c
}

func serves(endpoint string, patience time.Duration) bool {
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{endpoint}, Logger: zap.NewNop()})
	if err != nil {
		return false
	}
	defer func() { _ = client.Close() }()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, err = client.Get(ctx, "any")
	return err == nil
}

var (
	firstPort = rand.Int32N(10000)
	portsUsed atomic.Int32
)

// freeURL picks from below the kernel's range, so that no outgoing connection takes the port
// before its member starts, or while it is stopped.
func freeURL(t testing.TB) string {
	syscall.ForkLock.RLock() // a child that is being started would hold the port for a moment
	defer syscall.ForkLock.RUnlock()
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", 20000+(firstPort+portsUsed.Add(1))%10000)
		if listener, err := net.Listen("tcp", address); err == nil {
			require.NoError(t, listener.Close())
			return "http://" + address
		}
	}
	t.Fatal("no free port")
	return ""
}

func (c *cluster) start(i int) {
	var members []string
	for j, peer := range c.peers {
		members = append(members, fmt.Sprintf("m%d=%s", j, peer))
	}
	name, initial := fmt.Sprintf("m%d", i), strings.Join(members, ",")

	if binary := os.Getenv("METAD_TEST_ETCD"); binary != "" {
		cmd := exec.Command(binary, "--name", name, "--data-dir", c.dirs[i], "--initial-cluster", initial,
			"--listen-client-urls", c.endpoints[i], "--advertise-client-urls", c.endpoints[i],
			"--listen-peer-urls", c.peers[i], "--initial-advertise-peer-urls", c.peers[i],
			"--heartbeat-interval=20", "--election-timeout=200", "--bcrypt-cost=4",
			fmt.Sprintf("--quota-backend-bytes=%d", c.quota))
		require.NoError(c.t, cmd.Start())
		c.stops[i] = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
		return
	}

	urls := func(text string) []url.URL {
		return []url.URL{{Scheme: "http", Host: strings.TrimPrefix(text, "http://")}}
	}
	cfg := embed.NewConfig()
	cfg.Name, cfg.Dir, cfg.InitialCluster = name, c.dirs[i], initial
	cfg.ListenClientUrls, cfg.AdvertiseClientUrls = urls(c.endpoints[i]), urls(c.endpoints[i])
	cfg.ListenPeerUrls, cfg.AdvertisePeerUrls = urls(c.peers[i]), urls(c.peers[i])
	cfg.TickMs, cfg.ElectionMs, cfg.BcryptCost, cfg.QuotaBackendBytes = 20, 200, 4, c.quota
	cfg.EnableGRPCGateway = false
	cfg.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	server, err := embed.StartEtcd(cfg)
	require.NoError(c.t, err)
	c.stops[i] = server.Close // after HardStop, a call still being served would panic
}

func (c *cluster) stop(i int) {
	if c.stops[i] != nil {
		c.stops[i]()
		c.stops[i] = nil
	}
}

// names lists all that is stored under the default prefix, the store's own keys included.
func (c *cluster) names() []string {
	resp, err := c.admin.Get(c.t.Context(), "/metad//", clientv3.WithPrefix(), clientv3.WithKeysOnly())
	require.NoError(c.t, err)
	var names []string
	for _, kv := range resp.Kvs {
		names = append(names, strings.TrimPrefix(string(kv.Key), "/metad//"))
	}
	return names
}

// expire does what etcd does when a leader has been silent for its lease's TTL.
func (c *cluster) expire(l *Leadership) {
	_, err := c.admin.Revoke(c.t.Context(), l.lease)
	require.NoError(c.t, err)
}
