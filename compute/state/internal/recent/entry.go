package recent

import (
	"encoding/binary"
	"math"
)

// MaxBytes is the most that a key and its value may have together, so that their lengths fit a header.
const MaxBytes = 1 << 30

// An entry is a view of a table's data from where one key begins: a header, the key, and room for its value.
type entry []byte

// These are the places of the header's fields.
const (
	batchAt     = 0  // The batch that has the entry's last write, or 0.
	keyLengthAt = 8  // The length of the key.
	roomAt      = 12 // The longest value that fits.
	lengthAt    = 16 // The length of the value, or one of the marks below.
	headerSize  = 20
)

const (
	// absent marks a key that has no value.
	absent = math.MaxUint32 - iota
	// outgrown marks an entry that a later one with more room has replaced.
	outgrown
)

// appendEntry adds an entry that has no value yet.
func appendEntry(data, key []byte, room int) []byte {
	data = binary.LittleEndian.AppendUint64(data, 0)
	data = binary.LittleEndian.AppendUint32(data, uint32(len(key)))
	data = binary.LittleEndian.AppendUint32(data, uint32(room))
	data = binary.LittleEndian.AppendUint32(data, absent)
	return append(append(data, key...), make([]byte, room)...)
}

func (e entry) field(at int) uint32 { return binary.LittleEndian.Uint32(e[at:]) }

func (e entry) batch() uint64 { return binary.LittleEndian.Uint64(e[batchAt:]) }

func (e entry) setBatch(batch uint64) { binary.LittleEndian.PutUint64(e[batchAt:], batch) }

func (e entry) setLength(length uint32) { binary.LittleEndian.PutUint32(e[lengthAt:], length) }

func (e entry) isOutgrown() bool { return e.field(lengthAt) == outgrown }

func (e entry) key() []byte { return e[headerSize:][:e.field(keyLengthAt)] }

func (e entry) room() int { return int(e.field(roomAt)) }

func (e entry) size() int { return headerSize + len(e.key()) + e.room() }

func (e entry) value() (value []byte, present bool) {
	length := e.field(lengthAt)
	if length == absent {
		return nil, false
	}
	// The capacity ends with the value, or a caller's append would overwrite the next entry.
	return e[headerSize+len(e.key()):][:length:length], true
}

// setValue needs a value that fits the room.
func (e entry) setValue(value []byte, present bool) {
	copy(e[headerSize+len(e.key()):], value)
	if e.setLength(uint32(len(value))); !present {
		e.setLength(absent)
	}
}
