// Package slab spares the allocator most of its calls for short-lived values.
package slab

// Blocks double between these numbers of values, since most owners need few.
const smallest, largest = 4, 32

// An Of cuts zero values of T from larger blocks. The zero Of is ready to use.
//
// No value is ever reused. One that stays alive keeps its whole block alive, so blocks are small.
type Of[T any] struct {
	block []T
	used  int
}

// New returns a pointer to a zero T.
func (s *Of[T]) New() *T {
	if s.used == len(s.block) {
		s.grow(1)
	}
	s.used++
	return &s.block[s.used-1]
}

// Make returns n zero values. An append to them cannot reach any others.
func (s *Of[T]) Make(n int) []T {
	if s.used+n > len(s.block) {
		s.grow(n)
	}
	s.used += n
	return s.block[s.used-n : s.used : s.used]
}

func (s *Of[T]) grow(least int) {
	doubled := min(max(2*len(s.block), smallest), largest)
	s.block = make([]T, max(doubled, least))
	s.used = 0
}
