package web

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/meta"
)

// scrape returns the value of each of metad's own series.
func (s site) scrape() map[string]float64 {
	values := map[string]float64{}
	for line := range strings.Lines(s.get("/metrics")) {
		if series, value, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(series, "metad_") {
			var err error
			values[series], err = strconv.ParseFloat(value, 64)
			require.NoError(s.tb, err)
		}
	}
	return values
}

func (s site) awaitMetric(series string, value int) {
	s.tb.Helper()
	s.await("/metrics", "\n"+series+" "+strconv.Itoa(value)+"\n")
}

func TestMetricsCountWhatHappens(t *testing.T) {
	c := startWordcount(t)
	moved := 0.0
	for _, dry := range []bool{true, false} {
		request := &metadv1.RescheduleRequest{PlanText: "wordcount/count:[w1:-2,w3:+2]", DryRun: dry, RequestId: "once"}
		for range 2 {
			outcome, err := c.Client.Scale.Reschedule(t.Context(), request)
			require.NoError(t, err)
			moved = float64(outcome.Fragments[0].MovedVnodes + outcome.Fragments[1].MovedVnodes)
		}
	}
	require.Eventually(t, func() bool { return c.scrape()["metad_checkpoint_duration_seconds_count"] > 0 }, patience, tick)
	c.post("/v1/jobs/wordcount/suspend", "")

	got := c.scrape()
	for series, want := range map[string]float64{
		"metad_leader": 1, "metad_term": 1, "metad_store_healthy": 1, "metad_actors": 48,
		"metad_reschedule_duration_seconds_count": 1, "metad_vnodes_moved_total": moved,
		`metad_workers{state="active"}`: 3, `metad_jobs{state="suspended"}`: 1, `metad_jobs{state="running"}`: 0,
		"metad_checkpoint_age_max_seconds": 0, `metad_recoveries_total{cause="request"}`: 0,
	} {
		require.Contains(t, got, series)
		require.Equal(t, want, got[series], series)
	}
	for _, series := range []string{
		"metad_vnodes_moved_total", "metad_store_size_bytes",
		"metad_checkpoint_duration_seconds_sum", "metad_reschedule_duration_seconds_sum", "metad_store_commit_duration_seconds_sum",
	} {
		require.Positive(t, got[series], series)
	}
	maps.DeleteFunc(got, func(series string, _ float64) bool {
		return strings.Contains(series, "job_name=") || strings.Contains(series, "worker=")
	})
	require.Len(t, got, len(startCluster(t, meta.Config{}).scrape()), "only the series that carry names may depend on the cluster")
}

func TestRecoveriesAreCountedByCause(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c := startCluster(t, meta.Config{DataDir: dir})
	// A timeout is short only while the test waits for it, since a slow machine sets it off too.
	reopen := func(cfg meta.Config) {
		c.Stop()
		cfg.DataDir, cfg.Listen, cfg.HTTP = dir, c.Addr, c.HTTPAddr
		c.Server = startCluster(t, cfg).Server
	}
	kill := c.join(compute.Config{Name: "w1", Parallelism: 1})
	c.join(compute.Config{Name: "w2", Parallelism: 1})
	c.post("/v1/jobs", wordcount)
	recovered := func(cause string) {
		t.Helper()
		c.awaitMetric(`metad_recoveries_total{cause="`+cause+`"}`, 1)
		c.awaitMetric(`metad_jobs{state="running"}`, 1)
	}

	c.post("/v1/jobs/wordcount/restart", "")
	recovered("request")
	c.engine.failOnce("out of memory")
	recovered("job_failed")
	kill()
	kill = c.launch(compute.Config{Name: "w1", Parallelism: 1})
	recovered("worker_restarted")
	require.Zero(t, c.scrape()["metad_vnodes_moved_total"])

	kill()
	reopen(meta.Config{WorkerTimeout: 2 * time.Second})
	recovered("worker_lost")
	c.awaitMetric(`metad_workers{state="lost"}`, 1)
	c.awaitMetric("metad_vnodes_moved_total", 4*128)

	c.engine.stalled.Store(true)
	c.awaitMetric("metad_jobs_held_up", 1)
	c.engine.stalled.Store(false) // the barrier that has stalled stays so
	require.Positive(t, c.scrape()["metad_checkpoint_age_max_seconds"])
	reopen(meta.Config{CheckpointTimeout: time.Second})
	recovered("timeout")
}

