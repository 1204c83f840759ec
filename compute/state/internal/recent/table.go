package recent

import (
	"bytes"

	"github.com/metad/metad/compute/state/internal/checkpoint"
)

const (
	// overhead is about what an entry takes outside the table's data: its slots, and its place among the written.
	overhead = 24
	// minRoom lets a small number grow in place.
	minRoom = 4
)

// Table has a value for each of its keys, or knows that the key has none. Writes are gathered in
// batches, which are numbered from 1. The zero value is empty. It is not safe for concurrent use.
type Table struct {
	data  []byte // The entries, oldest first.
	index index
	count int // Of those that are not outgrown.
	last  int // The offset of the last one used. A key that is read is usually written next.

	written []int  // The offsets of the entries in the open batch.
	sealed  uint64 // The number of the batch before it.
}

// Size returns about how many bytes the table takes.
func (t *Table) Size() int64 { return int64(len(t.data) + overhead*t.count) }

// Get returns what the table knows of a key. The value is good until the key is next written.
func (t *Table) Get(key []byte) (value []byte, present, known bool) {
	at, known := t.index.find(t.data, key)
	if known {
		t.last = at
		value, present = entry(t.data[at:]).value()
	}
	return value, present, known
}

// Remember takes in a key as it is stored elsewhere, which is no write. The table must not know the key.
func (t *Table) Remember(key, value []byte, present bool) {
	t.entryFor(key, len(value)).setValue(value, present)
}

// Write sets or deletes a key. If that adds it to the open batch, it returns the bytes that the key takes.
func (t *Table) Write(key, value []byte, present bool) (added int64) {
	e := t.entryFor(key, len(value))
	if e.setValue(value, present); e.batch() > t.sealed {
		return 0
	}
	e.setBatch(t.sealed + 1)
	t.written = append(t.written, t.last)
	return int64(e.size() + overhead)
}

// entryFor returns a key's entry, with room for a value of some length, and makes it the last one used.
func (t *Table) entryFor(key []byte, length int) entry {
	found := len(t.data) > 0 && bytes.Equal(entry(t.data[t.last:]).key(), key)
	if !found {
		t.last, found = t.index.find(t.data, key)
	}
	room := max(length, minRoom)
	if found {
		e := entry(t.data[t.last:])
		if length <= e.room() {
			return e
		}
		// A value that keeps growing is moved ever more rarely.
		room = max(room, e.room()+e.room()/2)
		e.setLength(outgrown)
	} else if t.count++; !t.index.holds(t.count) {
		t.index = newIndex(t.data, t.count)
	}
	t.last, t.data = len(t.data), appendEntry(t.data, key, room)
	t.index.put(t.data, t.last)
	return t.data[t.last:]
}

// HasWrites reports whether the open batch has any.
func (t *Table) HasWrites() bool { return len(t.written) > 0 }

// Seal ends the open batch. It returns the batch's number, and the last write to each of its keys.
func (t *Table) Seal() (number uint64, records checkpoint.Records) {
	size := 0
	for _, at := range t.written {
		size += entry(t.data[at:]).size() - headerSize + 2 // A record's two lengths are usually a byte each.
	}
	records = make(checkpoint.Records, 0, size)
	for _, at := range t.written {
		if e := entry(t.data[at:]); !e.isOutgrown() {
			value, present := e.value()
			records = records.Append(checkpoint.Record{Key: e.key(), Value: value, Deleted: !present})
		}
	}
	t.written, t.sealed = nil, t.sealed+1
	return t.sealed, records
}

// Evict forgets the oldest keys until the table is down to a size. It keeps those that were
// written in a batch after stored, since nothing else has them.
func (t *Table) Evict(target int64, stored uint64) {
	old, excess := t.data, t.Size()-target
	// The data is copied, and not shifted, so that a value from Get stays good. It has room to grow back.
	*t = Table{data: make([]byte, 0, min(int64(len(old)), target+target/3)), sealed: t.sealed}
	for len(old) > 0 {
		e := entry(old[:entry(old).size()])
		switch old = old[len(e):]; {
		case e.isOutgrown():
			excess -= int64(len(e))
		case excess > 0 && e.batch() <= stored:
			excess -= int64(len(e) + overhead)
		default:
			if e.batch() > t.sealed {
				t.written = append(t.written, len(t.data))
			}
			t.data, t.count = append(t.data, e...), t.count+1
		}
	}
	t.index = newIndex(t.data, t.count)
}
