package scenarios

import (
	"context"
	"slices"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/scenarios/script"
)

// Drive implements harness.Driver. It runs a plan, and names the known holes behind its failure.
func (s *System) Drive(ctx context.Context, plan *harness.Plan, options harness.Options) (*harness.Result, error) {
	result, err := harness.Complete(ctx, plan, options)
	if err != nil {
		return nil, err
	}
	NameKnownHoles(plan, result, func(closed *harness.Plan, _ defect.Set) (*harness.Result, error) {
		return harness.Complete(ctx, closed, harness.Options{Allow: options.Allow, MaxEvents: options.MaxEvents})
	})
	return result, nil
}

// NameKnownHoles sets KnownDefect on each violation of a result that a known hole has caused. It changes no verdict.
//
// A violation's kind is no evidence, because a new bug can do the same harm as a known one. So a hole is named
// only if the run met it, on a transaction that the violation is about, and the violation is gone when the plan is
// run again with that hole closed. A rerun that ends in an error names nothing.
func NameKnownHoles(plan *harness.Plan, result *harness.Result, rerun func(closed *harness.Plan, holes defect.Set) (*harness.Result, error)) {
	if result.Verdict == checker.Pass {
		return
	}
	suspects := suspectedHoles(result)
	for _, hole := range suspects {
		closed, err := rerun(closeHoles(plan, defect.SetOf(hole)), defect.SetOf(hole))
		if err == nil {
			blame(hole, result, closed)
		}
	}
	// In a long run, two holes can each do the same kind of harm, so that closing one does not remove it.
	unexplained := slices.ContainsFunc(result.Violations, func(v harness.Violation) bool { return v.KnownDefect == nil })
	if !unexplained || len(suspects) < 2 {
		return
	}
	closed, err := rerun(closeHoles(plan, defect.SetOf(suspects...)), defect.SetOf(suspects...))
	if err != nil {
		return
	}
	for _, hole := range suspects {
		blame(hole, result, closed)
	}
}

// suspectedHoles returns each hole that the run met, once.
func suspectedHoles(result *harness.Result) []defect.Defect {
	var holes []defect.Defect
	for _, suspect := range result.Suspects {
		hole, found := defect.Lookup(suspect.Defect)
		if found && !slices.Contains(holes, hole) {
			holes = append(holes, hole)
		}
	}
	return holes
}

// closeHoles returns a copy of a plan that has run, with the same defects but for those.
func closeHoles(plan *harness.Plan, holes defect.Set) *harness.Plan {
	settings, _ := script.Config(plan) // The plan has run, so its settings are valid.
	remaining := settings.ActiveDefects().Without(holes)
	closed := plan.Clone()
	closed.Settings = append(closed.Settings, harness.Setting{Name: "rules", Value: config.Repaired.String()})
	closed.Defects = nil
	for _, entry := range defect.Catalogue() {
		if remaining.Has(entry.Defect) {
			closed.Defects = append(closed.Defects, entry.Name)
		}
	}
	return closed
}

// blame names a hole on the violations that it explains, given the result of a run in which it was closed.
func blame(hole defect.Defect, result, closed *harness.Result) {
	cause := harness.KnownDefect{Name: hole.String(), Upstream: hole.Entry().Upstream}
	cured := closed.Verdict == checker.Pass
	if result.Verdict == checker.Unknown && cured && result.KnownDefect == nil {
		result.Blame(cause)
	}
	// Where no violation says which transactions it is about, as an unmet expectation does not, the rerun alone decides.
	anonymous := !slices.ContainsFunc(result.Violations, func(v harness.Violation) bool { return len(v.Txns) > 0 })
	atRisk := func(v harness.Violation) bool { return anonymous || putAtRisk(hole, result.Suspects, v) }
	if !slices.ContainsFunc(result.Violations, atRisk) {
		return
	}
	for i := range result.Violations {
		v := &result.Violations[i]
		remains := slices.ContainsFunc(closed.Violations, func(other harness.Violation) bool { return other.Kind == v.Kind })
		// One harm shows in several violations. If the rerun passes, those that name no transaction follow from it.
		explained := atRisk(*v) || cured && len(v.Txns) == 0
		if v.KnownDefect == nil && explained && !remains && closed.Verdict != checker.Unknown {
			v.Blame(cause)
		}
	}
}

// putAtRisk reports whether the run met the hole on one of the transactions that a violation is about.
func putAtRisk(hole defect.Defect, suspects []harness.Suspect, v harness.Violation) bool {
	return slices.ContainsFunc(suspects, func(s harness.Suspect) bool {
		return s.Defect == hole.String() && (s.Txn == 0 || slices.Contains(v.Txns, s.Txn))
	})
}
