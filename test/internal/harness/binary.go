package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
)

const mainPackage = "github.com/metad/metad/cmd/metad"

var binaryDir string

// Main is the TestMain of a package that uses the harness. It takes the *testing.M.
func Main(tests interface{ Run() int }) {
	if config := os.Getenv(etcdVariable); config != "" {
		exit(serveEtcd(config))
	}
	var err error
	if binaryDir, err = os.MkdirTemp("", "metad-harness-"); err != nil {
		exit(err)
	}
	code := tests.Run()
	_ = os.RemoveAll(binaryDir)
	os.Exit(code)
}

func exit(err error) {
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// Binary returns the path of metad, built from this tree.
func Binary(tb testing.TB) string {
	tb.Helper()
	path, err := build()
	require.NoError(tb, err)
	return path
}

var build = sync.OnceValues(func() (string, error) {
	if binaryDir == "" {
		return "", errors.New("the package's TestMain must call harness.Main")
	}
	path := filepath.Join(binaryDir, "metad")
	out, err := exec.Command("go", "build", fmt.Sprint("-race=", racing()), "-buildvcs=false", "-ldflags=-w", "-o", path, mainPackage).CombinedOutput()
	if err != nil {
		return "", errors.Wrapf(err, "building metad: %s", out)
	}
	return path, readSources()
})

func racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// readSources opens the binary's source folders. The go command notes what a test opens, and would
// otherwise answer with a cached pass after the binary has changed.
func readSources() error {
	dirs, err := exec.Command("go", "list", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}", mainPackage).Output()
	for dir := range strings.Lines(string(dirs)) {
		_, readErr := os.ReadDir(strings.TrimSpace(dir))
		err = errors.CombineErrors(err, readErr)
	}
	return errors.Wrap(err, "finding metad's sources")
}
