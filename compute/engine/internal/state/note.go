package state

import (
	"slices"

	"github.com/cockroachdb/errors"
)

const notePrefix = "note-"

// SaveNote leaves data for the fragment's other workers, and deletes all other notes but one.
// A note belongs to no epoch: it may spare work, but nothing may depend on it.
func (s Store) SaveNote(name string, data []byte, keep string) error {
	old, err := s.Shared.List(s.Run, s.notePath(""))
	if err == nil {
		err = s.Shared.Remove(s.Run, slices.DeleteFunc(old, func(path string) bool { return path == s.notePath(keep) })...)
	}
	if err == nil {
		err = s.Shared.WriteFile(s.Run, s.notePath(name), data)
	}
	return errors.Wrap(err, "save a note with the state")
}

// Note returns as much of a note as can be read, which may be nothing.
func (s Store) Note(name string) []byte {
	data, _ := s.Shared.ReadFile(s.Run, s.notePath(name))
	return data
}

func (s Store) notePath(name string) string { return s.dir() + notePrefix + name }
