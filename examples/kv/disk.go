package main

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/vnode"
)

// shards are the keys and values of some vnodes.
type shards map[vnode.ID]map[string][]byte

// files are a fragment's in the shared folder, one for each epoch and worker. A torn file, or a
// zombie's, does no harm: its epoch never commits, so no one is told to load it.
type files struct{ dir, prefix string }

func filesOf(dir, cluster string, fragment compute.FragmentID) files {
	return files{dir, fmt.Sprintf("%s.%d.", cluster, fragment)}
}

func (f files) save(epoch compute.Epoch, host *compute.Host, s shards) error {
	file, err := os.Create(filepath.Join(f.dir, fmt.Sprintf("%s%d.%d", f.prefix, epoch, host.Worker)))
	if err != nil {
		return err
	}
	folder, err := os.Open(f.dir)
	return errors.Join(err, gob.NewEncoder(file).Encode(s), file.Sync(), file.Close(), folder.Sync(), folder.Close())
}

// load returns what all workers saved at exactly that epoch.
func (f files) load(epoch compute.Epoch) (shards, error) {
	saved := shards{}
	return saved, f.each(func(e compute.Epoch) bool { return e == epoch }, func(path string) error {
		data, err := os.ReadFile(path)
		return errors.Join(err, gob.NewDecoder(bytes.NewReader(data)).Decode(&saved))
	})
}

// each calls do with the path of each file whose epoch is wanted.
func (f files) each(wanted func(compute.Epoch) bool, do func(path string) error) error {
	entries, err := os.ReadDir(f.dir)
	for _, entry := range entries {
		var epoch compute.Epoch
		if n, _ := fmt.Sscanf(entry.Name(), f.prefix+"%d.", &epoch); n == 1 && wanted(epoch) {
			err = errors.Join(err, do(filepath.Join(f.dir, entry.Name())))
		}
	}
	return err
}
