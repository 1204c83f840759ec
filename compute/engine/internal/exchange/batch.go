package exchange

import (
	"encoding/binary"

	"github.com/cockroachdb/errors"
)

// Batch is records, each its length and then its bytes. Once sent, it is never changed.
type Batch []byte

func (b Batch) with(record []byte) Batch {
	return append(binary.AppendUvarint(b, uint64(len(record))), record...)
}

// Each passes the records to process, up to the first error.
func (b Batch) Each(process func(record []byte) error) error {
	for len(b) > 0 {
		length, n := binary.Uvarint(b)
		if n <= 0 || length > uint64(len(b)-n) {
			return errors.New("a batch of records is corrupt")
		}
		end := n + int(length)
		if err := process(b[n:end:end]); err != nil {
			return err
		}
		b = b[end:]
	}
	return nil
}
