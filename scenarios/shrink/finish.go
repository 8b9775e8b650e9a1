package shrink

import (
	"context"
	"fmt"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/script"
)

// finish measures the best scenario, and gives it its comments.
func (z *shrinker) finish() *Result {
	const width = 118
	z.state, z.ctx = z.best, context.WithoutCancel(z.ctx)
	_, failing := z.count(z.s, Seeds, 0) // an earlier count may have been interrupted
	s := z.s.Clone()
	steps := lines(s)
	s.Comments = append(strings.Split(wordwrap.WrapString(z.violation.String(), width), "\n"), fmt.Sprintf("Fails under %d of %d seeds.", failing, Seeds))
	if z.passesWithoutDefects(z.s) {
		s.Comments[len(s.Comments)-1] += " Passes without its defect line."
	}
	if run := z.run(s, scenarios.Options{}); run != nil && len(run.Allowed) > 0 {
		s.Comments = append(s.Comments, "It was shrunk with these violations allowed: "+strings.Join(z.allow, ", ")+".")
	}
	s.Comments = append(s.Comments, "Shrunk by txnsim "+scenarios.Version()+".")
	return &Result{Scenario: s, Violation: z.violation, Steps: steps, FailingSeeds: failing}
}

// lines counts the steps, set-up included, of a scenario that has no comments.
func lines(s *script.Scenario) int {
	return len(strings.FieldsFunc(s.String(), func(r rune) bool { return r == '\n' }))
}
