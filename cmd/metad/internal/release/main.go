package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
)

const mainPackage = "github.com/metad/metad/cmd/metad"

var (
	allPlatforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}
	validVersion = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[\w.-]+)?$`)
)

func main() {
	out := flag.String("out", "dist", "the `DIR` for the archives")
	flag.Parse()
	if err := release(*out, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func release(out string, args []string) error {
	if len(args) == 0 || !validVersion.MatchString(args[0]) {
		return errors.New("give a version such as v1.2.3 or v1.2.3-rc.1, and then any platforms")
	}
	version, platforms := args[0], args[1:]
	for _, platform := range platforms {
		if !slices.Contains(allPlatforms, platform) {
			return errors.Newf("%q is not one of %s", platform, strings.Join(allPlatforms, ", "))
		}
	}
	if len(platforms) == 0 {
		platforms = allPlatforms
	}
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	var sums []byte
	for _, platform := range platforms {
		goos, goarch, _ := strings.Cut(platform, "/")
		archive, err := build(version, goos, goarch)
		if err != nil {
			return errors.Wrapf(err, "building for %s", platform)
		}
		name := fmt.Sprintf("metad_%s_%s_%s.tar.gz", version, goos, goarch)
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o666); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o666)
}

// build returns one platform's archive.
func build(version, goos, goarch string) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "metad-release-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	path := filepath.Join(scratch, "metad")
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", path,
		"-ldflags", "-s -w -X "+mainPackage+"/internal/cli.release="+version, mainPackage)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch), os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	binary, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return pack(binary)
}

func pack(binary []byte) ([]byte, error) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	headerErr := files.WriteHeader(&tar.Header{Name: "metad", Mode: 0o755, Size: int64(len(binary))})
	_, err := files.Write(binary)
	err = errors.Join(headerErr, err, files.Close(), zipped.Close())
	return archive.Bytes(), err
}
