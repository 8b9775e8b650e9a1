package shrink

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/sim"
)

// noWorseThanInput returns the first of the results that is neither longer than the input nor fails under fewer seeds.
// If none is, it reduces the input again, by only such edits as keep all of its failing seeds.
func (s *Search) noWorseThanInput(results ...*failure) *failure {
	for _, f := range results {
		if !s.worseThanInput(f) {
			return f
		}
	}
	s.startFrom(s.input)
	s.tactic = tactic{commonFrom: 1, keepSeeds: s.measure(s.input)}
	s.budget.withReserve(descentShare, s.reduceFully)
	untidy := s.saved
	s.startFrom(untidy)
	s.budget.withReserve(tidyingShare, s.tidy)
	for _, f := range []*failure{s.saved, untidy} {
		if !s.worseThanInput(f) {
			return f
		}
	}
	return s.input
}

func (s *Search) worseThanInput(f *failure) bool {
	// Steps that were written out are worth more lines than the workload had, but only while a person can read them.
	const mostLinesWrittenOut = 3 * readableLines
	if f.length() > s.input.length() || countLines(f.plan) > max(countLines(s.input.plan), mostLinesWrittenOut) {
		return true
	}
	if s.measure(f) == Seeds || s.measure(f) == notMeasured {
		return false
	}
	return s.measure(f) < s.measure(s.input)
}

// length counts lines. A workload or random faults also count as the steps that they stand for.
func (f *failure) length() int {
	const stepsPerFault = 2 // its beginning and its end
	n := countLines(f.plan)
	for _, step := range f.plan.Steps {
		if traits := step.Innermost().Traits(); traits.Generates {
			n += traits.Operations
		}
	}
	if isGenerated(f.plan) {
		n += stepsPerFault * f.counts.Faults
	}
	return n
}

// notMeasured stands for the count of a plan whose runs are too long to make after an interruption.
const notMeasured = -1

// measure counts the failing seeds as a user would: with no tight limit on a run, and wherever in it the violation comes.
func (s *Search) measure(f *failure) int {
	if n, known := s.measured[f]; known {
		return n
	}
	s.measured[f] = notMeasured
	failing := 0
	s.whileFinishing(f, func() {
		for seed := sim.Seed(1); seed <= Seeds; seed++ {
			run := s.run(withSeed(f.plan, seed), harness.Options{MaxEvents: s.generousLimit()})
			if s.ctx.Err() != nil {
				return
			}
			if run != nil && slices.ContainsFunc(run.Violations, s.goal.matches) {
				failing++
			}
		}
		s.measured[f] = failing
	})
	return s.measured[f]
}

// whileFinishing makes f the current failure for some last runs. An interruption stops those only if they are long.
func (s *Search) whileFinishing(f *failure, runs func()) {
	const quickEvents = 2 * hugeEvents
	ctx, before := s.ctx, s.progress
	s.current = f
	if f.counts.Events <= quickEvents {
		s.ctx = context.WithoutCancel(ctx)
	}
	runs()
	s.ctx, s.progress = ctx, before
}

// describe gives a failure's plan its comments.
func (s *Search) describe(f *failure) *Result {
	const commentWidth = 118
	result := &Result{Scenario: f.plan.Clone(), Violation: f.violation, Steps: countLines(f.plan), FailingSeeds: max(s.measure(f), 0)}
	what := strings.Split(wordwrap.WrapString(f.violation.String(), commentWidth), "\n")
	result.Scenario.Comments = slices.Concat(what, s.claims(f), []string{"Shrunk by txnsim " + harness.Version() + "."})
	return result
}

func (s *Search) claims(f *failure) []string {
	if s.measure(f) == notMeasured {
		return []string{"Shrinking was interrupted, and other seeds were not tried."}
	}
	claims := []string{fmt.Sprintf("Fails under %d of %d seeds.", s.measure(f), Seeds)}
	s.whileFinishing(f, func() {
		if s.passesControl(f.plan, withoutDefects) {
			claims[0] += " Passes without its defect line."
		}
	})
	if len(s.allow) > 0 {
		claims = append(claims, "It was shrunk with these violations allowed: "+strings.Join(s.allow, ", ")+".")
	}
	return claims
}

// countLines counts the steps, set-up included, of a plan that has no comments.
func countLines(plan *harness.Plan) int {
	return len(strings.FieldsFunc(plan.String(), func(r rune) bool { return r == '\n' }))
}
