package storage

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/internal/s3fake"
	"github.com/metad/metad/test/internal/harness"
)

func TestEachOfTheKeptBackupsRestoresWithItsSavepoints(t *testing.T) {
	s := newSite(t)
	s.keepBackups = 2
	s.serve("data")
	s.compute("w1")
	for _, job := range []string{"a", "b"} {
		s.Create(counter(job))
		s.awaitOutput(job)
	}
	s.metad(0, "savepoint create a early")
	saved := result(s, &metadv1.ListSavepointsResponse{}, "savepoint list").GetSavepoints()[0]
	s.awaitSweep("a")
	s.metad(0, "backup @/older.backup")
	s.metad(0, "savepoint delete early")
	s.awaitSweep("a")
	s.metad(0, "backup @/newer.backup")
	s.awaitSweep("a")
	s.awaitSweep("b")
	s.daemon.Stop()

	require.Contains(t, s.metad(0, "restore @/older.backup --data-dir @/restored"), "metad job resume --all")
	s.serve("restored")
	s.AwaitWorkerState("w1", active)
	s.unpublish("b", "b")
	require.Contains(t, s.metad(0, "job rollback a --to early"), "output since then is made again")
	s.unpublishAfter(saved.GetEpoch(), "a")
	require.Contains(t, s.metad(0, "job resume --all"), "Resumed a, b.")
	for _, job := range []string{"a", "b"} {
		s.requireGoesOn(job)
	}
}

func TestABackupGoesToABucketAndComesBack(t *testing.T) {
	s := newSite(t)
	bucket := s3fake.Start()
	t.Cleanup(bucket.Close)
	run := func(code int, args ...string) string {
		p := harness.Start(t, args[0], slices.Concat([]string{harness.Binary(t)}, args), append(slices.Clone(s3fake.Env), "METAD_ADDR="+s.addr)...)
		require.Equal(t, code, p.Wait(), p.Log())
		return p.Log()
	}
	age := func() string {
		response, err := http.Get(fmt.Sprintf("http://%s/metrics", s.daemon.HTTPAddr))
		require.NoError(t, err)
		defer func() { _ = response.Body.Close() }()
		text, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		_, value, _ := strings.Cut(string(text), "\nmetad_backup_age_seconds ")
		return strings.Fields(value)[0]
	}
	s.serve("data")
	cluster, url := s.Status().GetClusterId(), bucket.URL("backups/monday")

	bucket.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusForbidden) })
	require.Contains(t, run(1, "backup", url), "write s3://bucket/backups/monday")
	require.Equal(t, "+Inf", age())
	bucket.Intercept(nil)
	require.Contains(t, run(2, "backup", bucket.URL("backups/")), "s3://BUCKET/KEY")
	require.Contains(t, run(0, "backup", url), "to s3://bucket/backups/monday:")
	require.NotEqual(t, "+Inf", age())
	s.daemon.Stop()

	require.Contains(t, run(1, "restore", bucket.URL("backups/tuesday"), "--data-dir", s.path("restored")), "read s3://bucket/backups/tuesday")
	run(0, "restore", url, "--data-dir", s.path("restored"))
	s.serve("restored")
	require.Equal(t, cluster, s.Status().GetClusterId())
	require.NotEqual(t, "+Inf", age())
}
