package harness

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/sim"
)

// findings are what a run has turned up so far.
type findings struct {
	violations []Violation
	tested     int         // counts the expectations
	unmet      []Violation // those of them that did not hold
	noted      map[string]bool
}

// Violate reports a broken rule. One with no time happened now.
func (e *Env) Violate(v Violation) {
	v.At = cmp.Or(v.At, e.Sim.Now())
	e.violations = append(e.violations, v)
}

// Objected reports whether the run has had an unmet expectation, or a violation of a kind that is not allowed.
func (e *Env) Objected() bool {
	counts := func(v Violation) bool { return !slices.Contains(e.Options.Allow, v.Kind) }
	return slices.ContainsFunc(e.violations, counts) || slices.ContainsFunc(e.unmet, counts)
}

// Tested reports that a step's expectation was tested. Instead is empty if it held, and otherwise says what was so.
func (e *Env) Tested(step Step, instead string) {
	e.tested++
	if instead != "" {
		e.failExpectation(step, instead)
	}
}

func (e *Env) failExpectation(step Step, instead string) {
	e.unmet = append(e.unmet, Violation{Kind: KindExpectation, Checker: ByScript, At: e.Sim.Now(), Message: e.Where(step) + ": " + instead})
}

// Stuck reports a lack of progress after the faults ended. If that kind is allowed the run goes on, so that it hides no other.
func (e *Env) Stuck(what string) {
	message := fmt.Sprintf("%s after the faults ended, %s", e.timing.Patience, what)
	if e.timing.Impossible != "" {
		e.GiveUp(message)
		return
	}
	e.Violate(Violation{Kind: KindNoProgress, Checker: ByProgress, Message: message})
	e.gaveUp = !slices.Contains(e.Options.Allow, KindNoProgress)
}

// GiveUp says that the run cannot go on. Unless something has failed, it is inconclusive.
func (e *Env) GiveUp(reason string) {
	e.gaveUp = true
	if e.timing.Impossible != "" {
		reason += "; " + e.timing.Impossible
	}
	e.Inconclusive(reason)
}

// GaveUp reports whether the run has stopped waiting for something, so that nothing more should be demanded of it.
func (e *Env) GaveUp() bool { return e.gaveUp }

// Inconclusive keeps the run from passing. The first reason is the one that is shown.
func (e *Env) Inconclusive(reason string) { e.Result.Reason = cmp.Or(e.Result.Reason, reason) }

// Note adds a note, once. Its text must depend on the plan alone, so that a campaign can count the runs that have it.
func (e *Env) Note(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if e.noted[text] {
		return
	}
	if e.noted == nil {
		e.noted = map[string]bool{}
	}
	e.noted[text] = true
	e.Result.Notes = append(e.Result.Notes, text)
}

// Where names a step for a message.
func (e *Env) Where(step Step) string {
	if step.Line == 0 {
		return step.Action.String()
	}
	return fmt.Sprintf("%s:%d: %s", e.Plan.Name, step.Line, step.Action)
}

// judge runs the system's checkers, and gives the verdict.
func (e *Env) judge() *Result {
	unchecked := "the run checked nothing: the system did not boot"
	if e.Instance != nil {
		unchecked = e.Instance.Check()
		e.Result.Faults += e.Injector.Faults()
		e.noteUnused()
	}
	if e.tested == 0 && unchecked != "" {
		e.Inconclusive(unchecked)
	}
	// The result is a copy, so that the system can be freed.
	result := e.Result
	result.Seed = e.Plan.Seed
	result.Digest = e.Sim.Digest()
	result.Events = e.Sim.Events()
	result.Probes = map[sim.Point]int{}
	for _, probe := range e.catalog.Points.Points(sim.Probe) {
		if hits := e.Sim.Hits(probe); hits > 0 {
			result.Probes[probe] = hits
		}
	}
	e.decide(&result)
	return &result
}

func (e *Env) decide(result *Result) {
	slices.SortStableFunc(e.violations, func(a, b Violation) int { return cmp.Compare(a.At, b.At) })
	var expected []ExpectViolation
	for step, want := range ActionsOf[ExpectViolation](e.Plan) {
		expected = append(expected, want)
		switch {
		case slices.ContainsFunc(e.violations, want.matches):
			result.Reason = ""
		case !e.gaveUp || len(e.violations) > 0:
			e.failExpectation(step, "the run had no such violation")
		}
	}
	// An expected violation explains why a run stopped short, but not a slip in its file.
	result.Reason = cmp.Or(e.firstDoubt(), result.Reason)

	failed := false
	result.Violations = []Violation{}
	for _, v := range slices.Concat(e.violations, e.unmet) {
		if slices.Contains(e.Options.Allow, v.Kind) {
			result.Allowed = append(result.Allowed, v)
			continue
		}
		result.Violations = append(result.Violations, v)
		if !failed && !excuses(expected, v) {
			failed = true
			result.CauseIndex = len(result.Violations) - 1
		}
	}
	switch {
	case failed:
		result.Verdict = checker.Fail
		result.Reason = ""
	case result.Reason != "":
		result.Verdict = checker.Unknown
	default:
		result.Verdict = checker.Pass
	}
}

// firstDoubt names the first step that may test less than was meant, or returns "".
func (e *Env) firstDoubt() string {
	for _, step := range e.Plan.Steps {
		if step.Doubt != "" {
			return e.Where(step) + ": " + step.Doubt
		}
	}
	return ""
}

// excuses reports whether a plan's expect violation steps cover v. One harm is often reported under several kinds,
// so an expected violation excuses the others. A panic is a harm of its own, and so is an unmet expectation.
func excuses(expected []ExpectViolation, v Violation) bool {
	switch v.Kind {
	case KindExpectation:
		return false
	case KindPanic:
		return slices.ContainsFunc(expected, func(want ExpectViolation) bool { return want.matches(v) })
	}
	return len(expected) > 0
}

// noteUnused reports what the plan asked for and never got.
func (e *Env) noteUnused() {
	e.noteUnmatchedRules()
	for _, a := range e.armed {
		body := a.step.Innermost()
		switch {
		case a.acted():
		case body.Tests() && e.over && !e.gaveUp:
			e.failExpectation(body, "its moment never came")
		default:
			e.Note("%s: the armed step never ran", e.Where(a.step))
		}
	}
	for _, source := range e.randomFaults {
		if source.mixer.Struck() == 0 {
			e.Note("%s: no random fault struck before the work was done", e.Where(source.step))
		}
	}
	for _, w := range e.workloads {
		if !w.started {
			e.Inconclusive(e.Where(w.Step) + ": the workload never started")
		}
	}
}

func (e *Env) noteUnmatchedRules() {
	unmatched := map[faults.Rule]bool{}
	for _, rule := range e.Injector.Unmatched() {
		unmatched[rule] = true
	}
	for _, step := range e.Plan.Steps {
		rule, isRule := FaultOf[faults.Rule](step)
		switch {
		case !isRule || !unmatched[rule]:
		case step.Line == 0:
			e.Note("%s: the rule never matched", rule)
		default:
			e.Note("%s: the rule never matched (%s:%d)", rule, e.Plan.Name, step.Line)
		}
	}
}
