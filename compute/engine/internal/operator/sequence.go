package operator

import (
	"cmp"
	"context"
	"io"
	"strconv"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
)

// sequence is a source of numbers. With records 0 its splits never end, and with keys 0
// their numbers never wrap.
type sequence struct{ splits, records, keys int64 }

func (s sequence) List(_ context.Context, cursor []byte, limit int) (compute.Listing, error) {
	next, err := strconv.ParseInt(cmp.Or(string(cursor), "0"), 10, 64)
	if err != nil {
		return compute.Listing{}, errors.Newf("the cursor %q is not a sequence's", cursor)
	}
	var splits []compute.Split
	for ; next < s.splits && len(splits) < limit; next++ {
		splits = append(splits, compute.Split{ID: strconv.FormatInt(next, 10), Size: uint64(s.records), Endless: s.records == 0})
	}
	return compute.Listing{Splits: splits, Cursor: strconv.AppendInt(nil, next, 10), More: next < s.splits}, nil
}

func (s sequence) Open(id string, _ []byte, offset int64) (Reader, error) {
	if _, err := strconv.ParseUint(id, 10, 63); err != nil { // An update has changed the operator.
		return nil, errors.Newf("the split %q is not a sequence's", id)
	}
	return &sequenceReader{sequence: s, next: offset}, nil
}

type sequenceReader struct {
	sequence
	next   int64
	digits [20]byte
}

func (r *sequenceReader) Read(limit int, emit func([]byte)) (int64, error) {
	for ; r.Endless() || r.next < r.records; r.next++ {
		if limit--; limit < 0 {
			return r.next, nil
		}
		n := r.next
		if r.keys > 0 {
			n %= r.keys
		}
		emit(strconv.AppendInt(r.digits[:0], n, 10))
	}
	return r.next, io.EOF
}

func (r *sequenceReader) Endless() bool { return r.records == 0 }
func (*sequenceReader) Close()          {}
