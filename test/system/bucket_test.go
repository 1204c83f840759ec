package system

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"
	_ "gocloud.dev/blob/s3blob"
	"golang.org/x/sync/errgroup"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/internal/s3fake"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
	"github.com/metad/metad/test/internal/wordcount"
)

// startOnBucket is start for nodes that share no folder for state.
func startOnBucket(t *testing.T, url string) *system {
	c := harness.NewCluster(t, 1, "--worker-timeout=15s") // A dropped job's state is deleted at the next heartbeat.
	c.StateURL = url
	s := &system{Cluster: c, t: t, w1: c.Compute("w1"), w2: c.Compute("w2"), w3: c.Compute("w3"), load: wordcount.StartLoad(t, c.FilesRoot)}
	s.Create(s.load.Spec())
	s.awaitWork()
	return s
}

func startFake(t *testing.T) *s3fake.Server {
	server := s3fake.Start()
	t.Cleanup(server.Close)
	return server
}

// METAD_TEST_SEAWEEDFS names SeaweedFS's weed, to run this test on a real S3 server.
func TestTheWordCountRunsOnABucket(t *testing.T) {
	t.Parallel()
	url := startFake(t).URL("some/prefix")
	if weed := os.Getenv("METAD_TEST_SEAWEEDFS"); weed != "" {
		url = startSeaweedFS(t, weed)
	}
	s := startOnBucket(t, url)

	s.Metad("reschedule", count+":[w1:-2,w3:+1]")
	s.Metad("reschedule", read+":[w2:-2,w1:+1]")
	s.awaitWork()
	s.w3.Kill()
	s.w3.Restart() // Its cache is a temporary folder, so all its state comes from the bucket.
	await.That(t, "the job has restarted", func() bool { return s.Job(job).GetRestarts() > 0 })
	s.awaitWork()
	s.requireExactAfter(1)

	bucket := openBucket(t, url)
	hasState := func() bool {
		objects, _, err := bucket.ListPage(t.Context(), blob.FirstPageToken, 1000, &blob.ListOptions{Prefix: "some/prefix/" + s.Status().GetClusterId() + "/"})
		require.NoError(t, err)
		for _, object := range objects {
			if strings.Contains(object.Key, "/keyed/") {
				return true
			}
		}
		return false
	}
	require.True(t, hasState())
	s.Metad("job", "drop", job)
	await.That(t, "the state is deleted", func() bool { return !hasState() })
}

// failing fails the requests that it matches, until Intercept is called again. The AWS SDK would retry a 503
// itself, and it would be seconds before a node heard of one.
func failing(matches func(*http.Request) bool) s3fake.Handler {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if matches(r) {
			w.WriteHeader(http.StatusNotImplemented)
		} else {
			server.ServeHTTP(w, r)
		}
	}
}

func (s *system) awaitShown(pattern string) {
	s.t.Helper()
	shown := regexp.MustCompile(pattern)
	await.That(s.t, "job show prints "+pattern, func() bool { return shown.MatchString(s.Metad("job", "show", job)) })
}

// Whichever node meets the outage first holds up the barrier, and the others may never meet it.
func TestAnOutageOfTheBucketRestartsNothing(t *testing.T) {
	t.Parallel()
	for operation, methods := range map[string][]string{"write": {http.MethodPut}, "(list|read)": {http.MethodGet, http.MethodHead}} {
		t.Run(methods[0], func(t *testing.T) {
			t.Parallel()
			server := startFake(t)
			s := startOnBucket(t, server.URL(""))
			logs := func() string { return s.w1.Log() + s.w2.Log() + s.w3.Log() }

			server.Intercept(failing(func(r *http.Request) bool { return slices.Contains(methods, r.Method) }))
			s.awaitShown(`the barrier of epoch \d+ waits for worker w\d: the state storage is failing: ` + operation)
			require.Contains(t, logs(), "the state storage failed; trying again")
			server.Intercept(nil)

			s.awaitWork()
			await.That(t, "a node tells that it is over", func() bool { return strings.Contains(logs(), "the state storage works again") })
			s.requireExactAfter(0)
		})
	}
}

func TestAnOutageOfTheBucketIsShownWhileStateLoads(t *testing.T) {
	t.Parallel()
	server := startFake(t)
	s := startOnBucket(t, server.URL(""))

	server.Intercept(failing(func(r *http.Request) bool {
		return r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/keyed/")
	}))
	var restart errgroup.Group
	restart.Go(func() error {
		_, err := s.Jobs.RestartJob(s.Ctx(), &metadv1.RestartJobRequest{Job: job})
		return err
	})
	s.awaitShown(`the start stage waits for worker w\d: the state storage is failing: read`)
	server.Intercept(nil)

	require.NoError(t, restart.Wait())
	s.awaitWork()
	s.requireExactAfter(1)
}

func openBucket(t *testing.T, url string) *blob.Bucket {
	bucket, err := blob.OpenBucket(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = bucket.Close() })
	return bucket
}

// startSeaweedFS returns the URL of a new bucket on loopback, which takes the credentials of s3fake.Env.
func startSeaweedFS(t *testing.T, weed string) string {
	dir, endpoint := t.TempDir(), harness.FreeAddr(t)
	identities := filepath.Join(dir, "s3.json")
	require.NoError(t, os.WriteFile(identities, []byte(`{"identities": [
		{"name": "test", "credentials": [{"accessKey": "test", "secretKey": "test"}], "actions": ["Admin", "Read", "Write", "List"]}
	]}`), 0o600))
	command := []string{
		weed, "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=64",
		"-filer", "-filer.localSocket=" + filepath.Join(dir, "f"), "-s3", "-s3.localSocket=" + filepath.Join(dir, "s"),
		"-s3.config=" + identities, "-s3.port.iceberg=0",
	}
	port := func(flag, addr string) {
		_, number, _ := net.SplitHostPort(addr)
		command = append(command, fmt.Sprintf("-%s=%s", flag, number))
	}
	port("s3.port", endpoint)
	for _, flag := range []string{"s3.port.grpc", "master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc"} {
		port(flag, harness.FreeAddr(t))
	}
	harness.Start(t, "weed", command)

	url := "s3://bucket/some/prefix?region=us-east-1&use_path_style=true&endpoint=http://" + endpoint
	bucket, name := openBucket(t, url), "bucket"
	var client *s3.Client
	require.True(t, bucket.As(&client))
	await.That(t, "SeaweedFS takes a write", func() bool {
		_, _ = client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name}) // It fails once the bucket exists.
		return bucket.WriteAll(t.Context(), "ready", []byte("yes"), nil) == nil
	})
	return url
}
