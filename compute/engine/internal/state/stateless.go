package state

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/internal/durable"
)

// A mark is the name of an empty file which tells no state from lost state, less its epoch.
type mark string

const (
	statelessAfter mark = "stateless-%d"
	emptyAt        mark = "empty-%d"
)

// MarkStateless records that the fragment's operator saves nothing after an epoch. An update may
// bring one that does, at any time.
func (s Store) MarkStateless(since compute.Epoch) error {
	if s.statelessBefore(since + 1) {
		return nil
	}
	return s.mark(statelessAfter, since)
}

// savedNothing reports whether a mark explains why an epoch has no file.
func (s Store) savedNothing(epoch compute.Epoch) bool {
	return s.statelessBefore(epoch) || slices.Contains(s.marked(emptyAt), epoch)
}

func (s Store) statelessBefore(epoch compute.Epoch) bool {
	return slices.ContainsFunc(s.marked(statelessAfter), func(since compute.Epoch) bool { return since < epoch })
}

// narrowMarks is for a fragment that has had state since an epoch. It leaves marks for the epochs to keep alone,
// so that none can excuse the loss of that state.
func (s Store) narrowMarks(since compute.Epoch, keep []compute.Epoch, chains listing) (err error) {
	for _, epoch := range keep {
		if epoch <= since && chains.lacks(epoch) && s.statelessBefore(epoch) {
			if err := s.mark(emptyAt, epoch); err != nil {
				return err
			}
		}
	}
	for _, kind := range []mark{statelessAfter, emptyAt} {
		for _, epoch := range s.marked(kind) {
			if epoch <= since && (kind == statelessAfter || !slices.Contains(keep, epoch)) {
				err = cmp.Or(err, durable.IgnoreMissing(s.Root.Remove(s.markPath(kind, epoch))))
			}
		}
	}
	return err
}

func (s Store) markPath(kind mark, epoch compute.Epoch) string {
	return filepath.Join(s.dir(), fmt.Sprintf(string(kind), epoch))
}

func (s Store) mark(kind mark, epoch compute.Epoch) error {
	file, err := durable.Create(s.Root, s.markPath(kind, epoch))
	if err == nil {
		err = cmp.Or(file.Close(), durable.SyncDir(s.Root, s.dir()))
	} else if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return errors.Wrap(err, "note that it has no state")
}

func (s Store) marked(kind mark) (epochs []compute.Epoch) {
	names, _ := durable.Names(s.Root, s.dir()) // To see none is to be strict.
	for _, name := range names {
		var epoch compute.Epoch
		if _, err := fmt.Sscanf(name, string(kind), &epoch); err == nil {
			epochs = append(epochs, epoch)
		}
	}
	return epochs
}
