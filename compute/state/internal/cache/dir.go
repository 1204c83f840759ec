package cache

import (
	"os"
	"path/filepath"

	"github.com/cockroachdb/errors"
	"github.com/gofrs/flock"
)

// dirName is the cache's own folder within the one that it is given, so that it deletes nothing of
// the user's. It also begins the name of a temporary one.
const dirName = "metad-cache"

// dir is the cache's folder, locked for this process.
type dir struct {
	path      string
	temporary bool
	lock      *flock.Flock
}

func (d dir) database() string { return filepath.Join(d.path, "pebble") }
func (d dir) scratch() string  { return filepath.Join(d.path, "scratch") }

// openDir takes the cache's folder within parent, or a temporary one if parent is empty.
func openDir(parent string) (d dir, err error) {
	if d.temporary = parent == ""; d.temporary {
		removeAbandoned()
		d.path, err = os.MkdirTemp("", dirName+"-")
	} else {
		d.path = filepath.Join(parent, dirName)
		err = os.MkdirAll(d.path, 0o700)
	}
	if err != nil {
		return d, err
	}
	if err := d.take(); err != nil {
		return d, err
	}
	if err := errors.Join(os.RemoveAll(d.scratch()), os.Mkdir(d.scratch(), 0o700)); err != nil {
		return d, errors.Join(err, d.close())
	}
	return d, nil
}

func (d *dir) take() error {
	d.lock = flock.New(filepath.Join(d.path, "lock"))
	if locked, err := d.lock.TryLock(); err != nil || locked {
		return err
	}
	return errors.WithHint(errors.Newf("another node is using %s", d.path), "Give each node a cache folder of its own.")
}

func (d dir) close() (err error) {
	if d.temporary {
		err = os.RemoveAll(d.path)
	}
	return errors.Join(err, d.lock.Close())
}

// removeAbandoned deletes the temporary caches of processes that were killed. A folder gets its
// database only once it is locked, so one that has a database and no lock has no owner.
func removeAbandoned() {
	databases, _ := filepath.Glob(dir{path: filepath.Join(os.TempDir(), dirName+"-*")}.database())
	for _, database := range databases {
		if d := (dir{path: filepath.Dir(database), temporary: true}); d.take() == nil {
			_ = d.close()
		}
	}
}
