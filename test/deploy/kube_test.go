package deploy

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/certs"
	"github.com/metad/metad/test/internal/harness"
)

const chart = "../../deploy/chart"

func TestMain(m *testing.M) { harness.Main(m) }

func tool(t *testing.T, name string) string {
	dir := os.Getenv("METAD_TEST_KUBERNETES")
	if dir == "" {
		t.Skip("set METAD_TEST_KUBERNETES, as .ci/run kubernetes does")
	}
	return filepath.Join(dir, name)
}

// A kube is a Kubernetes control plane with no nodes.
type kube struct {
	url, token, config string
	http               *http.Client
}

func startKube(t *testing.T) *kube {
	apiServer, dir, addr := tool(t, "kube-apiserver"), t.TempDir(), harness.FreeAddr(t)
	write := func(name, content string) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return filepath.Join(dir, name)
	}
	authority := certs.NewAuthority()
	require.NoError(t, certs.Save(authority.Certificate, dir+"/ca"))
	require.NoError(t, certs.Save(authority.Issue("127.0.0.1"), dir+"/server"))
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	signer := write("accounts.key", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))

	k := &kube{url: "https://" + addr, token: rand.Text(), http: trusting(authority.Pool())}
	k.config = write("kubeconfig", fmt.Sprintf(`{"current-context": "test", "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
		"clusters": [{"name": "test", "cluster": {"server": %q, "certificate-authority": "ca.pem"}}],
		"users": [{"name": "test", "user": {"token": %q}}]}`, k.url, k.token))
	host, port, _ := net.SplitHostPort(addr)
	harness.Start(t, "kube-apiserver", []string{
		apiServer, "--etcd-servers=" + harness.StartEtcd(t, 1, 0).URLs[0], "--endpoint-reconciler-type=none",
		"--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port, "--service-cluster-ip-range=10.0.0.0/24",
		"--tls-cert-file=" + dir + "/server.pem", "--tls-private-key-file=" + dir + "/server.key",
		"--token-auth-file=" + write("tokens", k.token+",test,1,system:masters"),
		"--service-account-key-file=" + signer, "--service-account-signing-key-file=" + signer, "--service-account-issuer=test",
	})
	await.That(t, "the API server is ready", func() bool {
		code, _ := k.call(t, http.MethodGet, "/readyz", "")
		return code == http.StatusOK
	})
	harness.Start(t, "kube-controller-manager", []string{
		tool(t, "kube-controller-manager"), "--kubeconfig=" + k.config, "--secure-port=0", "--leader-elect=false",
		"--controllers=statefulset,job,serviceaccount",
	})
	return k
}

func trusting(authorities *x509.CertPool) *http.Client {
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authorities}, DisableKeepAlives: true}}
}

// fetch returns the code 0 if there is no answer.
func fetch(t *testing.T, client *http.Client, method, url, token, body string) (code int, answer []byte) {
	request, err := http.NewRequestWithContext(await.Context(t), method, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return 0, []byte(err.Error())
	}
	defer func() { _ = response.Body.Close() }()
	answer, err = io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, answer
}

func (k *kube) call(t *testing.T, method, path, body string) (code int, answer []byte) {
	return fetch(t, k.http, method, k.url+path, k.token, body)
}

// A namespace holds one release of the chart, which is named metad.
type namespace struct {
	*kube
	t    *testing.T
	name string
}

func (k *kube) namespace(t *testing.T, name string) namespace {
	n := namespace{k, t, name}
	n.create("/api/v1/namespaces", `{"metadata": {"name": "`+name+`", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`)
	return n
}

// path returns that of some objects in the namespace, such as those of "/api/v1" and "pods".
func (n namespace) path(api, objects string) string {
	return api + "/namespaces/" + n.name + "/" + objects
}

func (n namespace) create(path, object string) {
	code, answer := n.call(n.t, http.MethodPost, path, object)
	require.Equal(n.t, http.StatusCreated, code, "%s", answer)
}

func get[T any](n namespace, api, object string) (value T) {
	code, answer := n.call(n.t, http.MethodGet, n.path(api, object), "")
	require.Equal(n.t, http.StatusOK, code, "%s", answer)
	require.NoError(n.t, json.Unmarshal(answer, &value))
	return value
}

func (n namespace) secret(name string) map[string][]byte {
	return get[struct{ Data map[string][]byte }](n, "/api/v1", "secrets/"+name).Data
}

// pods waits until a component has so many, and returns them in the order of their names.
func (n namespace) pods(component string, count int) (pods []pod) {
	await.That(n.t, fmt.Sprint("there are ", count, " pods of ", component), func() bool {
		pods = get[struct{ Items []pod }](n, "/api/v1", "pods?labelSelector=app.kubernetes.io/component="+component).Items
		return len(pods) == count
	})
	return pods
}

// install installs the chart, or upgrades it.
func (n namespace) install(values string) {
	code, said := helm(n.t, values, "upgrade", "--install", "--kubeconfig="+n.config, "--namespace="+n.name, "metad")
	require.Zero(n.t, code, said)
}

// helm runs a command on the chart, with these values in YAML.
func helm(t *testing.T, values string, args ...string) (code int, said string) {
	home := t.TempDir()
	require.NoError(t, os.WriteFile(home+"/values.yaml", []byte(values), 0o600))
	path, err := filepath.Abs(chart)
	require.NoError(t, err)
	command := append(append([]string{tool(t, "helm")}, args...), path, "--values="+home+"/values.yaml")
	p := harness.Start(t, "helm", command, "HOME="+home, "KUBECONFIG="+os.DevNull)
	return p.Wait(), p.Log()
}
