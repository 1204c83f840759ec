package checkpoint

import (
	"encoding/binary"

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

// Each passes the records to use, in order. They point into r.
func (r Records) Each(use func(Record) error) error {
	for len(r) > 0 {
		var record Record
		length, n := binary.Uvarint(r)
		if n <= 0 || length > uint64(len(r)-n) {
			return errMalformed
		}
		record.Key, r = r[n:][:length], r[n:][length:]

		length, n = binary.Uvarint(r)
		record.Deleted, length = length == 0, max(length, 1)-1
		if n <= 0 || length > uint64(len(r)-n) {
			return errMalformed
		}
		record.Value, r = r[n:][:length], r[n:][length:]
		if err := use(record); err != nil {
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
