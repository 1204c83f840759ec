package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/internal/specfile"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/metadtest"
)

const (
	module         = "github.com/metad/metad"
	patience, poll = 2 * time.Minute, 5 * time.Millisecond
)

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

// buildOutside builds the example as a user's own module, which can import nothing internal.
func buildOutside(t *testing.T) string {
	dir := t.TempDir()
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	// The module requires what metad does, so that the build needs no network.
	mod := strings.Replace(read(t, "../../go.mod"), "module "+module, "module example.com/orders", 1) +
		fmt.Sprintf("\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, checkout)
	for name, text := range map[string]string{"main.go": read(t, "main.go"), "go.mod": mod, "go.sum": read(t, "../../go.sum")} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-w", "-o", "orders", ".")
	build.Dir = dir
	out, err := build.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return filepath.Join(dir, "orders")
}

// A shop is Kafka, metad, and the nodes of the example.
type shop struct {
	*metadtest.Server
	t           *testing.T
	binary, dir string
	kafka       *kgo.Client
	random      *rand.Rand

	totals    map[string]Total
	want, got []string // The messages of the output.
}

// A process is a node.
type process struct {
	*exec.Cmd
	http string
}

func (s *shop) start(name string) process {
	log, err := os.CreateTemp(s.dir, "log")
	require.NoError(s.t, err)
	defer func() { _ = log.Close() }()
	cmd := exec.CommandContext(s.t.Context(), s.binary, "--name", name, "--parallelism=2", "--http=127.0.0.1:0")
	cmd.Dir, cmd.Stderr, cmd.Env = s.dir, log, []string{"METAD_ADDR=" + s.Addr, "TMPDIR=" + s.dir}
	require.NoError(s.t, cmd.Start())
	s.t.Cleanup(func() {
		if _ = cmd.Wait(); s.t.Failed() {
			s.t.Logf("%s: %.3000s", name, read(s.t, log.Name()))
		}
	})
	var found []string
	require.Eventually(s.t, func() bool {
		found = regexp.MustCompile(`http=(\S+)\n`).FindStringSubmatch(read(s.t, log.Name()))
		return found != nil
	}, patience, poll)
	return process{Cmd: cmd, http: "http://" + found[1]}
}

func (s *shop) get(url string) (status int, body string) {
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, url, nil)
	require.NoError(s.t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return response.StatusCode, string(data)
}

func (s *shop) awaitReady(nodes ...process) {
	for _, node := range nodes {
		require.Eventually(s.t, func() bool {
			status, _ := s.get(node.http + "/readyz")
			return status == http.StatusOK
		}, patience, poll)
	}
}

// order places some orders. A customer's are all in one partition, so the totals come in a known order.
func (s *shop) order() {
	records := []*kgo.Record{{Topic: "orders", Value: []byte("not an order")}}
	for range 200 {
		order := Order{Customer: fmt.Sprint("c", s.random.IntN(40)), Cents: s.random.Int64N(10_000)}
		total := Total{Orders: s.totals[order.Customer].Orders + 1, Cents: s.totals[order.Customer].Cents + order.Cents}
		s.totals[order.Customer] = total
		s.want = append(s.want, fmt.Sprintf(`%s {"orders":%d,"cents":%d}`, order.Customer, total.Orders, total.Cents))
		value, err := json.Marshal(order)
		require.NoError(s.t, err)
		records = append(records, &kgo.Record{Topic: "orders", Key: []byte(order.Customer), Value: value})
	}
	require.NoError(s.t, s.kafka.ProduceSync(s.t.Context(), records...).FirstErr())
}

// requireExact places more orders first, so that a repeat of an earlier one cannot come too late to be seen.
func (s *shop) requireExact() {
	s.order()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	for len(s.got) < len(s.want) {
		fetches := s.kafka.PollFetches(ctx)
		require.NoError(s.t, fetches.Err(), "%d of %d totals have come", len(s.got), len(s.want))
		fetches.EachRecord(func(r *kgo.Record) { s.got = append(s.got, fmt.Sprintf("%s %s", r.Key, r.Value)) })
	}
	require.Equal(s.t, slices.Sorted(slices.Values(s.want)), slices.Sorted(slices.Values(s.got)))
}

func (s *shop) must(_ *metadv1.Outcome, err error) { require.NoError(s.t, err) }

func (s *shop) restarts() uint32 {
	job, err := s.Client.GetJob(s.t.Context(), "orders")
	require.NoError(s.t, err)
	return job.GetRestarts()
}

func TestTheTotalsAreExactThroughARescheduleAKilledNodeAndARollback(t *testing.T) {
	require.Less(t, strings.Count(read(t, "main.go")+read(t, "job.yaml"), "\n"), 100)
	ctx := t.Context()
	s := &shop{t: t, binary: buildOutside(t), dir: t.TempDir(), random: rand.New(rand.NewPCG(1, 1)), totals: map[string]Total{}}
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(4, "orders", "totals"))
	require.NoError(t, err)
	t.Cleanup(broker.Close)
	s.kafka, err = kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.ConsumeTopics("totals"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	require.NoError(t, err)
	t.Cleanup(s.kafka.Close)

	s.Server = metadtest.Start(t, meta.Config{CheckpointInterval: 100 * time.Millisecond, WorkerTimeout: time.Hour, LeaseTTL: time.Hour})
	s.Stop()
	w1, w2, w3 := s.start("w1"), s.start("w2"), s.start("w3")
	for path, want := range map[string]int{"/healthz": http.StatusOK, "/readyz": http.StatusServiceUnavailable} {
		status, _ := s.get(w1.http + path)
		require.Equal(t, want, status, "%s with no daemon", path)
	}
	s.Restart()
	s.awaitReady(w1, w2, w3)
	_, metrics := s.get(w1.http + "/metrics")
	require.Contains(t, metrics, "\nmetad_compute_attached 1\n")

	specs, err := specfile.Jobs("job.yaml", strings.NewReader(strings.ReplaceAll(read(t, "job.yaml"), "localhost:9092", broker.ListenAddrs()[0])))
	require.NoError(t, err)
	s.must(s.Client.Jobs.CreateJob(ctx, &metadv1.CreateJobRequest{Spec: specs[0]}))
	s.requireExact()

	s.order()
	s.must(s.Client.Scale.Reschedule(ctx, &metadv1.RescheduleRequest{PlanText: "orders/total:[w1:-2,w2:+1]"}))
	s.requireExact()
	require.Zero(t, s.restarts())

	s.order()
	require.NoError(t, w2.Process.Kill())
	s.awaitReady(s.start("w2"))
	s.requireExact()
	require.Positive(t, s.restarts())

	// After a rollback, the orders since the savepoint are read again, and bring the same totals again.
	s.must(s.Client.Savepoints.CreateSavepoint(ctx, &metadv1.CreateSavepointRequest{Job: "orders", Name: "before"}))
	saved := len(s.want)
	s.requireExact()
	s.must(s.Client.Savepoints.RollbackJob(ctx, &metadv1.RollbackJobRequest{Job: "orders", Savepoint: "before"}))
	s.want = append(s.want, s.want[saved:]...)
	s.requireExact()

	restarts := s.restarts()
	require.NoError(t, w3.Process.Signal(syscall.SIGTERM))
	require.NoError(t, w3.Wait())
	s.requireExact()
	require.Equal(t, restarts, s.restarts(), "a node that is asked to stop leaves")
}
