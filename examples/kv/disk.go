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

// disk is the shared folder, with a file for each epoch and worker. A torn file, or a zombie's,
// does no harm: its epoch never commits, so no one is told to load it.
type disk string

func (d disk) save(host *compute.Host, fragment compute.FragmentID, epoch compute.Epoch, s shards) error {
	file, err := os.Create(filepath.Join(string(d), fmt.Sprintf("%s.%d.%d.%d", host.Cluster, fragment, epoch, host.Worker)))
	if err != nil {
		return err
	}
	folder, err := os.Open(string(d))
	return errors.Join(err, gob.NewEncoder(file).Encode(s), file.Sync(), file.Close(), folder.Sync(), folder.Close())
}

// files returns the paths of a fragment's files whose epochs are wanted.
func (d disk) files(cluster string, fragment compute.FragmentID, wanted func(compute.Epoch) bool) (paths []string, _ error) {
	entries, err := os.ReadDir(string(d))
	for _, entry := range entries {
		var epoch compute.Epoch
		if n, _ := fmt.Sscanf(entry.Name(), fmt.Sprintf("%s.%d.%%d.", cluster, fragment), &epoch); n == 1 && wanted(epoch) {
			paths = append(paths, filepath.Join(string(d), entry.Name()))
		}
	}
	return paths, err
}

// load adds some vnodes to a node's shards, as of exactly that epoch.
func (d disk) load(host *compute.Host, f compute.Fragment, epoch compute.Epoch, vnodes vnode.Bitmap, into shards) error {
	paths, err := d.files(host.Cluster, f.ID, func(e compute.Epoch) bool { return e == epoch })
	saved := shards{}
	for _, path := range paths {
		data, readErr := os.ReadFile(path)
		err = errors.Join(err, readErr, gob.NewDecoder(bytes.NewReader(data)).Decode(&saved))
	}
	for v := range vnodes.All() {
		if into[v] = saved[v]; epoch == f.FirstEpoch {
			into[v] = map[string][]byte{}
		} else if into[v] == nil {
			return errors.Join(err, errors.Newf("vnode %d as of epoch %d is missing from %s", v, epoch, d))
		}
	}
	return err
}

func (d disk) remove(cluster string, fragment compute.FragmentID, wanted func(compute.Epoch) bool) error {
	paths, err := d.files(cluster, fragment, wanted)
	for _, path := range paths {
		err = errors.Join(err, os.RemoveAll(path)) // Another node may have been first.
	}
	return err
}
