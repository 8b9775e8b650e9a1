package txn

import "cmp"

// A Scan asks for the pairs of a range.
type Scan struct {
	Range
	// Reverse goes from the end of the range down to its start.
	Reverse bool
	// Limit is the most pairs to return. Zero is no limit.
	Limit int
	// KeysOnly asks for pairs without their values.
	KeysOnly bool
}

// Compare orders two pairs as the scan returns them.
func (s Scan) Compare(a, b Pair) int {
	if s.Reverse {
		return cmp.Compare(b.Key, a.Key)
	}
	return cmp.Compare(a.Key, b.Key)
}

// Through returns the part of the range that the scan has covered once it has returned key.
func (s Scan) Through(key Key) Range {
	if s.Reverse {
		return Range{Start: key, End: s.End}
	}
	return Range{Start: s.Start, End: key.Next()}
}

// After returns what is left of the scan once it has covered the first part of its range, and whether any key is left.
func (s Scan) After(covered Range) (rest Scan, more bool) {
	if s.Reverse {
		s.End = covered.Start
		return s, s.Start < s.End
	}
	s.Start = covered.End
	return s, s.Start != "" && s.Contains(s.Start)
}

// DropValues empties the values of a scan's pairs, if it asks only for keys.
func (s Scan) DropValues(pairs []Pair) {
	for i := 0; s.KeysOnly && i < len(pairs); i++ {
		pairs[i].Value = ""
	}
}

// ContainsEnd reports whether the keys just below end are in r. An empty end is the end of all keys.
func (r Range) ContainsEnd(end Key) bool {
	return r.End == "" && end == "" || end != "" && r.Start < end && (r.End == "" || end <= r.End)
}
