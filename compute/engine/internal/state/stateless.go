package state

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/durable"
)

const statelessMark = "stateless-%d"

// MarkStateless records that the fragment's operator saves nothing after an epoch. An update may
// bring one that does, at any time, and that one must be able to tell no state from lost state.
func (s Store) MarkStateless(since compute.Epoch) error {
	if len(s.statelessMarks(since)) > 0 {
		return nil
	}
	file, err := durable.Create(s.Root, filepath.Join(s.dir(), fmt.Sprintf(statelessMark, since)))
	if err == nil {
		err = cmp.Or(file.Close(), durable.SyncDir(s.Root, s.dir()))
	} else if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return errors.Wrap(err, "note that it has no state")
}

// statelessMarks returns the paths of the marks that were made at an epoch or before it.
func (s Store) statelessMarks(epoch compute.Epoch) (paths []string) {
	names, _ := durable.Names(s.Root, s.dir()) // To see none is to be strict.
	for _, name := range names {
		var since compute.Epoch
		if _, err := fmt.Sscanf(name, statelessMark, &since); err == nil && since <= epoch {
			paths = append(paths, filepath.Join(s.dir(), name))
		}
	}
	return paths
}

func (s Store) unmarkStateless(upTo compute.Epoch) (err error) {
	for _, path := range s.statelessMarks(upTo) {
		err = cmp.Or(err, durable.IgnoreMissing(s.Root.Remove(path)))
	}
	return err
}
