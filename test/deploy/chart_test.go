package deploy

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/api/client"
	"github.com/metad/metad/internal/s3fake"
	"github.com/metad/metad/test/internal/admin"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
	"github.com/metad/metad/test/internal/wordcount"
)

func TestTheChartOnAnAPIServer(t *testing.T) {
	k := startKube(t)
	t.Run("with no values", func(t *testing.T) { testDefaults(t, k.namespace(t, "plain")) })
	t.Run("with an etcd and compute nodes", func(t *testing.T) { testWordCount(t, k.namespace(t, "full")) })
}

func (k *kubelet) token(role string) string { return string(k.secret("metad-tokens")[role]) }

func (k *kubelet) admin(daemons ...pod) *admin.Admin {
	var addrs []string
	for _, p := range daemons {
		addrs = append(addrs, k.addrOf(p, "grpc"))
	}
	return admin.NewAs(k.t, client.Credentials{TLS: &tls.Config{RootCAs: k.authorities()}, Token: k.token("admin")}, addrs...)
}

func testDefaults(t *testing.T, n namespace) {
	n.install("")
	k, daemon := newKubelet(n), n.pods("daemon", 1)[0]
	process, a := k.run(daemon), k.admin(daemon)
	cluster := a.Status().GetClusterId()
	code, _ := fetch(t, k.http, http.MethodGet, "https://"+k.addrOf(daemon, "https")+"/v1/status", "", "")
	require.Equal(t, http.StatusUnauthorized, code)

	// The store, the tokens and the certificates outlive an upgrade and the pod.
	n.install(fmt.Sprintf("compute: {maxReplicas: 4, parallelism: 8, stateURL: %q}", "s3://never-run"))
	process.Terminate()
	k.run(daemon)
	require.Equal(t, cluster, a.Status().GetClusterId())
	autoscaler := get[json.RawMessage](n, "/apis/autoscaling/v2", "horizontalpodautoscalers/metad-compute")
	require.Contains(t, string(autoscaler), `"metric":{"name":"metad_slots_wanted"},"target":{"type":"AverageValue","averageValue":"8"}`)
}

func testWordCount(t *testing.T, n namespace) {
	bucket := s3fake.Start()
	t.Cleanup(bucket.Close)
	n.create(n.path("/api/v1", "secrets"), `{"metadata": {"name": "s3"}, "stringData": {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key"}}`)
	n.install(fmt.Sprintf(`
etcd: {endpoints: [%q]}
daemon: {args: [--checkpoint-interval=100ms, --worker-timeout=1h, --lease-ttl=30s]}
compute: {replicas: 3, stateURL: %q, envSecret: s3, filesClaim: files}
backup: {url: %q, envSecret: s3}`, harness.StartEtcd(t, 1, 0).URLs[0], bucket.URL("state"), bucket.URL("backups")))
	k, daemons, nodes := newKubelet(n), n.pods("daemon", 3), n.pods("compute", 3)

	processes := map[string]*harness.Process{nodes[0].Metadata.Name: k.start(nodes[0])}
	await.That(t, "the first node is alive", func() bool { return k.alive(nodes[0]) })
	require.False(t, k.ready(nodes[0]), "it has no daemon to register with")
	for _, p := range append(daemons[:3:3], nodes[1:]...) {
		processes[p.Metadata.Name] = k.run(p)
	}
	await.That(t, "the first node is ready", func() bool { return k.ready(nodes[0]) })
	a, load := k.admin(daemons...), wordcount.StartLoad(t, k.claim("files"))
	a.Create(load.Spec())
	load.AwaitProgress()
	require.Len(t, a.Counts("wordcount/count"), 3)

	// The Service may pick any daemon.
	for _, p := range daemons {
		code, answer := fetch(t, k.http, http.MethodGet, "https://"+k.addrOf(p, "https")+"/v1/jobs/wordcount", k.token("reader"), "")
		require.Equal(t, http.StatusOK, code, "%s", answer)
	}

	// A rolling update.
	for _, p := range append(daemons[:3:3], nodes...) {
		processes[p.Metadata.Name].Terminate()
		processes[p.Metadata.Name] = k.run(p)
		a.AwaitCheckpoint("wordcount") // A node that is stopped before it has found the new leader would not hand its actors over.
		load.AwaitProgress()
	}

	template := get[struct {
		Spec struct {
			JobTemplate struct{ Spec json.RawMessage }
		}
	}](n, "/apis/batch/v1", "cronjobs/metad-backup").Spec.JobTemplate.Spec
	n.create(n.path("/apis/batch/v1", "jobs"), fmt.Sprintf(`{"metadata": {"name": "now"}, "spec": %s}`, template))
	backup := k.start(n.pods("backup", 1)[0])
	require.Zero(t, backup.Wait(), backup.Log())
	require.Contains(t, backup.Log(), "to s3://bucket/backups/now-")
	require.Equal(t, "backup", a.Events("backup_confirmed")[0].GetCaller())

	load.RequireExact(a)
	require.Zero(t, a.Job("wordcount").GetRestarts())
}

func TestEveryOptionalPartRenders(t *testing.T) {
	code, manifests := helm(t, `
etcd: {endpoints: ["https://etcd:2379"], tlsSecret: e, user: metad, passwordSecret: p}
secrets: {tokens: mine, daemonTLS: d, computeTLS: c}
compute: {replicas: 1, image: orders, stateURL: "s3://b", jobSecret: kafka}
backup: {url: "s3://b/daily/"}
prometheus: {enabled: true}`, "template")
	require.Zero(t, code, manifests)
	for _, want := range []string{"--etcd-key=", "--etcd-password-file=", "--secrets-dir=", `"s3://b/daily/$(POD_NAME).backup"`, "alert: MetadHasNoLeader"} {
		require.Contains(t, manifests, want)
	}
	require.Equal(t, 2, strings.Count(manifests, "kind: PodMonitor"))
	require.NotContains(t, manifests, "kind: Secret")
	require.NotContains(t, manifests, "- compute\n", "a user's image has no such command")
}

func TestBadValuesAreRefused(t *testing.T) {
	for values, want := range map[string]string{
		"compute: {replicas: 2}":                    "compute nodes need compute.stateURL",
		"compute: {replica: 2}":                     "replica",
		"backup: {url: /backups}":                   "/backup/url",
		"secrets: {daemonTLS: d}":                   "or neither",
		"etcd: {endpoints: [https://e], user: one}": "needs etcd.passwordSecret",
	} {
		code, said := helm(t, values, "template")
		require.NotZero(t, code, values)
		require.Contains(t, said, want)
	}
}
