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

// EachLast passes use the last record of each key, which points into r. It goes in the order of the
// keys, in which Pebble takes them several times as fast.
func (r Records) EachLast(use func(Record) error) error {
	var places []place
	for rest := r; len(rest) > 0; {
		record, after, err := rest.next()
		if err != nil {
			return err
		}
		var head [headSize]byte
		copy(head[:], record.Key)
		places, rest = append(places, place{len(r) - len(rest), len(record.Key), binary.BigEndian.Uint64(head[:])}), after
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Or(r.compareKeys(a, b), b.start-a.start) })
	for _, p := range slices.CompactFunc(places, func(a, b place) bool { return r.compareKeys(a, b) == 0 }) {
		if err := use(r.at(p)); err != nil {
			return err
		}
	}
	return nil
}

const headSize = 8

// A place is where a record starts, with enough of its key to decide most comparisons.
type place struct {
	start, keyLength int
	head             uint64
}

func (r Records) at(p place) Record {
	record, _, _ := r[p.start:].next() // It has been read once without an error.
	return record
}

func (r Records) compareKeys(a, b place) int {
	switch {
	case a.head != b.head:
		return cmp.Compare(a.head, b.head)
	case min(a.keyLength, b.keyLength) <= headSize: // One key begins with the other.
		return a.keyLength - b.keyLength
	default:
		return bytes.Compare(r.at(a).Key, r.at(b).Key)
	}
}
