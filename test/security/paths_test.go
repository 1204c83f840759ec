package security

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/meta"
)

func copying(name, from, to string) *metadv1.JobSpec {
	return &metadv1.JobSpec{
		Name: name,
		Fragments: []*metadv1.FragmentSpec{
			{Name: "read", Operator: "files", Source: true, Config: fmt.Appendf(nil, `{"path":%q,"follow":true}`, from)},
			{Name: "write", Operator: "sink", Config: fmt.Appendf(nil, `{"path":%q}`, to)},
		},
		Edges: []*metadv1.EdgeSpec{{From: "read", To: "write"}},
	}
}

func TestPathsCannotLeaveTheFilesRoot(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	root, outside := filepath.Join(top, "root"), filepath.Join(top, "outside")
	for _, dir := range []string{"outside", "root/in", "root/mixed", "root/empty"} {
		require.NoError(t, os.MkdirAll(filepath.Join(top, dir), 0o700))
	}
	require.NoError(t, os.WriteFile(filepath.Join(outside, "private"), []byte("private\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(root, "in/public"), []byte("public\n"), 0o600))
	for link, target := range map[string]string{
		"absolute": outside, "relative": "../outside", "chained": "relative", "dangling": "../outside/new", "mixed/file": "../../outside/private",
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(root, link)))
	}
	admin := startNode(t, startDaemon(t, meta.Config{}), engine.Config{FilesRoot: root})

	for _, path := range []string{outside, "..", "../outside", "in/../../outside", "absolute", "relative", "chained", "dangling", "relative/new", "mixed/file"} {
		require.ErrorContains(t, create(t, admin, copying("j", path, "out")), "files root", "reading %s", path)
		require.ErrorContains(t, create(t, admin, copying("j", "in", path)), "files root", "writing %s", path)
	}

	// A link may also lie deeper than the job's path, or take its place once the job runs.
	require.NoError(t, create(t, admin, copying("deeper", "mixed", "out")))
	require.Contains(t, awaitError(t, admin, "deeper"), "escapes")

	require.NoError(t, create(t, admin, copying("later", "empty", "swapped")))
	require.NoError(t, os.Rename(filepath.Join(root, "swapped"), filepath.Join(root, "aside")))
	require.NoError(t, os.Symlink("../outside", filepath.Join(root, "swapped")))
	require.NoError(t, os.Rename(filepath.Join(root, "in/public"), filepath.Join(root, "empty/public")))
	require.Contains(t, awaitError(t, admin, "later"), "escapes")

	left, err := os.ReadDir(outside)
	require.NoError(t, err)
	require.Len(t, left, 1, "something was written outside")
	copied, err := filepath.Glob(filepath.Join(root, "out", "*.out"))
	require.NoError(t, err)
	require.Empty(t, copied, "something was read from outside")
}