// everyMetric returns a scrape of a cluster that has every kind of series, but for the lag of sources.
func everyMetric(t *testing.T) string {
	c := startMeasured(t)
	var text string
	require.Eventually(t, func() bool {
		text = c.get("/metrics")
		return strings.Contains(text, "metad_fragment_state_bytes{") && strings.Contains(text, "metad_job_records_per_second{")
	}, patience, 5*tick)
	return text
}

func TestMetricsKeepTheConventionsAndAreDocumented(t *testing.T) {
	t.Parallel()
	text := everyMetric(t)
	problems, err := promlint.New(strings.NewReader(text)).Lint()
	require.NoError(t, err)
	require.Empty(t, problems)
	require.Contains(t, text, `metad_fragment_bottleneck{fragment="write",job_name="wordcount"} 0`)

	docs, err := os.ReadFile("../../docs/http.md")
	require.NoError(t, err)
	for _, family := range regexp.MustCompile(`# TYPE (metad_\w+)`).FindAllStringSubmatch(text, -1) {
		require.Regexp(t, "`"+family[1]+"[`{]", string(docs))
	}
}

func TestAlertsAndPanelsNameSeriesThatExist(t *testing.T) {
	t.Parallel()
	known := map[string]bool{"metad_fragment_lag_bytes": true, "metad_fragment_lag_messages": true, "metad_job_checkpoint_duration_seconds": true}
	text := everyMetric(t)
	for _, series := range regexp.MustCompile(`(?m)^metad_\w+`).FindAllString(text, -1) {
		known[series] = true
	}
	selector, label := regexp.MustCompile(`(metad_\w+)({.*?})?`), regexp.MustCompile(`(\w+)(!?=~?)`)
	for _, query := range exampleQueries(t) {
		require.Regexp(t, `metad_|\bup\b`, query)
		for _, series := range selector.FindAllStringSubmatch(query, -1) {
			require.True(t, known[series[1]], "/metrics has no %s", series[1])
			for _, matcher := range label.FindAllStringSubmatch(series[2], -1) {
				if !strings.Contains(series[1], "_lag_") {
					require.Regexp(t, "\n"+series[1]+`{(.*,)?`+matcher[1]+"=", text, query)
				}
			}
		}
	}
}

// exampleQueries returns those of the alert rules and of the Grafana dashboard.
func exampleQueries(t *testing.T) []string {
	var rules struct {
		Groups []struct{ Rules []struct{ Expr string } }
	}
	var grafana struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	var queries []string
	for file, into := range map[string]any{"deploy/chart/alerts.yml": &rules, "docs/grafana.json": &grafana} {
		source, err := os.ReadFile("../../" + file)
		require.NoError(t, err)
		require.NoError(t, yaml.Unmarshal(source, into))
	}
	for _, group := range rules.Groups {
		for _, rule := range group.Rules {
			queries = append(queries, rule.Expr)
		}
	}
	require.NotEmpty(t, grafana.Panels)
	for _, panel := range grafana.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}

	return queries
}

func TestPromtoolAcceptsTheMetricsAndTheQueries(t *testing.T) {
	promtool := os.Getenv("METAD_TEST_PROMTOOL")
	if promtool == "" {
		t.Skip("set METAD_TEST_PROMTOOL, as .ci/run prometheus does")
	}
	check := func(input string, args ...string) {
		cmd := exec.CommandContext(t.Context(), promtool, args...)
		cmd.Stdin = strings.NewReader(input)
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	check(everyMetric(t), "check", "metrics")

	rules := "groups:\n- name: queries\n  rules:\n"
	for i, query := range exampleQueries(t) {
		rules += fmt.Sprintf("  - {record: query%d, expr: %q}\n", i, strings.ReplaceAll(query, "$job_name", ".*"))
	}
	file := filepath.Join(t.TempDir(), "rules.yml")
	require.NoError(t, os.WriteFile(file, []byte(rules), 0o600))
	check("", "check", "rules", file)
}
