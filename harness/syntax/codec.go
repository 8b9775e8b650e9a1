package syntax

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/txnsim/txnsim/internal/spelling"
)

// MaxDuration is the longest duration that a step can name.
const MaxDuration = 1000 * time.Hour

// A Codec converts one type of value to and from its word.
type Codec[T any] struct {
	Parse  func(string) (T, error)
	Format func(T) string
}

// The codecs of plain values.
var (
	Int      = Codec[int]{parseInt, strconv.Itoa}
	Percent  = Codec[int]{parsePercent, strconv.Itoa}
	Float    = Codec[float64]{parseFloat, formatFloat}
	Duration = Codec[time.Duration]{parseDuration, time.Duration.String}
)

// Text is the codec of any text.
func Text[T ~string]() Codec[T] {
	parse := func(text string) (T, error) { return T(text), nil }
	return Codec[T]{parse, sprint[T]}
}

// Uint is the codec of an unsigned number.
func Uint[T ~uint64]() Codec[T] {
	parse := func(text string) (T, error) {
		n, err := strconv.ParseUint(text, 10, 64)
		return T(n), numberError(text, err)
	}
	return Codec[T]{parse, sprint[T]}
}

// Enum converts values by the names that they print as, in any letter case. Kind is a noun, such as "commit mode".
func Enum[T any](kind string, values ...T) Codec[T] {
	parse := func(name string) (value T, err error) {
		names := make([]string, len(values))
		for i, v := range values {
			names[i] = sprint(v)
		}
		name, err = spelling.Spell(kind, name, names)
		if err != nil {
			return value, err
		}
		return values[slices.Index(names, name)], nil
	}
	return Codec[T]{parse, sprint[T]}
}

func sprint[T any](value T) string { return fmt.Sprint(value) }

// parseInt reads 32 bits, so that every platform takes the same files.
func parseInt(text string) (int, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	return int(n), numberError(text, err)
}

func numberError(text string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, strconv.ErrRange):
		return fmt.Errorf("%.64s is past the limit", text)
	}
	return fmt.Errorf("%.64q is not a whole number", text)
}

func parsePercent(text string) (int, error) { return parseInt(strings.TrimSuffix(text, "%")) }

func parseFloat(text string) (float64, error) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, fmt.Errorf("%.64q is not a number", text)
	}
	return x, nil
}

func formatFloat(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(text))
	if err != nil {
		return 0, fmt.Errorf("%.64q is not a duration such as 250ms or 1m30s, of at most %s", text, MaxDuration)
	}
	return d, nil
}

// InRange returns an error unless n is from low to high. NaN is in no range.
func InRange[T int | float64 | time.Duration](what string, n, low, high T) error {
	if n >= low && n <= high {
		return nil
	}
	return fmt.Errorf("%s must be from %v to %v, not %v", what, low, high, n)
}
