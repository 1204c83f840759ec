package web

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/harness"
	"github.com/metad/metad/vnode"
)

func TestAJobsLifeOverHTTP(t *testing.T) {
	c := startWordcount(t)
	require.Contains(t, c.get("/v1/status"), `"workers":3,"lost_workers":0,"jobs":1,"actors":48,`)
	require.Contains(t, c.get("/v1/workers"), `{"workers":[{"id":1,"name":"w1","parallelism":4,"cordoned":false,"state":"WORKER_STATE_ACTIVE"`)
	require.Regexp(t, `^{"id":1,"name":"wordcount","state":"JOB_STATE_RUNNING",.*"committed_epoch":"\d+",.*}\n$`, c.get("/v1/jobs/wordcount"))

	before := c.get("/v1/fragments/wordcount/count/mapping")
	require.Equal(t, before, c.get("/v1/fragments/3/mapping"))
	require.Contains(t, c.post("/v1/reschedule", `{"plan": {"3": {"deltas": {"1": -4}}}, "dry_run": true}`), `"dry_run":true`)
	require.Equal(t, before, c.get("/v1/fragments/3/mapping"))
	require.Contains(t, c.post("/v1/reschedule", "\uFEFF"+`{"plan_text": "wordcount/count:[w1:-4]"}`), `"dry_run":false`)
	require.NotContains(t, c.get("/v1/fragments/3/mapping"), `"worker_id":1`)

	c.post("/v1/workers/cordon", `{"workers": ["w1"]}`)
	require.Contains(t, c.get("/v1/workers"), `"name":"w1","parallelism":4,"cordoned":true`)
	c.post("/v1/jobs/wordcount/suspend", "")
	require.Contains(t, c.get("/v1/jobs"), `"JOB_STATE_SUSPENDED"`)
	c.post("/v1/jobs/1/drop", `{"force": true}`)
	require.Contains(t, c.get("/v1/jobs"), `{"jobs":[],`)
	require.Regexp(t, `^{"sequence":"3",.*"kind":"worker_joined","subject":"w2".*}\n{"sequence":"4",`, c.get("/v1/events?after=2"))
}

func TestAKeyIsLocatedAsItIsWritten(t *testing.T) {
	c := startWordcount(t)
	for _, key := range []string{"the", "word", "", "a b+c&d", "\xff\x00"} {
		require.Contains(t, c.get("/v1/fragments/wordcount/count/locate?key="+url.QueryEscape(key)),
			fmt.Sprintf(`{"vnode":%d,`, vnode.Of([]byte(key), 256)), "%q", key)
	}
}

func TestAWatchSendsEachChangeAndThenWhyItEnded(t *testing.T) {
	c := startWordcount(t)
	response := c.open(http.MethodGet, "/v1/fragments/wordcount/count/watch", "")
	defer func() { _ = response.Body.Close() }()
	lines := bufio.NewScanner(response.Body)
	next := func() string {
		require.True(t, lines.Scan())
		return lines.Text()
	}
	require.Contains(t, next(), `"snapshot":true`)
	c.post("/v1/reschedule", `{"plan_text": "wordcount/count:[w1:+1]"}`)
	require.Contains(t, next(), `"snapshot":false`)
	c.post("/v1/jobs/wordcount/drop", "")
	require.Contains(t, next(), `{"error":{"code":"NOT_FOUND","message":"fragment wordcount/count is gone"`)
	require.False(t, lines.Scan())
}

