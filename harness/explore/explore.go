// Package explore tries every order of a small scenario, with a bound on faults.
//
// It runs the scenario stepwise (see [harness.Stepwise]), so an order is a script like any other, and replays from a file.
// Each client's steps keep their order, and so do the other steps among themselves.
// Orders that differ only in moves which touch nothing in common are tried once.
package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
)

// Limits, far above what can be explored to its end.
const (
	MaxFaults = 10
	MaxSteps  = 200
)

// Options bound a search.
type Options struct {
	// Faults is the most faults in one order.
	Faults int
	// Allow names the kinds of violation that do not count as failures.
	Allow []string
	// FailFast ends the search at the first order that fails.
	FailFast bool
	// KeepCommuting tries even the orders that differ only in moves which touch nothing in common, or in the round of a poll.
	KeepCommuting bool
	// Progress, if set, is shown the report so far after each order.
	Progress func(*Report)
}

// A Report is what came of a search.
type Report struct {
	Verdict checker.Verdict `json:"verdict"`
	// Reason says why a verdict is unknown.
	Reason string `json:"reason,omitempty"`
	// Complete says that every order within the bound was tried.
	Complete bool `json:"complete"`
	// Covers says in words which orders those are.
	Covers    string `json:"covers"`
	Faults    int    `json:"faults"`
	Schedules int    `json:"schedules"`
	// Outcomes has every distinct outcome, in the order of discovery. Failures has those of them that fail.
	Outcomes []*Outcome `json:"outcomes"`
	Failures []*Outcome `json:"failures"`
	Version  string     `json:"version"`
}

// An Outcome is the results of a scenario's steps, with the final values and the verdict.
type Outcome struct {
	// Results has each step that has a result, as "STEP => RESULT", in the scenario's order.
	Results []string        `json:"results"`
	Final   string          `json:"final"`
	Verdict checker.Verdict `json:"verdict"`
	Reason  string          `json:"reason,omitempty"`
	// Violation is set if the verdict is a failure.
	Violation *harness.Violation `json:"violation,omitempty"`
	// Schedules counts the orders that gave it. In a search that stopped early, it is zero if only a random order did.
	Schedules int `json:"schedules"`
	// Faults is the fewest that it needs.
	Faults int `json:"faults"`
	// Scenario replays the shortest such order, and File is where a command has saved it.
	Scenario *harness.Plan `json:"-"`
	File     string        `json:"file,omitempty"`
}

func (o *Outcome) key() string {
	parts := append(slices.Clone(o.Results), o.Final, string(o.Verdict))
	if o.Violation != nil {
		parts = append(parts, o.Violation.Kind)
	}
	return strings.Join(parts, "\n")
}

// Explore searches the orders of a plan. If ctx ends first, it reports what it has found, and that is no pass.
func Explore(ctx context.Context, plan *harness.Plan, options Options) (*Report, error) {
	if err := check(plan, options); err != nil {
		return nil, err
	}
	s := &search{scenario: newScenario(plan, options.Faults), options: options, byKey: map[string]*Outcome{}}
	s.report = Report{Faults: options.Faults, Covers: s.covers(), Outcomes: []*Outcome{}, Failures: []*Outcome{}, Version: harness.Version()}

	// Fewer faults go first, so that a search which is cut short has found the plainest outcomes.
	complete := true
	for budget := 0; complete && budget <= options.Faults; budget++ {
		var err error
		complete, err = s.tryAll(ctx, budget)
		if err != nil && !errors.Is(err, ctx.Err()) {
			return nil, err
		}
	}
	s.report.Complete = complete && !s.tooLong
	if err := s.confirmFailures(context.WithoutCancel(ctx)); err != nil {
		return nil, err
	}
	s.decide()
	return &s.report, nil
}

// confirmFailures runs each failure from its file, as a user will. That also lets the system name a known defect behind it.
func (s *search) confirmFailures(ctx context.Context) error {
	for _, outcome := range s.report.Failures {
		result, err := harness.Run(ctx, outcome.Scenario, harness.Options{Allow: s.options.Allow})
		if err != nil {
			return err
		}
		cause, failed := result.Cause()
		if !failed {
			return errNotRepeatable
		}
		outcome.Violation = &cause
		first, _, _ := strings.Cut(cause.String(), "\n")
		outcome.Scenario.Comments = append(outcome.Scenario.Comments, first)
	}
	return nil
}

