package exchange

import (
	"bytes"
	"encoding/binary"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute/engine/internal/enginepb"
)

// A draft is the records of a frame that is being written. It is in the first release's encoding, in which
// a record is its own key, until a record comes that is not.
type draft struct {
	data    []byte
	keyed   bool
	records int
	// lastSize is that of the frame before, which is a good guess at this one's.
	lastSize int
}

func (d *draft) add(key, value []byte, ownKey bool) {
	if d.records++; d.data == nil {
		d.data = make([]byte, 0, d.lastSize+d.lastSize/4)
	}
	switch {
	case !ownKey:
		if !d.keyed {
			d.addKeys()
		}
		d.put(uint64(len(key))+1, key)
	case d.keyed:
		d.data = append(d.data, 0)
	}
	d.put(uint64(len(value)), value)
}

// put appends a varint and some bytes. Appending to d.data in place spares the collector's write barrier.
func (d *draft) put(number uint64, data []byte) {
	if number < 0x80 {
		d.data = append(d.data, byte(number))
	} else {
		d.data = binary.AppendUvarint(d.data, number)
	}
	d.data = append(d.data, data...)
}

// addKeys changes the records so far to the encoding with keys.
func (d *draft) addKeys() {
	if d.keyed = true; len(d.data) == 0 {
		return
	}
	plain := Batch{data: d.data}
	d.data = nil
	for _, value, ok := plain.Next(); ok; _, value, ok = plain.Next() {
		d.data = append(binary.AppendUvarint(append(d.data, 0), uint64(len(value))), value...)
	}
}

// finish returns the frame and its number of records, and begins the next.
func (d *draft) finish() (*enginepb.Frame, int) {
	frame, records := &enginepb.Frame{Records: d.data, Keyed: d.keyed}, d.records
	*d = draft{lastSize: min(len(d.data), flushBytes)}
	return frame, records
}

// isOwnKey is quick where the two are one slice, as they mostly are.
func isOwnKey(key, value []byte) bool {
	return len(key) == len(value) && (len(key) == 0 || &key[0] == &value[0] || bytes.Equal(key, value))
}

// Batch is the records of one frame, for one actor. Their bytes are never changed.
type Batch struct {
	// From names the fragment that sent them.
	From string

	data    []byte
	read    int // The offset of the next record.
	keyed   bool
	corrupt bool
	backlog *backlog
	frame   uint64
}

// Next returns the next record, if there is one.
func (b *Batch) Next() (key, value []byte, ok bool) {
	if b.read >= len(b.data) {
		return nil, nil, false
	}
	var keyLength uint64 // One more than the key's, or 0 if the value is the key.
	if b.keyed {
		if keyLength = b.length(); keyLength > 0 {
			key = b.take(keyLength - 1)
		}
	}
	if value = b.take(b.length()); keyLength == 0 {
		key = value
	}
	return key, value, !b.corrupt
}

func (b *Batch) length() uint64 {
	length, n := binary.Uvarint(b.data[b.read:])
	if n <= 0 {
		b.read, b.corrupt = len(b.data), true
		return 0
	}
	b.read += n
	return length
}

func (b *Batch) take(length uint64) []byte {
	rest := b.data[b.read:]
	if length > uint64(len(rest)) {
		b.read, b.corrupt = len(b.data), true
		return nil
	}
	b.read += int(length)
	return rest[:length:length]
}

// Done says that the records have been processed, which makes room for more on their link.
func (b *Batch) Done() error {
	if b.corrupt {
		return errors.New("a batch of records is corrupt")
	}
	b.backlog.done(b.frame)
	return nil
}
