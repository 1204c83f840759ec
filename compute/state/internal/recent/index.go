package recent

import (
	"bytes"
	"hash/maphash"
	"math/bits"
)

// seed differs in each process, so that nobody can choose keys that collide.
var seed = maphash.MakeSeed()

// An index finds entries by key. It is a hash table with linear probing, and its length is a power of two.
type index []slot

// A slot is 0 if it is free. Otherwise its low bits are an entry's offset plus one, and its high
// bits are those of the key's hash, which spare most comparisons with other keys.
type slot uint64

const offsetMask slot = 1<<40 - 1

func (s slot) offset() int { return int(s&offsetMask) - 1 }

// newIndex indexes the entries in data, which are so many, and has room for more.
func newIndex(data []byte, count int) index {
	x := make(index, 1<<bits.Len(uint(count+count/2+4)))
	for at := 0; at < len(data); at += entry(data[at:]).size() {
		if e := entry(data[at:]); !e.isOutgrown() {
			x.put(data, at)
		}
	}
	return x
}

func (x index) holds(count int) bool { return count <= len(x)*3/4 }

// find returns the offset of a key's entry.
func (x index) find(data, key []byte) (at int, found bool) {
	if len(x) == 0 {
		return 0, false
	}
	s, _ := x.probe(data, key)
	return s.offset(), *s != 0
}

// put makes the entry at an offset the one of its key.
func (x index) put(data []byte, at int) {
	s, hash := x.probe(data, entry(data[at:]).key())
	*s = hash | slot(at+1)
}

// probe returns a key's slot, or the free one that it would take, and the bits of its hash that a slot keeps.
func (x index) probe(data, key []byte) (*slot, slot) {
	sum := maphash.Bytes(seed, key)
	hash := slot(sum) &^ offsetMask
	for i := sum; ; i++ {
		s := &x[i&uint64(len(x)-1)]
		if *s == 0 || *s&^offsetMask == hash && bytes.Equal(entry(data[s.offset():]).key(), key) {
			return s, hash
		}
	}
}
