package story

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/sim"
)

// The search for a passing run gives up after so many plans, or so many events in all. It counts no time, so a story is the same everywhere.
const mostNeighbours, mostSearchEvents = 200, 1_000_000

// nearestPassing returns a run that passes, and whose plan differs from a failing one's by a single step, or nil.
func nearestPassing(ctx context.Context, run *transcript.Transcript) (*otherRun, error) {
	violations := run.Result.Violations
	if len(violations) == 0 {
		return nil, nil
	}
	// If only an expectation failed, the other run must meet it. Otherwise the expectations may describe the failure itself.
	mustMeetExpectations := byScript(violations[0])
	tried := 0
	var events uint64
	for other := range neighbours(run.Plan) {
		if other.plan.Validate() != nil {
			continue
		}
		tried++
		if tried > mostNeighbours || events >= mostSearchEvents {
			break
		}
		result, err := harness.Run(ctx, other.plan, harness.Options{MaxEvents: mostSearchEvents - events})
		if errors.Is(err, sim.ErrLimit) {
			break
		}
		if err != nil {
			return nil, err
		}
		events += result.Events
		onlyExpectationsFail := !slices.ContainsFunc(result.Violations, func(v harness.Violation) bool { return !byScript(v) })
		if result.Verdict == checker.Pass || !mustMeetExpectations && result.Verdict == checker.Fail && onlyExpectationsFail {
			return other.record(ctx, run.Purpose)
		}
	}
	return nil, nil
}

// neighbours yields the plans that are one edit away, those that say most first. Leaving out a fault or changing an order keeps all
// that the clients ask, while leaving out a client's step may only hide the failure. Within each kind, a later edit keeps more of the run.
func neighbours(plan *harness.Plan) iter.Seq[*otherRun] {
	steps := slices.DeleteFunc(slices.Clone(plan.Steps), expectsViolation)
	edits := []func([]harness.Step, int) ([]harness.Step, string){withoutDisturbance, swapped, withoutClientStep}
	return func(yield func(*otherRun) bool) {
		for _, edit := range edits {
			for i := range slices.Backward(steps) {
				edited, label := edit(steps, i)
				if label == "" {
					continue
				}
				neighbour := *plan
				neighbour.Steps = edited
				if !yield(&otherRun{plan: &neighbour, label: label, ownLabel: asWritten}) {
					return
				}
			}
		}
	}
}

func expectsViolation(step harness.Step) bool {
	_, expects := step.Action.(harness.ExpectViolation)
	return expects
}

// editable reports whether a step may be moved or left out. One that the seed fills in stands for many, so it is no small edit.
func editable(step harness.Step) bool {
	traits := step.Innermost().Traits()
	return !traits.Expects && !traits.Generates
}

func clientOf(step harness.Step) string { return step.Innermost().Traits().Client }

func withoutDisturbance(steps []harness.Step, i int) ([]harness.Step, string) {
	if clientOf(steps[i]) != "" || !editable(steps[i]) {
		return nil, ""
	}
	return without(steps, i)
}

func withoutClientStep(steps []harness.Step, i int) ([]harness.Step, string) {
	if clientOf(steps[i]) == "" || steps[i].Innermost().Tests() {
		return nil, ""
	}
	return without(steps, i)
}

func without(steps []harness.Step, i int) ([]harness.Step, string) {
	return slices.Concat(steps[:i], steps[i+1:]), "Without " + quoteStep(steps[i])
}

// swapped moves a step before the one above it, unless both are one client's.
func swapped(steps []harness.Step, i int) ([]harness.Step, string) {
	if i == 0 || !editable(steps[i]) || !editable(steps[i-1]) || clientOf(steps[i]) != "" && clientOf(steps[i]) == clientOf(steps[i-1]) {
		return nil, ""
	}
	edited := slices.Clone(steps)
	edited[i-1], edited[i] = edited[i], edited[i-1]
	return edited, fmt.Sprintf("With %s before %s", quoteStep(steps[i]), quoteStep(steps[i-1]))
}

func quoteStep(step harness.Step) string {
	text := "`" + transcript.Clip(step.Action.String()) + "`"
	if step.Line > 0 {
		text += fmt.Sprintf(" (line %d)", step.Line)
	}
	return text
}
