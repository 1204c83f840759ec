package security

import (
	"crypto/tls"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/metadtest"
)

const (
	readerToken = "token-of-a-reader"
	workerToken = "token-of-a-worker"
	backupToken = "token-for-backups"
	adminToken  = "token-of-an-admin"
)

// startDaemon starts one that asks for the tokens above.
func startDaemon(t *testing.T, config meta.Config) *metadtest.Server {
	config.AuthFile, config.WorkerTimeout = filepath.Join(t.TempDir(), "tokens"), await.Limit
	file := "reader " + readerToken + "\nworker " + workerToken + "\nbackup " + backupToken + "\nadmin " + adminToken + " on-call"
	require.NoError(t, os.WriteFile(config.AuthFile, []byte(file), 0o600))
	return metadtest.Start(t, config)
}

func connect(t *testing.T, credentials client.Credentials, addrs ...string) *client.Client {
	c, err := client.New(addrs, client.WithDialOptions(credentials.DialOptions()...), client.WithPatience(await.Limit))
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// dial is connect, for calls that the client would not make.
func dial(t *testing.T, addr, token string, more ...grpc.DialOption) *grpc.ClientConn {
	conn, err := grpc.NewClient(addr, append(client.Credentials{Token: token}.DialOptions(), more...)...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func getStatus(t *testing.T, c *client.Client) error {
	_, err := c.Cluster.GetStatus(await.Context(t), &metadv1.GetStatusRequest{})
	return err
}

// startNode starts a compute node, and returns an admin's client once the node has joined.
func startNode(t *testing.T, daemon *metadtest.Server, config engine.Config) *client.Client {
	config.Addrs, config.Name, config.Parallelism, config.StateDir = []string{daemon.Addr}, "w1", 1, t.TempDir()
	config.DialOptions, config.Logger = client.Credentials{Token: workerToken}.DialOptions(), slog.New(slog.DiscardHandler)
	var node sync.WaitGroup
	node.Go(func() {
		if err := engine.Run(t.Context(), config); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(node.Wait)
	admin := connect(t, client.Credentials{Token: adminToken}, daemon.Addr)
	await.That(t, "the node has joined", func() bool {
		list, err := admin.ListWorkers(await.Context(t))
		require.NoError(t, err)
		return len(list.Workers) == 1
	})
	return admin
}

func create(t *testing.T, admin *client.Client, spec *metadv1.JobSpec) error {
	_, err := admin.Jobs.CreateJob(await.Context(t), &metadv1.CreateJobRequest{Spec: spec})
	return err
}

func awaitError(t *testing.T, c *client.Client, job string) (lastError string) {
	await.That(t, job+" has an error", func() bool {
		j, err := c.GetJob(await.Context(t), job)
		require.NoError(t, err)
		lastError = j.LastError
		return lastError != ""
	})
	return lastError
}

// fetch makes one HTTP request, and returns the status code.
func fetch(t *testing.T, config *tls.Config, method, url, token string) (int, error) {
	request, err := http.NewRequestWithContext(await.Context(t), method, url, nil)
	require.NoError(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	transport := &http.Transport{TLSClientConfig: config.Clone(), ForceAttemptHTTP2: true}
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}
