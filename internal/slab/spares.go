package slab

// Spares are values that can be used again. They suit a value whose one owner knows when it is done with it.
type Spares[T any] struct{ values []*T }

// Take returns a value as its last owner left it, or else a zero one.
func (s *Spares[T]) Take() *T {
	last := len(s.values) - 1
	if last < 0 {
		return new(T)
	}
	value := s.values[last]
	s.values = s.values[:last]
	return value
}

// Return takes back a value that nothing will use any more.
func (s *Spares[T]) Return(value *T) { s.values = append(s.values, value) }
