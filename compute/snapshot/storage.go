package snapshot

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
)

// Storage returns a folder for compute.Config.Storage. The worker then takes no job while it cannot
// write there, or if the job's other workers have another folder.
func Storage(dir string) compute.Storage { return folder(dir) }

type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

func (f folder) WriteFile(_ context.Context, name string, data []byte) error {
	// Unlike MkdirAll, this fails if the shared folder itself is missing.
	if err := os.Mkdir(f.path(path.Dir(name)), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.WriteFile(f.path(name), data, 0o666)
}

func (f folder) List(_ context.Context, prefix string) (names []string, err error) {
	dir, start := path.Split(prefix)
	entries, err := os.ReadDir(f.path(dir))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), start) && !entry.IsDir() {
			names = append(names, dir+entry.Name())
		}
	}
	return names, err
}

func (f folder) Remove(_ context.Context, names ...string) (err error) {
	for _, name := range names {
		err = errors.CombineErrors(err, os.RemoveAll(f.path(name)))
	}
	return err
}
