package network

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(withFakes{m}) }

// withFakes sets up what Go keeps for the whole process: the resolver, and the proxy's variables.
type withFakes struct{ *testing.M }

func (m withFakes) Run() int {
	if err := serveDNS(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	proxy := httptest.NewServer(tunnels{})
	defer proxy.Close()
	proxyAddr = proxy.Listener.Addr().String()
	_, _ = os.Setenv("HTTPS_PROXY", proxy.URL), os.Setenv("NO_PROXY", ".direct.test")
	return m.M.Run()
}

func statusAt(t *testing.T, addr string) error {
	c, err := client.New([]string{addr})
	require.NoError(t, err)
	defer func() { _ = c.Close() }()
	_, err = c.Cluster.GetStatus(await.Context(t), &metadv1.GetStatusRequest{})
	return err
}

// A log can be read while it is written.
type log struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *log) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *log) await(t *testing.T, text string) {
	t.Helper()
	await.That(t, "the log says "+text, func() bool { return l.count(text) > 0 })
}

func (l *log) count(text string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(l.text.String(), text)
}

// startNode runs the compute node w1 until the test ends, or until stop.
func startNode(t *testing.T, addrs ...string) (_ *log, stop func()) {
	output, dir := &log{}, t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	var node sync.WaitGroup
	node.Go(func() {
		config := engine.Config{Addrs: addrs, Name: "w1", Parallelism: 1, StateDir: dir, FilesRoot: dir, Logger: slog.New(slog.NewTextHandler(output, nil))}
		if err := engine.Run(ctx, config); err != nil {
			t.Error(err)
		}
	})
	stop = func() { cancel(); node.Wait() }
	t.Cleanup(stop)
	return output, stop
}

// A relay stands before a server. While it is mute, connections open and stay open, and nothing passes.
type relay struct {
	net.Listener
	mute atomic.Bool
	// pace is the time that each kilobyte takes, either way.
	pace atomic.Int64
}

func startRelay(t *testing.T, addr, target string) *relay {
	l, err := net.Listen("tcp", addr)
	if err != nil && !strings.HasPrefix(addr, "127.0.0.1:") {
		t.Skipf("this system has only one loopback address: %v", err)
	}
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	r := &relay{Listener: l}
	go func() {
		for {
			front, err := l.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), r.join(front, target))
		}
	}()
	return r
}

func (r *relay) join(front net.Conn, target string) (hangUp func()) {
	back, err := net.Dial("tcp", target)
	if err != nil {
		_ = front.Close()
		return func() {}
	}
	go r.forward(front, back)
	go r.forward(back, front)
	return func() { _, _ = front.Close(), back.Close() }
}

func (r *relay) forward(to, from net.Conn) {
	buffer := make([]byte, 8<<10)
	for {
		n, err := from.Read(buffer)
		time.Sleep(time.Duration(r.pace.Load()) * time.Duration(n) / 1000)
		if err == nil && !r.mute.Load() {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			if !r.mute.Load() {
				_ = to.Close()
			}
			return
		}
	}
}

func portOf(addr string) string { return addr[strings.LastIndex(addr, ":"):] }