func check(plan *harness.Plan, options Options) error {
	if err := plan.Validate(); err != nil {
		return err
	}
	_, inexact := plan.System.(harness.Inexact)
	switch {
	case inexact:
		return errors.New("explore needs a system whose runs repeat exactly")
	case options.Faults < 0 || options.Faults > MaxFaults:
		return fmt.Errorf("the number of faults must be from 0 to %d", MaxFaults)
	case len(plan.Steps) > MaxSteps:
		return fmt.Errorf("%s: explore takes at most %d steps", plan.Name, MaxSteps)
	}
	for _, step := range plan.Steps {
		if reason := unfit(step); reason != "" {
			return &harness.Error{File: plan.Name, Line: step.Line, Err: fmt.Errorf("explore cannot take %q: %s", step.Action, reason)}
		}
	}
	return nil
}

// unfit says why a step cannot be explored, or returns "".
func unfit(step harness.Step) string {
	const fixesOrder = "it fixes an order, and explore tries them all"
	_, isRule := harness.FaultOf[faults.Rule](step)
	_, isFlaky := harness.FaultOf[faults.Flaky](step)
	_, isSlow := harness.FaultOf[faults.SlowLink](step)
	switch step.Action.(type) {
	case harness.Armed, harness.Stepwise:
		return fixesOrder
	}
	switch {
	case isRule || isSlow:
		return fixesOrder
	case isFlaky || step.Traits().Generates:
		return "the seed decides what it does; write the steps out, and ask for a number of faults"
	}
	return ""
}

type search struct {
	*scenario
	options Options
	report  Report
	byKey   map[string]*Outcome
	// tooLong is set once an order has been abandoned for its length.
	tooLong bool
}

// tryAll tries every order with that many faults, and reports whether it got to the end.
// The shares run side by side, a few orders at a time, and are read in turn. So the report does not depend on the cores.
func (s *search) tryAll(ctx context.Context, budget int) (complete bool, err error) {
	shares := s.divide(budget)
	for len(shares) > 0 {
		var running sync.WaitGroup //simvet:ignore each share has runs of its own, and the shares are read in a fixed order
		for _, share := range shares {
			running.Go(func() { share.goOn(ctx) })
		}
		running.Wait()
		for _, share := range shares {
			for _, t := range share.tried {
				if s.options.FailFast && len(s.report.Failures) > 0 {
					return false, nil
				}
				s.add(t)
			}
			err = cmp.Or(err, share.err)
		}
		if err != nil {
			return false, err
		}
		shares = slices.DeleteFunc(shares, func(share *share) bool { return share.done })
	}
	return true, nil
}

// add puts one order into the report.
func (s *search) add(t tried) {
	s.tooLong = s.tooLong || t.tooLong
	if t.outcome != nil {
		known := s.addOutcome(t.outcome, t.steps)
		if !t.sampled {
			s.report.Schedules++
			known.Schedules++
		}
	}
	if s.options.Progress != nil {
		s.options.Progress(&s.report)
	}
}

// addOutcome returns the report's entry for an outcome, which keeps the plainest order that gives it.
func (s *search) addOutcome(outcome *Outcome, steps []harness.Step) *Outcome {
	known := s.byKey[outcome.key()]
	if known == nil {
		known = outcome
		s.byKey[outcome.key()] = known
		s.report.Outcomes = append(s.report.Outcomes, known)
		if known.Verdict == checker.Fail {
			s.report.Failures = append(s.report.Failures, known)
		}
	}
	if known == outcome || cmp.Or(outcome.Faults-known.Faults, len(steps)-len(known.Scenario.Steps)) < 0 {
		known.Faults = outcome.Faults
		known.Scenario = s.replay(steps)
	}
	return known
}

// replay returns the plan that takes those steps.
func (s *search) replay(steps []harness.Step) *harness.Plan {
	plan := *s.plan
	plan.Steps = steps
	plan.Comments = []string{fmt.Sprintf("One order of a scenario, saved by txnsim %s.", harness.Version())}
	return &plan
}

func (s *search) decide() {
	r := &s.report
	unknown := slices.IndexFunc(r.Outcomes, func(o *Outcome) bool { return o.Verdict == checker.Unknown })
	r.Verdict = checker.Unknown
	switch {
	case len(r.Failures) > 0:
		r.Verdict = checker.Fail
	case s.tooLong:
		r.Reason = fmt.Sprintf("an order had not ended after %d moves", maxMoves)
	case !r.Complete:
		r.Reason = "the search stopped before it had tried every order"
	case unknown >= 0:
		r.Reason = r.Outcomes[unknown].Reason
	default:
		r.Verdict = checker.Pass
	}
}

func (s *search) covers() string {
	text := "every order of the steps and of " + s.guide.Covers + ", with no timer firing while anything else can happen"
	if s.options.Faults == 0 {
		return text + ", and no fault"
	}
	return fmt.Sprintf("%s, and up to %d of these faults: one of those messages is lost, a request or a stage waits past a timeout "+
		"(of the rounds in which a client only polls, it comes in the first), a client crashes, "+
		"a server that one of those has reached crashes and restarts", text, s.options.Faults)
}
