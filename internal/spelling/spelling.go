// Package spelling words what many messages share: a count with its noun, and the error for an unknown name.
// That error suggests a valid name if one is close, and otherwise lists the choices.
package spelling

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	// longestCompared bounds the cost of a comparison, which is quadratic.
	longestCompared = 64
	// A close name is one edit away for about every lettersPerEdit letters, and never more than mostEdits.
	lettersPerEdit, mostEdits = 4, 3
	// A name shorter than shortestWord, such as s4, is one edit from many others.
	shortestWord = 3
	// mostListed is above the length of every built-in list. It limits lists of the user's own keys.
	mostListed = 200
)

// Spell returns name as valid spells it, whatever its letter case, or else the error of Unknown.
func Spell[Name ~string](kind, name string, valid []Name) (Name, error) {
	for _, candidate := range valid {
		if strings.EqualFold(string(candidate), name) {
			return candidate, nil
		}
	}
	return "", Unknown(kind, name, valid)
}

// Unknown returns the error for a name that is not valid. Kind is a noun, such as "probe".
func Unknown[Name ~string](kind, name string, valid []Name) error {
	if len(valid) == 0 {
		return fmt.Errorf("unknown %s %.64q", kind, name)
	}
	if meant, found := Suggest(name, valid); found {
		return fmt.Errorf("unknown %s %.64q; did you mean %.64q?", kind, name, meant)
	}
	var choices []string
	for _, choice := range valid[:min(len(valid), mostListed)] {
		choices = append(choices, fmt.Sprintf("%.64s", choice))
	}
	if len(valid) > mostListed {
		choices = append(choices, fmt.Sprintf("and %d more", len(valid)-mostListed))
	}
	return fmt.Errorf("unknown %s %.64q; the choices are %s", kind, name, strings.Join(choices, ", "))
}

// Suggest returns the valid name that name is a slip for: one that is a few edits away, or the only one that starts with it.
func Suggest[Name ~string](name string, valid []Name) (Name, bool) {
	name = fold(name)
	length := len([]rune(name))
	allowed := min(max((length+1)/lettersPerEdit, 1), mostEdits, length-1)
	least := Distance(name, valid)
	var nearest, longer []Name
	for _, candidate := range valid {
		folded := fold(string(candidate))
		// A word with up to a third of its letters left out, and no other slip, is still close.
		leftOut := len(folded) - len(name)
		shortened := least == leftOut && leftOut <= min(len(folded)/3, mostEdits)
		if (least <= allowed || shortened) && edits(name, folded) == least {
			nearest = append(nearest, candidate)
		}
		if strings.HasPrefix(folded, name) {
			longer = append(longer, candidate)
		}
	}
	isWord := length >= shortestWord
	switch {
	case len(nearest) == 1, len(nearest) > 1 && isWord:
		return nearest[0], true
	case len(longer) == 1 && isWord:
		return longer[0], true
	}
	return "", false
}

// Distance returns the fewest edits from name to a valid name, whatever the letter case.
func Distance[Name ~string](name string, valid []Name) int {
	least := math.MaxInt
	for _, candidate := range valid {
		least = min(least, edits(fold(name), fold(string(candidate))))
	}
	return least
}

func fold(name string) string { return strings.ToLower(name[:min(len(name), longestCompared)]) }

// edits is Levenshtein's distance, but a letter that is only out of place counts as one edit.
func edits(a, b string) int {
	const removeAndInsert = 2
	distance := levenshtein.ComputeDistance(a, b)
	if distance == removeAndInsert && slices.Equal(letters(a), letters(b)) {
		return 1
	}
	return distance
}

func letters(name string) []rune { return slices.Sorted(slices.Values([]rune(name))) }
