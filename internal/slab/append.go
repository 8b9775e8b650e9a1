package slab

import "slices"

// Append is the built-in append for a list that can become long. It doubles a full list, where the built-in
// would add a quarter, and so allocate five times the final size on the way.
func Append[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, len(list)+1)
	}
	return append(list, item)
}
