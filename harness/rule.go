package harness

import (
	"fmt"

	"github.com/txnsim/txnsim/sim"
)

// ApplyRule returns the error of a user's rule, and its violation. A rule that panics fails its seed, and not the whole campaign.
func ApplyRule(checker, name string, holds func() error) (v Violation, err error) {
	v = Violation{Kind: name, Checker: checker}
	defer func() {
		if value := recover(); value != nil {
			panicked := sim.AsPanic(value)
			v.Kind = KindPanic
			err = fmt.Errorf("the rule %s: %w\n%s", name, panicked, panicked.Stack)
		}
		if err != nil {
			v.Message = err.Error()
		}
	}()
	return v, holds()
}
