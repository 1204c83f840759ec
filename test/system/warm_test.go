package system

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
)

// heavyKeys is enough keys for their state to be warmed.
const heavyKeys = 250_000

// A heavy system runs a count on w1, whose fill has been counted. The idle w2 cannot read keyed state
// until open is called.
type heavy struct {
	*system
	open func()
}

func startHeavy(t *testing.T) heavy {
	t.Parallel()
	// A request's signature names its region, which is how the bucket tells w2's from w1's.
	const gatedRegion = "eu-west-1"
	server, opened := startFake(t), make(chan struct{})
	h := heavy{open: sync.OnceFunc(func() { close(opened) })}
	t.Cleanup(h.open)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/keyed/") && strings.Contains(r.Header.Get("Authorization"), gatedRegion) {
			<-opened
		}
		server.ServeHTTP(w, r)
	})
	c := harness.NewCluster(t, 1, "--worker-timeout=15s", "--checkpoint-interval=200ms")
	c.StateURL = server.URL("")
	h.system = &system{Cluster: c, t: t, w1: c.Compute("w1")}
	require.NoError(t, os.Mkdir(filepath.Join(c.FilesRoot, "input"), 0o700))
	h.feed("first", 1)
	h.Create(&metadv1.JobSpec{
		Name: "heavy", Parallelism: "2",
		Fragments: []*metadv1.FragmentSpec{
			{Name: "read", Operator: "files", Source: true, Config: []byte(`{"path": "input", "follow": true}`)},
			{Name: "count", Operator: "count"},
			{Name: "write", Operator: "sink", Config: []byte(`{"path": "output"}`)},
		},
		Edges: []*metadv1.EdgeSpec{{From: "read", To: "count"}, {From: "count", To: "write"}},
	})
	h.awaitCounts(1, heavyKeys)
	c.StateURL = strings.Replace(c.StateURL, "us-east-1", gatedRegion, 1)
	h.w2 = c.Compute("w2")
	return h
}

// feed adds a file that has every nth key.
func (h heavy) feed(name string, nth int) {
	var text strings.Builder
	for key := 0; key < heavyKeys; key += nth {
		fmt.Fprintf(&text, "key-%d\n", key)
	}
	draft := filepath.Join(h.FilesRoot, "draft")
	require.NoError(h.t, os.WriteFile(draft, []byte(text.String()), 0o600))
	require.NoError(h.t, os.Rename(draft, filepath.Join(h.FilesRoot, "input", name)))
}

// awaitCounts waits until exactly so many keys have been published with a count.
func (h heavy) awaitCounts(count, keys int) {
	h.t.Helper()
	found, seen := 0, map[string]bool{}
	await.That(h.t, fmt.Sprintf("%d keys have reached %d", keys, count), func() bool {
		files, err := filepath.Glob(filepath.Join(h.FilesRoot, "output", "*.out"))
		require.NoError(h.t, err)
		for _, file := range files {
			if !seen[file] {
				lines, err := os.ReadFile(file)
				require.NoError(h.t, err)
				found, seen[file] = found+strings.Count(string(lines), fmt.Sprintf("\t%d\n", count)), true
			}
		}
		return found >= keys
	})
	require.Equal(h.t, keys, found)
}

func TestStateTravelsWhileTheJobRunsOn(t *testing.T) {
	h := startHeavy(t)
	require.Contains(t, h.Metad("job", "show", "heavy", "-o", "json"), `"warming":null`)
	h.w1.Signal(syscall.SIGTERM)
	h.AwaitJob("heavy", "is warming", func(j *metadv1.Job) bool { return j.GetWarming() != nil })

	var shown struct {
		Warming struct {
			Total uint64 `json:"bytes_total,string"`
		}
	}
	require.NoError(t, json.Unmarshal([]byte(h.Metad("job", "show", "heavy", "-o", "json")), &shown))
	require.Greater(t, shown.Warming.Total, uint64(1<<20))
	require.Regexp(t, `Warming: +0\.0 KiB of \d\.\d MiB`, h.Metad("job", "show", "heavy"))
	await.That(t, "the node says what it waits for", func() bool {
		return strings.Contains(h.w1.Log(), "state is being copied to other workers: job heavy")
	})

	// These counts change after the epoch that w2 began with, and are published while it waits.
	h.feed("second", 10)
	h.awaitCounts(2, heavyKeys/10)
	require.Zero(t, h.Worker("w2").GetActors())

	h.open()
	require.Zero(t, h.w1.Wait())
	h.feed("third", 10)
	h.awaitCounts(3, heavyKeys/10)
	require.Zero(t, h.Job("heavy").GetRestarts())
	require.Nil(t, h.Job("heavy").GetWarming())
	require.Empty(t, h.Events("warming_failed"))
}
