package state

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/internal/durable"
)

const notePrefix = "note-"

// SaveNote leaves data for the fragment's other workers, and deletes all other notes but one.
// A note belongs to no epoch and is not synced: it may spare work, but nothing may depend on it.
func (s Store) SaveNote(name string, data []byte, keep string) error {
	names, err := durable.Names(s.Root, s.dir())
	for _, old := range names {
		if note, is := strings.CutPrefix(old, notePrefix); is && note != keep {
			err = cmp.Or(err, durable.IgnoreMissing(s.Root.Remove(s.notePath(note))))
		}
	}
	if len(names) == 0 {
		err = cmp.Or(err, durable.MakeDir(s.Root, s.dir()))
	}
	return errors.Wrap(cmp.Or(err, s.Root.WriteFile(s.notePath(name), data, 0o666)), "save a note in the state folder")
}

// Note returns as much of a note as can be read, which may be nothing.
func (s Store) Note(name string) []byte {
	data, _ := s.Root.ReadFile(s.notePath(name))
	return data
}

func (s Store) notePath(name string) string { return filepath.Join(s.dir(), notePrefix+name) }
