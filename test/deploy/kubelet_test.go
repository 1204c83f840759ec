package deploy

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
)

// A pod has the fields of Kubernetes's that the chart uses.
type pod struct {
	Metadata struct{ Name string }
	Spec     struct {
		Hostname, Subdomain string
		Containers          [1]container
		Volumes             []volume
	}
}

type container struct {
	Args []string
	Env  []struct {
		Name      string
		ValueFrom struct{ FieldRef struct{ FieldPath string } }
	}
	EnvFrom []struct{ SecretRef struct{ Name string } }
	Ports   []struct {
		Name          string
		ContainerPort int
	}
	VolumeMounts                  []struct{ Name, MountPath string }
	LivenessProbe, ReadinessProbe *struct{ HTTPGet probe }
}

type probe struct{ Path, Port, Scheme string }

type volume struct {
	Name   string
	Secret *struct {
		SecretName string
		Items      []struct{ Key, Path string }
	}
	PersistentVolumeClaim *struct{ ClaimName string }
}

// A kubelet runs a namespace's pods as local processes.
type kubelet struct {
	namespace
	claims string
	// addrs has a loopback address for each HOST:PORT in the cluster.
	addrs map[string]string
	http  *http.Client
}

func newKubelet(n namespace) *kubelet {
	k := &kubelet{namespace: n, claims: n.t.TempDir(), addrs: map[string]string{}}
	k.http = trusting(k.authorities())
	return k
}

func (k *kubelet) authorities() *x509.CertPool {
	pool := x509.NewCertPool()
	require.True(k.t, pool.AppendCertsFromPEM(k.secret("metad-daemon-tls")["ca.crt"]))
	return pool
}

// local returns the stand-in for an address in the cluster. Its host is localhost, which the chart's certificates have.
func (k *kubelet) local(addr string) string {
	if k.addrs[addr] == "" {
		k.addrs[addr] = strings.Replace(harness.FreeAddr(k.t), "127.0.0.1", "localhost", 1)
	}
	return k.addrs[addr]
}

// hostOf returns the name that the cluster's DNS gives a pod.
func (k *kubelet) hostOf(p pod) string {
	return fmt.Sprintf("%s.%s.%s.svc", p.Spec.Hostname, p.Spec.Subdomain, k.name)
}

func (k *kubelet) addrOf(p pod, portName string) string {
	for _, port := range p.Spec.Containers[0].Ports {
		if port.Name == portName {
			return k.local(fmt.Sprint(k.hostOf(p), ":", port.ContainerPort))
		}
	}
	require.FailNow(k.t, "no such port", portName)
	return ""
}

func (k *kubelet) claim(name string) string {
	dir := filepath.Join(k.claims, name)
	require.NoError(k.t, os.MkdirAll(dir, 0o700))
	return dir
}

func (k *kubelet) mount(v volume) string {
	if v.PersistentVolumeClaim != nil {
		return k.claim(v.PersistentVolumeClaim.ClaimName)
	}
	dir := k.t.TempDir()
	if v.Secret == nil {
		return dir
	}
	secret := k.secret(v.Secret.SecretName)
	files := secret
	if len(v.Secret.Items) > 0 {
		files = map[string][]byte{}
		for _, item := range v.Secret.Items {
			require.Contains(k.t, secret, item.Key)
			files[item.Path] = secret[item.Key]
		}
	}
	for name, content := range files {
		require.NoError(k.t, os.WriteFile(filepath.Join(dir, name), content, 0o400))
	}
	return dir
}

var clusterAddr = regexp.MustCompile(`[a-z0-9.-]+\.svc:\d+`)

func (k *kubelet) start(p pod) *harness.Process {
	c := p.Spec.Containers[0]
	replacements, env := []string{"=:", "=" + k.hostOf(p) + ":"}, []string{}
	for _, v := range c.Env {
		require.Equal(k.t, "metadata.name", v.ValueFrom.FieldRef.FieldPath)
		replacements, env = append(replacements, "$("+v.Name+")", p.Metadata.Name), append(env, v.Name+"="+p.Metadata.Name)
	}
	for _, from := range c.EnvFrom {
		for name, value := range k.secret(from.SecretRef.Name) {
			env = append(env, name+"="+string(value))
		}
	}
	for _, m := range c.VolumeMounts {
		v := p.Spec.Volumes[slices.IndexFunc(p.Spec.Volumes, func(v volume) bool { return v.Name == m.Name })]
		replacements = append(replacements, "="+m.MountPath, "="+k.mount(v))
	}
	command := []string{harness.Binary(k.t)}
	for _, arg := range c.Args {
		command = append(command, clusterAddr.ReplaceAllStringFunc(strings.NewReplacer(replacements...).Replace(arg), k.local))
	}
	return harness.Start(k.t, p.Metadata.Name, command, env...)
}

func (k *kubelet) passes(p pod, probe probe) bool {
	code, _ := fetch(k.t, k.http, http.MethodGet, strings.ToLower(probe.Scheme)+"://"+k.addrOf(p, probe.Port)+probe.Path, "", "")
	return code == http.StatusOK
}

func (k *kubelet) alive(p pod) bool { return k.passes(p, p.Spec.Containers[0].LivenessProbe.HTTPGet) }
func (k *kubelet) ready(p pod) bool { return k.passes(p, p.Spec.Containers[0].ReadinessProbe.HTTPGet) }

// run starts a pod, and waits until it is ready.
func (k *kubelet) run(p pod) *harness.Process {
	process := k.start(p)
	await.That(k.t, p.Metadata.Name+" is ready", func() bool {
		require.True(k.t, process.Running())
		return k.alive(p) && k.ready(p)
	})
	return process
}