func TestRefusalsExplainThemselvesAndChangeNothing(t *testing.T) {
	c := startWordcount(t)
	const plan = `"plan_text": "wordcount/count:[w1:+1]"`
	before := c.get("/v1/fragments/3/mapping")
	for _, r := range []struct {
		method, path, body string
		status             int
		code, says         string
	}{
		{"POST", "/v1/reschedule", `{` + plan + `, "dryrun": true}`, 400, "INVALID_ARGUMENT", `unknown field \"dryrun\"`},
		{"POST", "/v1/reschedule?dry_run=true", `{` + plan + `}`, 400, "INVALID_ARGUMENT", "only a GET takes a query"},
		{"POST", "/v1/reschedule", `{` + plan + `} {"dry_run": true}`, 400, "INVALID_ARGUMENT", "not a metad.v1.RescheduleRequest"},
		{"POST", "/v1/reschedule", `{` + plan, 400, "INVALID_ARGUMENT", "not a metad.v1.RescheduleRequest"},
		{"POST", "/v1/reschedule", `{` + plan + `}` + strings.Repeat(" ", 16<<20), 413, "INVALID_ARGUMENT", "over 16 MiB"},
		{"POST", "/v1/reschedule", `{` + plan + `, "revision": 0}`, 409, "ABORTED", `"revision":"1","not_applied":true`},
		{"POST", "/v1/reschedule", `{"plan_text": "wordcount/count:[w1:-5]"}`, 400, "INVALID_ARGUMENT", `"hint":"see where its actors are`},
		{"POST", "/v1/jobs", wordcount, 409, "ALREADY_EXISTS", "wordcount"},
		{"GET", "/v1/jobs/nothing", "", 404, "NOT_FOUND", "nothing"},
		{"GET", "/v1/jobs/%ff", "", 400, "INVALID_ARGUMENT", "UTF-8"},
		{"GET", "/v1/events?afer=2", "", 400, "INVALID_ARGUMENT", `unknown parameter \"afer\"`},
		{"GET", "/v1/status?verbose", "", 400, "INVALID_ARGUMENT", `unknown parameter \"verbose\"`},
		{"GET", "/v1/events?after=soon", "", 400, "INVALID_ARGUMENT", "soon"},
		{"GET", "/v1/events?after=%zz", "", 400, "INVALID_ARGUMENT", "malformed"},
		{"GET", "/v1/jobs/wordcount/drop", "", 405, "UNIMPLEMENTED", "no route"},
		{"GET", "/v1/nothing", "", 404, "UNIMPLEMENTED", "no route"},
		{"GET", "/lib", "", 404, "NOT_FOUND", "the dashboard is at /"},
	} {
		status, answer := c.call(r.method, r.path, r.body)
		require.Equal(t, r.status, status, "%s: %s", r.path, answer)
		require.Regexp(t, `^{"error":{"code":"`+r.code+`","message":".+","detail":{"hint":.*}}}\n$`, answer)
		require.Contains(t, answer, r.says)
	}
	require.Equal(t, before, c.get("/v1/fragments/3/mapping"))
}

func TestOnlyTheDaemonsOwnOriginAndNamesPass(t *testing.T) {
	c := startCluster(t, meta.Config{Advertise: "metad1.example:5690", HTTPHosts: []string{"Metad.Example"}})
	for want, cases := range map[int][][]string{
		http.StatusOK: {
			{},
			{"Origin: " + c.url},
			{"Sec-Fetch-Site: none"},
			{"Host: localhost:5691", "Origin: http://localhost:5691"},
			{"Host: [::1]:5691"},
			{"Host: metad1.example:5691"},
			{"Host: METAD.example.", "Origin: https://metad.example", "Sec-Fetch-Site: same-origin"},
		},
		http.StatusForbidden: {
			{"Origin: http://other.example"},
			{"Origin: http://127.0.0.1:1"},
			{"Origin: null"},
			{"Sec-Fetch-Site: cross-site"},
			{"Sec-Fetch-Site: same-site"},
			{"Host: other.example", "Origin: http://other.example", "Sec-Fetch-Site: same-origin"},
			{"Host: localhost.other.example"},
			{"Host: 127.0.0.1.other.example"},
			{"Host: other.example", "X-Forwarded-Host: localhost"},
		},
	} {
		for _, headers := range cases {
			for path, method := range map[string]string{"/v1/status": http.MethodGet, "/v1/rebalance": http.MethodPost} {
				status, answer := c.call(method, path, "", headers...)
				require.Equal(t, want, status, "%s with %q: %s", path, headers, answer)
			}
		}
	}
	for path, want := range map[string]int{"/": 403, "/metrics": 403, "/healthz": 200, "/readyz": 200, "/leaderz": 200} {
		status, _ := c.call(http.MethodGet, path, "", "Host: other.example")
		require.Equal(t, want, status, path)
	}
}

