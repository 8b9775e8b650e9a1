package story

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/harness/syntax"
)

// An otherRun is the run that a story compares its own with.
type otherRun struct {
	plan *harness.Plan
	run  *transcript.Transcript
	// label starts a sentence about it, such as "Without the defect". ownLabel does the same for the story's own run.
	label, ownLabel string
	// sameSteps is set if only defects or holes differ, so that the two runs are the same until one of those acts.
	sameSteps bool
	// withoutDefects is the run without the defects, if that breaks a rule too and so was passed over.
	withoutDefects *otherRun
}

// asWritten is the label of the story's own run, unless its defects are what the other lacks.
const asWritten = "As written"

// chooseOther returns the run to compare with, or nil.
func (o Options) chooseOther(ctx context.Context, run *transcript.Transcript) (*otherRun, error) {
	if o.namesOther() {
		named := o.named(run.Plan)
		if err := named.plan.Validate(); err != nil {
			return nil, fmt.Errorf("the run to compare with: %w", err)
		}
		return named.record(ctx, run.Purpose)
	}
	if len(run.Plan.Defects) == 0 {
		return repairedOrNearest(ctx, run)
	}
	twin, err := withoutDefects(run.Plan).record(ctx, run.Purpose)
	if err != nil || len(twin.violations()) == 0 {
		return twin, err
	}
	nearest, err := repairedOrNearest(ctx, run)
	if nearest == nil {
		return twin, err
	}
	nearest.withoutDefects = twin
	return nearest, nil
}

// repairedOrNearest returns a run that passes where this one fails, or nil.
func repairedOrNearest(ctx context.Context, run *transcript.Transcript) (*otherRun, error) {
	if run.Repair == nil || !slices.ContainsFunc(run.Result.Violations, func(v harness.Violation) bool { return !byScript(v) }) {
		return nearestPassing(ctx, run)
	}
	repaired, err := Options{Against: []harness.Setting{*run.Repair}}.named(run.Plan).record(ctx, run.Purpose)
	if err != nil {
		return nil, err
	}
	if len(repaired.violations()) > 0 {
		return nearestPassing(ctx, run)
	}
	repaired.sameSteps = true
	return repaired, nil
}

func (o Options) namesOther() bool { return len(o.Against) > 0 || o.AgainstSeed != nil }

func (o Options) named(plan *harness.Plan) *otherRun {
	other := &otherRun{plan: plan.Clone(), ownLabel: asWritten}
	var changes []string
	for _, setting := range o.Against {
		other.plan.Settings = append(other.plan.Settings, setting)
		changes = append(changes, syntax.QuotePair(setting.Name, setting.Value))
	}
	if o.AgainstSeed != nil {
		other.plan.Seed = *o.AgainstSeed
		changes = append(changes, fmt.Sprint("seed ", other.plan.Seed))
	}
	other.label = "With " + strings.Join(changes, " and ")
	other.plan.Steps = slices.DeleteFunc(other.plan.Steps, expectsViolation)
	return other
}

func withoutDefects(plan *harness.Plan) *otherRun {
	defects := "the defect"
	if len(defectLines(plan)) > 1 {
		defects = "the defects"
	}
	other := &otherRun{plan: plan.Clone(), label: "Without " + defects, ownLabel: "With " + defects, sameSteps: true}
	other.plan.Defects = nil
	return other
}

// record runs the plan. It keeps what a comparison needs, whatever the purpose.
func (o *otherRun) record(ctx context.Context, purpose transcript.Purpose) (*otherRun, error) {
	run, err := transcript.Of(ctx, o.plan, min(purpose, transcript.ForText))
	if err != nil {
		return nil, err
	}
	o.run = run
	return o, nil
}

// violations leaves out the script's expectations, which were written for the story's own run.
func (o *otherRun) violations() []harness.Violation {
	return slices.DeleteFunc(slices.Clone(o.run.Result.Violations), byScript)
}

func byScript(v harness.Violation) bool { return v.Checker == harness.ByScript }

// ending says how the run ends.
func (o *otherRun) ending() string {
	violations := o.violations()
	switch {
	case len(violations) > 0:
		return "a rule is still broken: " + violations[0].Kind
	case o.run.Result.Verdict == checker.Unknown:
		return "the run is inconclusive"
	case !o.sameSteps && o.run.Result.Verdict == checker.Fail:
		return "only the script's expectations fail"
	}
	return "no rule is broken"
}
