// Package operation lets a system's clients run operations that its user has written in Go.
//
// An operation is one step of a plan, such as "c1 transfer a b 5". So a seed can draw operations,
// a file can hold them, the shrinker can remove them, and a story tells them by their own names.
package operation

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/internal/spelling"
	"github.com/txnsim/txnsim/sim"
)

// A Kind is an operation, without the code that runs it.
type Kind struct {
	// Name is its verb in a file: one word.
	Name   string
	Params []Param
	// Weight is how often a workload draws it, against the other kinds. Zero counts as one.
	Weight int
	// TakesTimeout says that its system can give it a deadline.
	TakesTimeout bool
}

// A Param says what one argument of an operation can be.
type Param struct {
	choices   []string
	low, high int
	unique    bool
}

// OneOf is an argument that is one of those words. A shrunk failure prefers the first.
func OneOf(choices ...string) Param {
	// Even with no words the list is not nil, or the argument would count as a number.
	return Param{choices: append([]string{}, choices...)}
}

// Between is a whole number from low to high. A shrunk failure prefers low.
func Between(low, high int) Param { return Param{low: low, high: high} }

// Unique is a whole number above zero that no other operation of a workload has.
func Unique() Param {
	const largest = 1<<31 - 1
	return Param{low: 1, high: largest, unique: true}
}

// mistake says why nothing could be drawn for the argument, or returns "".
func (p Param) mistake() string {
	size := p.high - p.low + 1
	switch {
	case p.choices != nil && len(p.choices) == 0:
		return "has no words to choose from"
	case p.high < p.low:
		return "has an empty range"
	case size <= 0: // it has overflowed
		return "has a range with more numbers than an int can count"
	}
	return ""
}

func (p Param) draw(c sim.Choices, serial *int) string {
	switch {
	case p.choices != nil:
		return sim.Pick(c, p.choices...)
	case p.unique:
		*serial++
		return strconv.Itoa(*serial)
	}
	return strconv.Itoa(sim.Between(c, p.low, p.high))
}

func (p Param) check(arg string) error {
	if p.choices != nil {
		if slices.Contains(p.choices, arg) {
			return nil
		}
		return spelling.Unknown("argument", arg, p.choices)
	}
	n, err := syntax.Int.Parse(arg)
	if err != nil {
		return err
	}
	return syntax.InRange("the argument", n, p.low, p.high)
}

// plainer returns the arguments to try in place of a valid one.
func (p Param) plainer(arg string) []string {
	if p.choices != nil {
		return p.choices[:max(slices.Index(p.choices, arg), 0)]
	}
	if p.unique || arg == strconv.Itoa(p.low) {
		return nil
	}
	return []string{strconv.Itoa(p.low)}
}

// Args are the arguments of one operation. Each fits its Param.
type Args []string

// Int returns an argument that is a number.
func (a Args) Int(i int) int {
	n, err := strconv.Atoi(a[i])
	if err != nil {
		panic(fmt.Sprintf("argument %d is %q, which is no number", i, a[i]))
	}
	return n
}

// Check returns the first mistake in a system's kinds.
func Check(kinds []Kind) error {
	if len(kinds) == 0 {
		return errors.New("there is no operation")
	}
	taken := map[string]bool{"wait": true}
	for _, kind := range kinds {
		verb := strings.ToLower(kind.Name)
		switch {
		case verb == "" || syntax.Quote(verb) != verb:
			return fmt.Errorf("the name of an operation must be one plain word, not %q", kind.Name)
		case taken[verb]:
			return fmt.Errorf("the name %q is taken", kind.Name)
		case kind.Weight < 0:
			return fmt.Errorf("the weight of %s is negative", kind.Name)
		}
		for i, param := range kind.Params {
			if mistake := param.mistake(); mistake != "" {
				return fmt.Errorf("argument %d of %s %s", i+1, kind.Name, mistake)
			}
		}
		taken[verb] = true
	}
	return nil
}
