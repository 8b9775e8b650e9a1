package defect

import (
	"math"
	"slices"
)

const wordBits = 64

// A Set is the defects that are on. The zero Set is empty, and two sets can be compared with ==.
type Set struct {
	// words has a bit for each value that a Defect can take.
	words [(math.MaxUint8 + 1) / wordBits]uint64
}

// SetOf returns the set of these defects.
func SetOf(defects ...Defect) Set {
	var s Set
	for _, d := range defects {
		s = s.With(d)
	}
	return s
}

// Has reports whether d is on.
func (s Set) Has(d Defect) bool { return s.words[d/wordBits]&(1<<(d%wordBits)) != 0 }

// HasAny reports whether one of these defects is on.
func (s Set) HasAny(defects ...Defect) bool { return slices.ContainsFunc(defects, s.Has) }

// With returns s with d on.
func (s Set) With(d Defect) Set {
	s.words[d/wordBits] |= 1 << (d % wordBits)
	return s
}

// Union returns the defects that are on in either set.
func (s Set) Union(other Set) Set {
	for i, word := range other.words {
		s.words[i] |= word
	}
	return s
}

// Without returns the defects of s that are not in the other set.
func (s Set) Without(other Set) Set {
	for i, word := range other.words {
		s.words[i] &^= word
	}
	return s
}

// Overlaps reports whether some defect is on in both sets.
func (s Set) Overlaps(other Set) bool { return s.Without(other) != s }
