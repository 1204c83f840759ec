package operator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
)

// files is a source with a split for each file under a path.
//
// It lists in passes, each of one walk, in the order of paths. A cursor is the digest of
// the walk's paths, then the last path listed unless the pass is complete. When a followed
// folder changes, a new pass lists the new files; or all of them, on a worker that does
// not remember the last pass, and then the done marks keep any from being read twice.
type files struct {
	root   *os.Root
	path   string
	follow bool
	pass   pass
}

type pass struct {
	digest string
	paths  []string // All that the walk found.
	todo   []string // Those that no earlier pass is known to have listed.
}

// Repeats asks for done marks.
func (*files) Repeats() bool { return true }

func (f *files) List(ctx context.Context, cursor []byte, limit int) (compute.Listing, error) {
	digest, after, _ := strings.Cut(string(cursor), " ")
	if after == "" || digest != f.pass.digest {
		next, err := f.walk(ctx)
		switch {
		case err != nil:
			return compute.Listing{}, err
		case after == "" && digest == next.digest:
			next.todo = nil
		case after == "" && digest == f.pass.digest:
			next.todo = slices.DeleteFunc(slices.Clone(next.paths), func(path string) bool {
				_, listed := slices.BinarySearch(f.pass.paths, path)
				return listed
			})
		case f.follow && digest != next.digest:
			after = ""
		}
		f.pass = next
	}
	return f.batch(after, limit)
}

func (f *files) batch(after string, limit int) (compute.Listing, error) {
	start, found := slices.BinarySearch(f.pass.todo, after)
	if found {
		start++
	}
	todo := f.pass.todo[start:]
	listing := compute.Listing{Cursor: []byte(f.pass.digest), More: f.follow, Endless: f.follow}
	if len(todo) > limit {
		todo = todo[:max(limit, 1)]
		listing.Cursor, listing.More = []byte(f.pass.digest+" "+todo[len(todo)-1]), true
	}
	for _, path := range todo {
		info, err := f.root.Stat(path)
		if err != nil {
			f.pass = pass{} // The folder has changed under the walk.
			return compute.Listing{}, err
		}
		listing.Splits = append(listing.Splits, compute.Split{ID: splitID(path), Data: []byte(path), Size: uint64(info.Size())})
	}
	return listing, nil
}

// splitID is the path itself where that makes a valid id. No two paths have the same.
func splitID(path string) string {
	if !utf8.ValidString(path) || strings.HasPrefix(path, `"`) {
		path = strconv.QuoteToASCII(path)
	}
	if len(path) > 4096 {
		return fmt.Sprintf(`"%x`, sha256.Sum256([]byte(path)))
	}
	return path
}

func (f *files) walk(ctx context.Context) (pass, error) {
	w := walker{root: f.root}
	if err := w.visit(ctx, f.path, nil); err != nil {
		return pass{}, errors.Wrapf(err, "list %s", f.path)
	}
	slices.Sort(w.paths)
	digest := sha256.New()
	for _, path := range w.paths {
		digest.Write(append([]byte(path), 0))
	}
	return pass{digest: fmt.Sprintf("%x", digest.Sum(nil)[:16]), paths: w.paths, todo: w.paths}, nil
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
		case !strings.HasPrefix(entry.Name(), stagingPrefix):
			err = w.visit(ctx, child, append(parents, info))
		}
	}
	return err
}
