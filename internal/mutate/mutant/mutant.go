// Package mutant is the switch that mutated code calls. Only the overlay of internal/mutate imports it from the protocol.
// It keeps global state, so a process runs one seed at a time.
package mutant

import (
	"cmp"
	"os"
	"strconv"
)

// Variable is the environment variable that holds the number of the mutant that is on. Numbers start at 1.
const Variable = "TXNSIM_MUTANT"

// Most is the highest number of a mutant.
const Most = 1 << 13

var (
	active, _ = strconv.Atoi(os.Getenv(Variable))
	reached   [Most + 1]bool
)

// On notes that the run has come to where mutant n would change it, and reports whether n is on.
func On(n int) bool {
	reached[n] = true
	return n == active
}

// Compare is cmp.Compare, except that equal values give tie if mutant n is on.
func Compare[T cmp.Ordered](n, tie int, a, b T) int {
	if a == b && On(n) {
		return tie
	}
	return cmp.Compare(a, b)
}

// TakeReached returns the mutants that were reached since the last call.
func TakeReached() (numbers []int) {
	for n, was := range &reached {
		if was {
			numbers = append(numbers, n)
		}
	}
	clear(reached[:])
	return numbers
}

// A Run is the runner's answer for one seed.
type Run struct {
	// Failure is the kind that the fuzzer reports, or empty if it reports none.
	Failure      string
	Inconclusive bool
	Digest       string
	CPUSeconds   float64
	Reached      []int
}
