package shrink

import (
	"context"
	"fmt"
	"strings"

	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/script"
)

// finish measures the best scenario, and gives it its comments.
func (z *shrinker) finish() *Result {
	z.state, z.ctx = z.best, context.WithoutCancel(z.ctx)
	_, failing := z.count(z.s, Seeds, 0)
	s := z.s.Clone()
	steps := lines(s)
	s.Comments = append(wrap(z.violation.String()), fmt.Sprintf("Fails under %d of %d seeds.", failing, Seeds))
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

// wrap breaks text into lines of a comment.
func wrap(text string) []string {
	const width = 118
	lines := []string{""}
	for word := range strings.FieldsSeq(text) {
		switch last := &lines[len(lines)-1]; {
		case *last == "":
			*last = word
		case len(*last)+1+len(word) > width:
			lines = append(lines, word)
		default:
			*last += " " + word
		}
	}
	return lines
}
