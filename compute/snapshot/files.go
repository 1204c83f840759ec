package snapshot

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/workerslot"
)

// files are one fragment's. Each is named CLUSTER.FRAGMENT.EPOCH.WORKER.
type files struct{ dir, prefix string }

func filesOf(dir, cluster string, fragment compute.FragmentID) files {
	return files{dir, fmt.Sprintf("%s.%d.", cluster, fragment)}
}

func (f files) write(epoch compute.Epoch, worker workerslot.WorkerID, values any) error {
	file, err := os.Create(filepath.Join(f.dir, fmt.Sprintf("%s%d.%d", f.prefix, epoch, worker)))
	if err != nil {
		return err
	}
	if err := errors.Join(gob.NewEncoder(file).Encode(values), file.Sync(), file.Close()); err != nil {
		return err
	}
	folder, err := os.Open(f.dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// read adds what all workers wrote at an epoch to a map, given by its pointer.
func (f files) read(epoch compute.Epoch, values any) error {
	return f.each(func(e compute.Epoch) bool { return e == epoch }, func(path string) error {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return errors.Wrapf(gob.NewDecoder(bytes.NewReader(data)).Decode(values), "%s", path)
	})
}

// whyMissing returns a sentence to follow an error, if an epoch is gone and later ones are there.
func (f files) whyMissing(epoch compute.Epoch) string {
	oldest := compute.Epoch(math.MaxUint64)
	err := f.each(func(e compute.Epoch) bool { oldest = min(oldest, e); return false }, nil)
	if err != nil || oldest <= epoch || oldest == math.MaxUint64 {
		return ""
	}
	return fmt.Sprintf(". The job went on to epoch %d: metad may have been restored from a backup, or a copy of its store, that is too old", oldest)
}

func (f files) remove(wanted func(compute.Epoch) bool) error {
	return f.each(wanted, os.RemoveAll) // Another worker may have been first.
}

func (f files) each(wanted func(compute.Epoch) bool, do func(path string) error) error {
	entries, err := os.ReadDir(f.dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		rest, ours := strings.CutPrefix(entry.Name(), f.prefix)
		digits, _, _ := strings.Cut(rest, ".")
		if epoch, err := strconv.ParseUint(digits, 10, 64); !ours || err != nil || !wanted(compute.Epoch(epoch)) {
			continue
		}
		if err := do(filepath.Join(f.dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}
