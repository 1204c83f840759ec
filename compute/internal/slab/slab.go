// Package slab allocates values side by side. A checkpoint visits every job of a worker, and costs
// mostly cache misses if their records are strewn among the engine's own.
package slab

const size = 32

// A Slab hands out values of one type. Its zero value is ready for use.
//
// One live value keeps its neighbours from being collected, so whatever is large must be taken out of
// a value that is done with.
type Slab[T any] struct{ free []T }

// New returns a pointer to a copy of value.
func (s *Slab[T]) New(value T) *T {
	if len(s.free) == 0 {
		s.free = make([]T, size)
	}
	p := &s.free[0]
	*p, s.free = value, s.free[1:]
	return p
}
