package script

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// An Error is a mistake in a scenario, and where it is.
type Error struct {
	File string
	Line int // zero if the mistake is on no line of a file
	Err  error
}

func (e *Error) Error() string {
	file := cmp.Or(e.File, "scenario")
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", file, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", file, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Nearest returns the valid name that takes the fewest edits to reach from name, whatever the letter case.
// It returns "" if there are none.
func Nearest(name string, valid []string) string {
	nearest, least := "", math.MaxInt
	for _, candidate := range valid {
		if d := distance(name, candidate); d < least {
			nearest, least = candidate, d
		}
	}
	return nearest
}

// gap is the distance from name to the nearest valid one.
func gap(name string, valid []string) int { return distance(name, Nearest(name, valid)) }

func distance(a, b string) int {
	// The cost is quadratic, and no name worth suggesting is longer.
	clip := func(s string) string { return strings.ToLower(s[:min(len(s), 64)]) }
	return levenshtein.ComputeDistance(clip(a), clip(b))
}

// Unknown returns the error for a name that is not valid, with the nearest that is. Kind is a noun, such as "probe".
func Unknown(kind, name string, valid []string) error {
	if len(valid) == 0 {
		return fmt.Errorf("unknown %s %.64q", kind, name)
	}
	return fmt.Errorf("unknown %s %.64q; did you mean %.64q?", kind, name, Nearest(name, valid))
}

// Spell returns name as valid spells it, whatever its letter case, or else the error of Unknown.
func Spell(kind, name string, valid []string) (string, error) {
	if i := indexFold(valid, name); i >= 0 {
		return valid[i], nil
	}
	return "", Unknown(kind, name, valid)
}

func indexFold(names []string, name string) int {
	return slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

// A sticky keeps the first of its errors, so that a sequence of checks needs one test at its end.
type sticky struct{ err error }

func (s *sticky) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *sticky) failf(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
}
