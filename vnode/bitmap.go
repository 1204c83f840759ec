package vnode

import (
	"iter"
	"strings"

	"github.com/bits-and-blooms/bitset"
)

// Bitmap is an immutable set of vnodes. The zero value is empty.
//
// Its size follows the span from its first vnode to its last, not the vnode
// count, and a single run needs no memory beyond the value itself.
type Bitmap struct {
	_          [0]func()      // forbids ==, which would compare pointers
	first, end ID             // the span; end is one past the last vnode
	bits       *bitset.BitSet // bit i is vnode first+i; nil if the span has no gap
}

// FromRanges returns the union of ranges, which may come in any order and must
// lie within count vnodes.
func FromRanges(count int, ranges ...Range) (Bitmap, error) {
	if err := checkCount(count); err != nil {
		return Bitmap{}, err
	}
	for _, r := range ranges {
		if err := r.check(count); err != nil {
			return Bitmap{}, err
		}
	}
	return union(ranges), nil
}

// Full returns all of count vnodes, or none if count is not from 1 to [MaxCount].
func Full(count int) Bitmap {
	if checkCount(count) != nil {
		return Bitmap{}
	}
	return Bitmap{end: ID(count)}
}

// union builds the one representation that a set has, which Equal relies on.
func union(ranges []Range) Bitmap {
	if len(ranges) == 0 {
		return Bitmap{}
	}
	b := Bitmap{first: ranges[0].First, end: ranges[0].Last + 1}
	if len(ranges) == 1 {
		return b
	}
	for _, r := range ranges[1:] {
		b.first, b.end = min(b.first, r.First), max(b.end, r.Last+1)
	}
	bits := bitset.New(uint(b.end - b.first))
	for _, r := range ranges {
		bits.SetRange(uint(r.First-b.first), uint(r.Last+1-b.first))
	}
	if !bits.All() {
		b.bits = bits
	}
	return b
}

// Len returns the number of vnodes in b.
func (b Bitmap) Len() int {
	if b.bits == nil {
		return int(b.end - b.first)
	}
	return int(b.bits.Count())
}

// First returns the lowest vnode in b, or 0 if b is empty.
func (b Bitmap) First() ID { return b.first }

// Has reports whether v is in b.
func (b Bitmap) Has(v ID) bool {
	return b.first <= v && v < b.end && (b.bits == nil || b.bits.Test(uint(v-b.first)))
}

// All yields the vnodes of b in ascending order.
func (b Bitmap) All() iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for r := range b.Ranges() {
			for v := r.First; v <= r.Last; v++ {
				if !yield(v) {
					return
				}
			}
		}
	}
}

// Ranges yields the maximal runs of b in ascending order.
func (b Bitmap) Ranges() iter.Seq[Range] {
	return func(yield func(Range) bool) {
		for from := b.first; from < b.end; {
			r := b.nextRange(from)
			if !yield(r) {
				return
			}
			from = r.Last + 1
		}
	}
}

// nextRange returns the first run at or after from, which must be in the span.
func (b Bitmap) nextRange(from ID) Range {
	r := Range{First: from, Last: b.end - 1}
	if b.bits != nil {
		start, _ := b.bits.NextSet(uint(from - b.first))
		r.First = b.first + ID(start)
		if gap, ok := b.bits.NextClear(start); ok {
			r.Last = b.first + ID(gap) - 1
		}
	}
	return r
}

// Equal reports whether b and other hold the same vnodes.
func (b Bitmap) Equal(other Bitmap) bool {
	return b.first == other.first && b.end == other.end &&
		(b.bits == other.bits || b.bits != nil && other.bits != nil && b.bits.Equal(other.bits))
}

// Minus returns the vnodes of b that are not in other.
func (b Bitmap) Minus(other Bitmap) Bitmap {
	var rest []Range
	for v := range b.All() {
		if other.Has(v) {
			continue
		}
		if n := len(rest); n > 0 && rest[n-1].Last+1 == v {
			rest[n-1].Last = v
		} else {
			rest = append(rest, Range{v, v})
		}
	}
	return union(rest)
}

// String lists the runs of b, as in "0-3,9". An empty bitmap gives "".
func (b Bitmap) String() string {
	var runs []string
	for r := range b.Ranges() {
		runs = append(runs, r.text())
	}
	return strings.Join(runs, ",")
}
