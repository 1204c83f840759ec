package harness

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
)

// releasedCommit is the release that this tree must work with.
const releasedCommit = "d3644041d0cc05c64ce574434fb3364287756586"

// ErrNoHistory says that the released metad cannot be built here.
var ErrNoHistory = errors.New("the released commit cannot be read: this test needs git, and a clone with its whole history")

// Released returns the path of the released metad, built from the repository's history. Where that
// history is missing the test is skipped, but in CI it fails.
func Released(tb testing.TB) string {
	tb.Helper()
	path, err := buildReleased()
	if errors.Is(err, ErrNoHistory) && os.Getenv("CI") != "true" {
		tb.Skip(err)
	}
	require.NoError(tb, err)
	return path
}

// BuildReleased is [Released] for a program that is no test.
func BuildReleased() (string, error) { return buildReleased() }

// buildReleased works in the user's cache folder. Go's build cache goes by a package's path, so
// there a second run compiles and links nothing. The race detector is left out: a race in a release
// cannot be mended.
var buildReleased = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "metad-test", releasedCommit)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock")) // The tests of several packages run at once.
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Unlock() }()

	source, binary := filepath.Join(dir, "source"), filepath.Join(dir, "metad")
	if _, err := os.Stat(source); errors.Is(err, fs.ErrNotExist) {
		if err := unpackRelease(source); err != nil {
			return "", err
		}
	}
	out, err := exec.Command("go", "build", "-C", source, "-race=false", "-buildvcs=false", "-ldflags=-w", "-o", binary, mainPackage).CombinedOutput()
	return binary, errors.Wrapf(err, "building the released metad in %s: %s", source, out)
})

// unpackRelease makes a folder of the released files. It appears whole or not at all.
func unpackRelease(to string) error {
	root, err := git(".", "rev-parse", "--show-toplevel")
	if err != nil {
		return err
	}
	archive, err := git(strings.TrimSpace(string(root)), "archive", "--format=zip", releasedCommit)
	if err != nil {
		return err
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return err
	}
	partial := to + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := os.CopyFS(partial, files); err != nil {
		return err
	}
	return os.Rename(partial, to)
}

func git(dir string, args ...string) ([]byte, error) {
	var stderr strings.Builder
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, errors.Wrapf(ErrNoHistory, "git %s: %v: %s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return out, nil
}
