package playground

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
)

const (
	playSeconds = 120
	leastRate   = 5
)

// file is one of the user's files, and the name of its copy within the input.
type file struct{ from, name string }

// listFiles finds the files at and under paths, through links, but not in the
// playground's own folder. Each path gets a name of its own.
func listFiles(paths []string, own string) ([]file, error) {
	var w walker
	if info, err := os.Stat(own); err == nil {
		w.own = info
	}
	taken := map[string]bool{}
	for _, path := range paths {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		base := cmp.Or(strings.TrimPrefix(filepath.Base(absolute), "/"), "root")
		name := base
		for n := 2; taken[strings.ToLower(name)]; n++ { // some file systems ignore case
			name = fmt.Sprintf("%s-%d", base, n)
		}
		taken[strings.ToLower(name)] = true
		if err := w.walk(file{path, name}, nil); err != nil {
			return nil, err
		}
	}
	if len(paths) > 0 && len(w.files) == 0 {
		return nil, errors.Newf("there is no file in %s", strings.Join(paths, ", "))
	}
	return w.files, nil
}

type walker struct {
	own   fs.FileInfo
	files []file
}

func (w *walker) walk(f file, parents []fs.FileInfo) error {
	info, err := os.Stat(f.from)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		// A pipe is read if it was named, but one that is come across might never end.
		if info.Mode().IsRegular() || len(parents) == 0 && info.Mode()&fs.ModeNamedPipe != 0 {
			w.files = append(w.files, f)
		}
		return nil
	}
	same := func(other fs.FileInfo) bool { return os.SameFile(info, other) }
	if slices.ContainsFunc(parents, same) || len(parents) > 0 && same(w.own) {
		return nil
	}
	entries, err := os.ReadDir(f.from)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if err := w.walk(file{filepath.Join(f.from, e.Name()), filepath.Join(f.name, e.Name())}, append(parents, info)); err != nil {
			return err
		}
	}
	return nil
}

// copyFiles copies files into dir, and returns the lines a second at which the
// busiest reader would take about playSeconds over them.
func copyFiles(ctx context.Context, files []file, dir string) (rate int, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return 0, err
	}
	var longest, total int
	for _, f := range files {
		lines, err := copyFile(f.from, filepath.Join(dir, f.name))
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return 0, err
		}
		longest, total = max(longest, lines), total+lines
	}
	busiest := max(longest, total/(workers*parallelism))
	return max(leastRate, (busiest+playSeconds-1)/playSeconds), nil
}

func copyFile(from, to string) (lines int, err error) {
	source, err := os.Open(from)
	if err != nil {
		return 0, err
	}
	defer func() { _ = source.Close() }()
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return 0, err
	}
	target, err := os.Create(to)
	if err != nil {
		return 0, err
	}
	var count lineCounter
	_, err = io.Copy(io.MultiWriter(target, &count), source)
	return int(count), cmp.Or(err, target.Close())
}

type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}
