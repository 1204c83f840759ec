package vnode

import (
	"cmp"
	"slices"
	"sort"

	"github.com/cockroachdb/errors"
)

// Run is a range of vnodes with one owner.
type Run[T comparable] struct {
	Range
	Owner T
}

// Mapping gives each vnode one owner. It is immutable and run-length encoded.
// The zero value has no vnodes.
type Mapping[T comparable] struct {
	runs []Run[T]
}

// NewMapping builds a mapping from runs that, in any order, cover the vnodes
// from 0 up exactly once. Adjacent runs with equal owners are merged. It
// neither changes nor keeps the slice.
func NewMapping[T comparable](runs []Run[T]) (Mapping[T], error) {
	if len(runs) == 0 {
		return Mapping[T]{}, errors.New("a mapping needs at least one vnode")
	}
	runs = slices.Clone(runs)
	slices.SortFunc(runs, func(a, b Run[T]) int { return cmp.Compare(a.First, b.First) })

	merged, next := runs[:0], ID(0)
	for _, r := range runs {
		if err := r.check(MaxCount); err != nil {
			return Mapping[T]{}, err
		}
		switch n := len(merged); {
		case r.First > next:
			return Mapping[T]{}, errors.Newf("vnode %d has no owner", next)
		case r.First < next:
			return Mapping[T]{}, errors.Newf("vnode %d has two owners: %v and %v", r.First, merged[n-1].Owner, r.Owner)
		case n > 0 && merged[n-1].Owner == r.Owner:
			merged[n-1].Last = r.Last
		default:
			merged = append(merged, r)
		}
		next = r.Last + 1
	}
	return Mapping[T]{runs: slices.Clip(merged)}, nil
}

// Count returns the number of vnodes.
func (m Mapping[T]) Count() int {
	if len(m.runs) == 0 {
		return 0
	}
	return int(m.runs[len(m.runs)-1].Last) + 1
}

// Owner returns the owner of v, or the zero T if v is out of range. It is a
// binary search, and does not allocate.
func (m Mapping[T]) Owner(v ID) T {
	i := sort.Search(len(m.runs), func(i int) bool { return m.runs[i].Last >= v })
	if i == len(m.runs) {
		var none T
		return none
	}
	return m.runs[i].Owner
}

// Runs returns the maximal runs in vnode order. The caller must not change them.
func (m Mapping[T]) Runs() []Run[T] { return m.runs }