func TestAStandbyIsReadyAndPassesCallsOn(t *testing.T) {
	leader, standby := startPair(t)
	require.Equal(t, "ok\n", standby.get("/healthz"))
	require.Equal(t, "ok\n", standby.get("/readyz"))
	require.Contains(t, standby.get("/v1/status"), `{"leader":"`+leader.Addr+`"`)
	leader.join(compute.Config{Name: "w1"})
	standby.post("/v1/workers/cordon", `{"workers": ["w1"]}`)
	require.Contains(t, standby.get("/v1/workers"), `"cordoned":true`)
	status, _ := standby.call(http.MethodGet, "/leaderz", "")
	require.Equal(t, http.StatusServiceUnavailable, status)
	require.Contains(t, standby.get("/metrics"), "\nmetad_leader 0\n")
	require.NotContains(t, standby.get("/metrics"), "metad_workers")

	leader.Stop()
	standby.await("/v1/status", `{"leader":"`+standby.Addr+`","term":"2"`)
	require.Equal(t, "ok\n", standby.get("/leaderz"))
}

func TestAStandbyThatCannotReachTheLeaderNamesIt(t *testing.T) {
	etcd, unreachable := startEtcd(t), harness.FreeAddr(t)
	startCluster(t, meta.Config{Etcd: etcd, Advertise: unreachable}).await("/leaderz", "ok")
	standby := startCluster(t, meta.Config{Etcd: etcd})
	standby.await("/leaderz", unreachable)
	for _, path := range []string{"/v1/status", "/v1/jobs"} {
		status, answer := standby.call(http.MethodGet, path, "")
		require.Equal(t, http.StatusServiceUnavailable, status)
		require.Contains(t, answer, "cannot reach "+unreachable)
		require.Contains(t, answer, `"leader":"`+unreachable+`"`)
	}
}

func TestAJobFileIsTakenAsABody(t *testing.T) {
	c := startCluster(t, meta.Config{})
	c.join(compute.Config{Name: "w1"})
	apply := func(query, file string) string {
		response, err := http.Post(c.url+"/v1/jobs/apply"+query, "application/yaml", strings.NewReader(file))
		require.NoError(t, err)
		defer func() { _ = response.Body.Close() }()
		answer, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return response.Status + " " + string(answer)
	}
	const file = "name: j\nfragments: [{name: f}]\n"
	require.Regexp(t, `^200 .*"dry_run":true`, apply("?dry_run=true", file))
	require.Regexp(t, `^400 .*dryrun`, apply("?dryrun=true", file))
	require.Regexp(t, `^400 .*line 3: .*vnode`, apply("", file+"vnode: 4\n"))
	require.NotContains(t, c.get("/v1/jobs"), `"name":"j"`)
	require.Regexp(t, `^200 `, apply("", file))
	require.Contains(t, c.get("/v1/jobs"), `"name":"j"`)
}

func TestTheOpenAPIDocumentDescribesTheAnswers(t *testing.T) {
	type schema struct {
		Ref        string `json:"$ref"`
		Properties map[string]json.RawMessage
	}
	var document struct {
		Paths map[string]map[string]struct {
			Responses map[string]struct{ Schema schema }
		}
		Definitions map[string]schema
	}
	c := startWordcount(t)
	require.NoError(t, json.Unmarshal([]byte(c.get("/openapi.json")), &document))
	for _, call := range []struct{ route, path, response string }{
		{"/v1/status", "/v1/status", "200"},
		{"/v1/workers", "/v1/workers", "200"},
		{"/v1/events", "/v1/events?kind=job_created&job=wordcount", "200"},
		{"/v1/fragments/{fragment}/mapping", "/v1/fragments/wordcount/count/mapping", "200"},
		{"/v1/jobs/{job}", "/v1/jobs/absent", "default"},
	} {
		_, answer := c.call(http.MethodGet, call.path, "")
		var fields map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(answer), &fields), answer)
		described := document.Definitions[path.Base(document.Paths[call.route]["get"].Responses[call.response].Schema.Ref)]
		require.ElementsMatch(t, slices.Collect(maps.Keys(described.Properties)), slices.Collect(maps.Keys(fields)), call.path)
	}
}
