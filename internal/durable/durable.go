package durable

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cockroachdb/errors"
)

// Create makes a file that must not exist, and its folders if need be.
func Create(root *os.Root, path string) (*os.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	file, err := root.OpenFile(path, flags, 0o666)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := MakeDir(root, filepath.Dir(path)); err != nil {
		return nil, err
	}
	return root.OpenFile(path, flags, 0o666)
}

// MakeDir makes a folder and its parents, and syncs each one's entry.
func MakeDir(root *os.Root, dir string) error {
	err := root.MkdirAll(dir, 0o777)
	for ; err == nil && dir != "."; dir = filepath.Dir(dir) {
		err = SyncDir(root, filepath.Dir(dir))
	}
	return err
}

// Close syncs a file and closes it.
func Close(file *os.File) error { return errors.CombineErrors(file.Sync(), file.Close()) }

// SyncDir syncs the names in a folder.
func SyncDir(root *os.Root, dir string) error {
	file, err := root.Open(dir)
	if err != nil {
		return err
	}
	return Close(file)
}

// Names lists a folder in no order. One that is missing is empty.
func Names(root *os.Root, dir string) ([]string, error) {
	file, err := root.Open(dir)
	if err != nil {
		return nil, IgnoreMissing(err)
	}
	defer func() { _ = file.Close() }()
	names, err := file.Readdirnames(-1)
	return names, IgnoreMissing(err)
}

// IgnoreMissing drops the error of an operation that another worker got to first.
func IgnoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
