package operator

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute/engine/internal/builtin"
)

// walk returns, in order, the files at and under a path.
func walk(ctx context.Context, root *os.Root, path string) ([]string, error) {
	w := walker{root: root}
	if err := w.visit(ctx, path, nil); err != nil {
		return nil, errors.Wrapf(err, "list %s", path)
	}
	slices.Sort(w.paths)
	return w.paths, nil
}

// walker finds regular files, through links too. fs.WalkDir would refuse names that are not UTF-8.
type walker struct {
	root  *os.Root
	paths []string
}

func (w *walker) visit(ctx context.Context, path string, parents []fs.FileInfo) error {
	info, err := w.root.Stat(path)
	switch {
	case err != nil || ctx.Err() != nil:
		return cmp.Or(err, ctx.Err())
	case info.Mode().IsRegular():
		w.paths = append(w.paths, path)
		return nil
	case !info.IsDir() && parents == nil:
		return errors.New("it is neither a file nor a folder")
	case !info.IsDir() || slices.ContainsFunc(parents, func(p fs.FileInfo) bool { return os.SameFile(p, info) }):
		return nil // A pipe or a socket, or a link back to a parent.
	}
	dir, err := w.root.Open(path)
	if err != nil {
		return err
	}
	entries, err := dir.ReadDir(-1)
	err = cmp.Or(err, dir.Close())
	for _, entry := range entries {
		switch child := filepath.Join(path, entry.Name()); {
		case err != nil:
		case entry.Type().IsRegular():
			w.paths = append(w.paths, child)
		case !strings.HasPrefix(entry.Name(), builtin.StagingPrefix):
			err = w.visit(ctx, child, append(parents, info))
		}
	}
	return err
}
