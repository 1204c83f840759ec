package security

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
)

const password = "correct-horse"

// careless is a source that fails at the stage that its config names, and quotes that config.
type careless struct{ config string }

func (c careless) failAt(stage string) error {
	if !strings.Contains(c.config, stage) {
		return nil
	}
	return errors.Newf("%s was refused, given %q", password, c.config)
}

func newCareless(config []byte) (engine.Source, error) {
	c := careless{string(config)}
	return c, c.failAt("build")
}

func (c careless) List(context.Context, []byte, int) (compute.Listing, error) {
	return compute.Listing{Splits: []compute.Split{{ID: "only"}}}, c.failAt("list")
}

func (c careless) Open(string, []byte, int64) (engine.Reader, error) { return nil, c.failAt("open") }

func TestConfigsAndTokensReachNeitherReadersNorTheLog(t *testing.T) {
	t.Parallel()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = log.Close() })
	daemon := startDaemon(t, meta.Config{Logger: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	admin := startNode(t, daemon, engine.Config{FilesRoot: t.TempDir(), Sources: map[string]engine.NewSource{"careless": newCareless}})
	reader := connect(t, client.Credentials{Token: readerToken}, daemon.Addr)
	failing := func(name, stage string) *metadv1.JobSpec {
		config := fmt.Appendf(nil, `{"fail":%q,"password":%q}`, stage, password)
		return &metadv1.JobSpec{Name: name, Fragments: []*metadv1.FragmentSpec{{Name: "f", Operator: "careless", Source: true, Config: config}}}
	}
	const redacted = `[config.password] was refused, given "[config]"`

	require.ErrorContains(t, create(t, admin, failing("build", "build")), redacted)
	var seen []any
	for _, stage := range []string{"list", "open"} {
		require.NoError(t, create(t, admin, failing(stage, stage)))
		require.Contains(t, awaitError(t, reader, stage), redacted)
		job, err := reader.GetJob(await.Context(t), stage)
		require.NoError(t, err)
		seen = append(seen, job)
	}
	_, err = admin.Jobs.UpdateJob(await.Context(t), &metadv1.UpdateJobRequest{Spec: failing("list", "build")})
	require.ErrorContains(t, err, redacted)
	seen = append(seen, getStatus(t, connect(t, client.Credentials{Token: "token-of-a-stranger"}, daemon.Addr)))

	var logged []byte
	await.That(t, "the failure is logged", func() bool {
		logged, err = os.ReadFile(log.Name())
		require.NoError(t, err)
		return strings.Contains(string(logged), "was refused")
	})
	for event, err := range reader.ListEvents(await.Context(t), 0, false) {
		require.NoError(t, err)
		seen = append(seen, event)
	}
	require.NotRegexp(t, password+"|token-of", fmt.Sprint(seen, string(logged)))
}
