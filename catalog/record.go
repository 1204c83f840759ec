package catalog

import (
	"bytes"
	"maps"
	"slices"
	"strings"
)

// A Record is one stored key and its value. Keys are relative to the store's prefix.
type Record struct {
	Key   string
	Value []byte
}

func compareKeys(a, b Record) int { return strings.Compare(a.Key, b.Key) }

// A Write is a set of records to store and keys to remove, all or nothing. No key appears twice.
type Write struct {
	Puts    []Record
	Deletes []string
}

// Empty reports whether the write would change nothing.
func (w Write) Empty() bool { return len(w.Puts) == 0 && len(w.Deletes) == 0 }

// Apply returns the records as they are after the write, sorted by key.
func (w Write) Apply(records []Record) []Record {
	values := byKey(slices.Concat(records, w.Puts))
	for _, key := range w.Deletes {
		delete(values, key)
	}
	after := make([]Record, 0, len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		after = append(after, Record{key, values[key]})
	}
	return after
}

// Diff returns the least write that turns one store's records into another's.
func Diff(before, after []Record) Write {
	var w Write
	old := byKey(before)
	for _, r := range after {
		if value, had := old[r.Key]; !had || !bytes.Equal(value, r.Value) {
			w.put(r.Key, r.Value)
		}
		delete(old, r.Key)
	}
	w.Deletes = slices.Sorted(maps.Keys(old))
	return w
}

func byKey(records []Record) map[string][]byte {
	values := make(map[string][]byte, len(records))
	for _, r := range records {
		values[r.Key] = r.Value
	}
	return values
}
