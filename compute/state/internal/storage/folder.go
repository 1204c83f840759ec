package storage

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/internal/durable"
)

// OpenFolder opens a folder, and makes it if need be.
func OpenFolder(dir string, log *slog.Logger) (*Storage, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return newStorage(folder{root}, strings.TrimSuffix(dir, "/"), log), nil
}

// folder syncs every file that it writes, which gocloud's fileblob does not.
type folder struct{ root *os.Root }

func (f folder) Close() error { return f.root.Close() }

// write blames this worker if the folder is full or read-only, so that metad tries the job on another.
func (f folder) write(_ context.Context, name string, content io.Reader) error {
	err := f.create(name, content)
	if errors.IsAny(err, syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, syscall.EROFS, fs.ErrPermission) {
		return &compute.BlameError{Err: err}
	}
	return err
}

func (f folder) create(name string, content io.Reader) error {
	file, err := durable.Create(f.root, name)
	if errors.Is(err, fs.ErrExist) {
		file, err = f.root.Create(name)
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, durable.Close(file), durable.SyncDir(f.root, path.Dir(name)))
}

func (f folder) read(_ context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	file, err := f.root.Open(name)
	if err != nil {
		return nil, err
	}
	if length < 0 {
		length = math.MaxInt64 - offset
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, offset, length), file}, nil
}

func (f folder) list(_ context.Context, prefix string, found func(Entry)) error {
	dir, start := path.Split(prefix)
	names, err := durable.Names(f.root, path.Clean(dir))
	if err != nil {
		return err
	}
	for _, name := range names {
		if !strings.HasPrefix(name, start) {
			continue
		}
		info, err := f.root.Stat(dir + name)
		if err == nil {
			found(Entry{Name: dir + name, Size: info.Size(), Folder: info.IsDir()})
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (f folder) remove(_ context.Context, name string) error { return f.root.RemoveAll(name) }

// mayPass is true of what a network file system says while its server is away. A folder that is
// full or read-only fails at once, so that the job can move to other workers.
func (folder) mayPass(err error) bool {
	return errors.IsAny(err, syscall.EIO, syscall.ESTALE, syscall.ETIMEDOUT, syscall.EAGAIN, syscall.ENOTCONN, syscall.EHOSTDOWN, syscall.EHOSTUNREACH)
}
