package fuzz

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/sim"
)

// A Behavior is what a failing run does. A shrunk run does little but what its bug needs, so its Behavior stands for that bug.
// Each list is sorted.
type Behavior struct {
	// Kinds are those of all its violations. One harm is often reported under several.
	Kinds []string `json:"kinds"`
	// Wordings are their messages, without names, numbers and quoted text. A checker words each way of breaking its rule differently.
	Wordings []string `json:"wordings,omitempty"`
	// Detail tells apart the failures whose kind says too little: it is the step of an expectation, or the message of a panic.
	Detail string `json:"detail,omitempty"`
	// Hole is the known hole that the system traced it to, and Defects are those that it has on.
	Hole    string   `json:"hole,omitempty"`
	Defects []string `json:"defects,omitempty"`
	// Does has the verbs of its steps and of its faults, and the probes that it reached.
	Does []string `json:"does"`
}

// Two shrunk runs are of one bug if they have this much of all that they do in common, in percent.
const (
	// Two runs with the same harm may still be far apart, since each is only a local minimum.
	sharedIfSameWording = 40
	// One bug can break a rule in several ways, but only runs that are nearly the same show that. Short runs
	// that break different rules have much in common whatever their bugs, so those are never joined.
	sharedIfSameKind = 80
)

// sameBug compares two shrunk runs. Shrinking removes every defect that a failure does not need, so those that remain decide.
func (b *Behavior) sameBug(other *Behavior) bool {
	if b.Hole != "" || other.Hole != "" {
		return b.Hole == other.Hole
	}
	if len(b.Defects)+len(other.Defects) > 0 {
		return slices.Equal(b.Defects, other.Defects)
	}
	if b.Detail != "" || other.Detail != "" {
		return b.Detail == other.Detail
	}
	shared := countShared(b.Does, other.Does)
	all := len(b.Does) + len(other.Does) - shared
	if countShared(b.Wordings, other.Wordings) > 0 {
		return 100*shared >= sharedIfSameWording*all
	}
	return countShared(b.Kinds, other.Kinds) > 0 && 100*shared >= sharedIfSameKind*all
}

// within reports whether a whole run does all that the shrunk run b does, with the same harm.
func (b *Behavior) within(whole *Behavior) bool {
	if b.Hole != "" || whole.Hole != "" {
		return b.Hole == whole.Hole
	}
	if b.Detail != "" || whole.Detail != "" {
		return b.Detail == whole.Detail
	}
	return countShared(b.Kinds, whole.Kinds) > 0 && countShared(b.Does, whole.Does) == len(b.Does)
}

// named reports whether something more exact than a likeness identifies the bug.
func (b *Behavior) named() bool { return b.Hole != "" || len(b.Defects) > 0 || b.Detail != "" }

func countShared(a, b []string) (n int) {
	for _, item := range a {
		if slices.Contains(b, item) {
			n++
		}
	}
	return n
}

// An observer collects the Behavior of one traced run.
type observer map[string]bool

func (o observer) trace(_ sim.Time, event sim.Event) {
	switch e := event.(type) {
	case harness.StepBegan:
		o.addStep(e.Step)
	case faults.Injected:
		o.addStep(harness.StepOf(e.Fault))
	}
}

// addStep leaves out what only decides when something happens, since the shrinker adds such steps of its own.
func (o observer) addStep(step harness.Step) {
	_, armed := step.Action.(harness.Armed)
	_, sleeps := step.Action.(harness.Sleep)
	if traits := step.Traits(); armed || sleeps || traits.Generates || traits.Expects {
		return
	}
	fault, isFault := harness.FaultOf[faults.Step](step)
	if !isFault || fault.End() != nil && !onlyDelays(fault) {
		o[step.Verb()] = true
	}
}

// onlyDelays is true of the faults that keep a message or some work from going on. Any one of them can often stand in for another.
func onlyDelays(fault faults.Step) bool {
	if rule, ok := fault.(faults.Rule); ok {
		return rule.Verb != faults.Copy
	}
	_, heals := fault.End().(faults.Heal)
	_, resumes := fault.End().(faults.Resume)
	_, slowDisk := fault.(faults.SlowDisk)
	return heals || resumes || slowDisk
}

var (
	digits = regexp.MustCompile(`[0-9]+`)
	// particulars are quoted text, words with a digit, and the single letters by which a shrunk plan names its clients.
	particulars = regexp.MustCompile(`"(\\.|[^"\\])*"|\w*[0-9][\w:.]*|\b[A-Z]\b`)
)

func wordingOf(v harness.Violation) string {
	line, _, _ := strings.Cut(v.String(), "\n")
	return particulars.ReplaceAllString(line, "_")
}

// behavior describes the run that was traced, whose failure is cause.
func (o observer) behavior(plan *harness.Plan, run *harness.Result, cause harness.Violation) *Behavior {
	for probe := range run.Probes {
		o[probe.String()] = true
	}
	b := &Behavior{Does: slices.AppendSeq([]string{}, maps.Keys(o))}
	for _, v := range run.Violations {
		b.Kinds = append(b.Kinds, v.Kind)
		b.Wordings = append(b.Wordings, wordingOf(v))
	}
	for _, name := range plan.Defects {
		b.Defects = append(b.Defects, strings.ToLower(name))
	}
	if cause.KnownDefect != nil {
		b.Hole = cause.KnownDefect.Name
	}
	for _, list := range []*[]string{&b.Does, &b.Kinds, &b.Wordings, &b.Defects} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	switch cause.Kind {
	case harness.KindPanic:
		line, _, _ := strings.Cut(cause.Message, "\n")
		b.Detail = digits.ReplaceAllString(line, "N")
	case harness.KindExpectation:
		b.Detail = failedExpectation(plan, cause)
	}
	return b
}

// failedExpectation returns the text of the step that a violation is about, without its file and line.
func failedExpectation(plan *harness.Plan, v harness.Violation) (text string) {
	for _, step := range plan.Steps {
		step = step.Innermost()
		action := step.Action.String()
		if step.Tests() && strings.Contains(v.Message, action+": ") && len(action) > len(text) {
			text = action
		}
	}
	return text
}
