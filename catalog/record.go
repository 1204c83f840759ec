package catalog

import "strings"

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
