// Package spelling suggests names for misspelt ones.
package spelling

import (
	"slices"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the first of the names that is fewest edits from name.
func Nearest[Name ~string](name string, names []Name) Name {
	name = name[:min(len(name), 64)] // the cost is quadratic, and the name may come from a file
	return slices.MinFunc(names, func(a, b Name) int {
		return levenshtein.ComputeDistance(name, string(a)) - levenshtein.ComputeDistance(name, string(b))
	})
}
