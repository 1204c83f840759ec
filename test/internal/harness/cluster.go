package harness

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/test/internal/admin"
	"github.com/metad/metad/test/internal/await"
)

// A Cluster is some daemons, an administrator of theirs, and the folders that compute nodes share.
type Cluster struct {
	*admin.Admin
	// Daemons and Addrs are in the same order.
	Daemons []*Process
	Addrs   []string
	// Etcd is nil for a lone daemon, whose embedded store is in DataDir.
	Etcd                         *Etcd
	DataDir, StateDir, FilesRoot string
	// StateURL, if set, is where later nodes keep their state, in place of StateDir.
	StateURL string

	tb testing.TB
}

// NewCluster starts a lone daemon on its embedded store, or several on an etcd of three members, and
// waits for a leader. Unless the flags say otherwise, there is a checkpoint every 50 ms, and the
// worker timeout is so long that no worker is lost, however slow the machine.
func NewCluster(tb testing.TB, daemons int, flags ...string) *Cluster {
	tb.Helper()
	return NewClusterOf(tb, Binary(tb), daemons, flags...)
}

// NewClusterOf is NewCluster with daemons of another binary, such as the [Released] one.
func NewClusterOf(tb testing.TB, binary string, daemons int, flags ...string) *Cluster {
	tb.Helper()
	dir := tb.TempDir()
	c := &Cluster{DataDir: filepath.Join(dir, "data"), StateDir: filepath.Join(dir, "state"), FilesRoot: tb.TempDir(), tb: tb}
	store := "--data-dir=" + c.DataDir
	if daemons > 1 {
		c.Etcd = StartEtcd(tb, 3, 0)
		store = "--etcd=" + strings.Join(c.Etcd.URLs, ",")
	}
	for i := range daemons {
		addr := FreeAddr(tb)
		serve := []string{binary, "serve", store, "--listen=" + addr, "--http=127.0.0.1:0", "--checkpoint-interval=50ms", "--worker-timeout=1h"}
		c.Daemons = append(c.Daemons, Start(tb, fmt.Sprint("daemon", i+1), slices.Concat(serve, flags)))
		c.Addrs = append(c.Addrs, addr)
	}
	for _, p := range c.Daemons {
		await.That(tb, p.Name+" serves", func() bool { return strings.Contains(p.Log(), "serves gRPC") || !p.Running() })
	}
	c.Admin = admin.New(tb, c.Addrs...)
	c.Leader()
	return c
}

// Leader waits for a daemon to lead, and returns it.
func (c *Cluster) Leader() *Process {
	c.tb.Helper()
	i := slices.Index(c.Addrs, c.Status().GetLeader())
	require.GreaterOrEqual(c.tb, i, 0, "the leader is none of ours")
	return c.Daemons[i]
}

// Compute starts a compute node, by default of parallelism 2, and waits until it has registered.
func (c *Cluster) Compute(name string, flags ...string) *Process {
	c.tb.Helper()
	return c.ComputeOf(Binary(c.tb), name, flags...)
}

// ComputeOf is Compute with another binary.
func (c *Cluster) ComputeOf(binary, name string, flags ...string) *Process {
	c.tb.Helper()
	before := c.Worker(name).GetIncarnation()
	storage := "--state-dir=" + c.StateDir
	if c.StateURL != "" {
		storage = "--state-url=" + c.StateURL
	}
	p := Start(c.tb, name, slices.Concat([]string{
		binary, "compute", "--name=" + name, "--addr=" + strings.Join(c.Addrs, ","), "--parallelism=2",
		storage, "--files-root=" + c.FilesRoot, "--leave-timeout=" + await.Limit.String(),
	}, flags))
	c.AwaitWorker(name, "has registered", func(w *metadv1.Worker) bool { return w.GetIncarnation() > before })
	return p
}

// Metad runs a command against the cluster, requires that it succeeds, and returns its standard output.
func (c *Cluster) Metad(args ...string) string {
	c.tb.Helper()
	return c.MetadOf(Binary(c.tb), args...)
}

// MetadOf is Metad with another binary.
func (c *Cluster) MetadOf(binary string, args ...string) string {
	c.tb.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(c.Ctx(), binary, args...)
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = environ("METAD_ADDR="+strings.Join(c.Addrs, ",")), &stderr, dieWithParent()
	out, err := cmd.Output()
	require.NoError(c.tb, err, "metad %q: %s", args, &stderr)
	return string(out)
}
