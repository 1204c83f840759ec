package checkpoint

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/errors"
)

// Records is a list of changes to keys. Each is the key's length and the key, and then either
// 0 for a deletion, or the value's length plus one and the value. Lengths are varints.
type Records []byte

// Record is one change to a key.
type Record struct {
	Key, Value []byte
	Deleted    bool
}

// Append adds a record.
func (r Records) Append(record Record) Records {
	r = append(binary.AppendUvarint(r, uint64(len(record.Key))), record.Key...)
	if record.Deleted {
		return append(r, 0)
	}
	return append(binary.AppendUvarint(r, uint64(len(record.Value))+1), record.Value...)
}

var errMalformed = errors.New("a list of records is malformed")

// next returns the first record, which points into r, and those after it.
func (r Records) next() (record Record, rest Records, err error) {
	length, n := binary.Uvarint(r)
	if n <= 0 || length > uint64(len(r)-n) {
		return Record{}, nil, errMalformed
	}
	record.Key, r = r[n:][:length], r[n:][length:]

	length, n = binary.Uvarint(r)
	record.Deleted, length = length == 0, max(length, 1)-1
	if n <= 0 || length > uint64(len(r)-n) {
		return Record{}, nil, errMalformed
	}
	record.Value = r[n:][:length]
	return record, r[n:][length:], nil
}

// Each passes the records to use, in order. They point into r.
func (r Records) Each(use func(Record) error) error {
	for len(r) > 0 {
		record, rest, err := r.next()
		if err == nil {
			err = use(record)
		}
		if err != nil {
			return err
		}
		r = rest
	}
	return nil
}

// EachSorted is Each in the order of the keys, in which Pebble takes them several times as fast.
// Changes to one key stay in their order.
func (r Records) EachSorted(use func(Record) error) error {
	type place struct {
		head  uint64 // The key's first bytes, which decide most comparisons.
		start int
	}
	var places []place
	for rest := r; len(rest) > 0; {
		start := len(r) - len(rest)
		record, after, err := rest.next()
		if err != nil {
			return err
		}
		var head [8]byte
		copy(head[:], record.Key)
		places, rest = append(places, place{binary.BigEndian.Uint64(head[:]), start}), after
	}
	at := func(p place) Record {
		record, _, _ := r[p.start:].next() // It has been read once without an error.
		return record
	}
	slices.SortFunc(places, func(a, b place) int {
		if a.head != b.head {
			return cmp.Compare(a.head, b.head)
		}
		return cmp.Or(bytes.Compare(at(a).Key, at(b).Key), a.start-b.start)
	})
	for _, p := range places {
		if err := use(at(p)); err != nil {
			return err
		}
	}
	return nil
}

// Merge returns the last record of each key in some lists.
func Merge(lists []Records) (merged Records, err error) {
	var records []Record
	places := map[string]int{}
	for _, list := range lists {
		err := list.Each(func(r Record) error {
			if i, seen := places[string(r.Key)]; seen {
				records[i] = r
			} else {
				places[string(r.Key)], records = len(records), append(records, r)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	for _, r := range records {
		merged = merged.Append(r)
	}
	return merged, nil
}
