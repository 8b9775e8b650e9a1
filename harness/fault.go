package harness

import (
	"slices"
	"strings"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/internal/spelling"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

// A Fault is the step of a fault, a rule, or what ends one.
type Fault struct{ faults.Step }

// faultVerbs read the faults. Each checks its own numbers, and Fault.Validate checks the names.
var faultVerbs = map[string]func(*Line) faults.Step{
	"crash":     parseCrash,
	"restart":   func(l *Line) faults.Step { return faults.Restart{Who: l.Machine()} },
	"pause":     func(l *Line) faults.Step { return faults.Pause{Who: l.Machine()} },
	"resume":    func(l *Line) faults.Step { return faults.Resume{Who: l.Machine()} },
	"isolate":   func(l *Line) faults.Step { return faults.Isolate{Who: l.Machine()} },
	"partition": parsePartition,
	"cut":       func(l *Line) faults.Step { return faults.Cut{From: l.Machines(), To: l.Machines()} },
	"heal":      func(*Line) faults.Step { return faults.Heal{} },
	"flaky": func(l *Line) faults.Step {
		return faults.Flaky{Percent: l.percentIn("the percentage", 0, 100), Delay: l.durationFrom("the delay", 0)}
	},
	"slow-link": func(l *Line) faults.Step {
		return faults.SlowLink{From: l.Machine(), To: l.Machine(), Extra: l.durationFrom("the delay", 0)}
	},
	"slow-disk": func(l *Line) faults.Step {
		return faults.SlowDisk{Who: l.Machine(), Extra: l.durationFrom("the delay", 0)}
	},
	"drift": func(l *Line) faults.Step {
		return faults.Drift{Who: l.Machine(), Percent: l.percentIn("the percentage of drift", -MaxDrift, MaxDrift)}
	},
	"jump": func(l *Line) faults.Step {
		return faults.Jump{Who: l.Machine(), By: l.durationFrom("a jump", -syntax.MaxDuration)}
	},
	"hold":    parseRule(faults.Hold),
	"drop":    parseRule(faults.Drop),
	"copy":    parseRule(faults.Copy),
	"release": func(l *Line) faults.Step { return faults.Release{Name: l.Text("the rule's name")} },
}

func parseCrash(l *Line) faults.Step {
	crash := faults.Crash{Who: l.Machine()}
	parseLoss := func(text string) (world.Loss, error) {
		name, err := spelling.Spell("kind of loss", text, faults.LossNames[world.KeepUnsynced:])
		return world.Loss(slices.Index(faults.LossNames[:], name)), err
	}
	l.Options(syntax.Value("unsynced", &crash.Loss, syntax.Codec[world.Loss]{Parse: parseLoss}))
	return crash
}

func parsePartition(l *Line) faults.Step {
	sides := [][]string{l.Machines(), l.Machines()}
	for l.More() {
		sides = append(sides, l.Machines())
	}
	sideOf := map[string]int{}
	for i, side := range sides {
		for _, name := range side {
			if other, seen := sideOf[name]; seen && other != i {
				l.Failf("%.64s is on two sides of the partition", name)
			}
			sideOf[name] = i
		}
	}
	return faults.Partition{Sides: sides}
}

func parseRule(verb faults.Verb) func(*Line) faults.Step {
	return func(l *Line) faults.Step {
		return faults.Rule{Verb: verb, Name: l.Text("the rule's name"), Moment: l.moment()}
	}
}

// StepOf returns the step of a script that does what a fault does.
func StepOf(f faults.Fault) Step {
	switch f := f.(type) {
	case faults.Custom:
		return Step{Action: f.Step.(Action)}
	case faults.On:
		return Step{Action: On{f.Moment, StepOf(f.Fault)}}
	}
	return Step{Action: Fault{f.(faults.Step)}}
}

// FaultOf returns the fault of type F that a step injects, armed or not.
func FaultOf[F faults.Step](step Step) (F, bool) {
	action, _ := step.Innermost().Action.(Fault)
	fault, ok := action.Step.(F)
	return fault, ok
}

// Traits implements Action.
func (Fault) Traits() Traits { return Traits{} }

// Validate implements Action.
func (f Fault) Validate(s *Scope) {
	if rule, ok := f.Step.(faults.Rule); ok {
		s.Text(rule.Name)
		s.rule(rule)
		return
	}
	if s.Err() != nil {
		return
	}
	f.Step.Rename(s.checkName)
	if release, ok := f.Step.(faults.Release); ok && !s.Before(declaredRule, release.Name) {
		earlier := slices.DeleteFunc(s.Names(declaredRule), func(name string) bool { return !s.Before(declaredRule, name) })
		s.Fail(spelling.Unknown("rule", release.Name, earlier))
	}
	s.Fail(f.reread(s.Catalog))
}

// reread puts the fault's own text through its parser, which holds the limits of its numbers and lists.
func (f Fault) reread(c *Catalog) error {
	words, err := syntax.Split(f.String())
	if err != nil {
		return err
	}
	l := &Line{Cursor: syntax.NewCursor(words), Catalog: c}
	verb := l.OneOf("fault", sortedKeys(faultVerbs))
	if l.Err() != nil {
		return l.Err()
	}
	again := faultVerbs[verb](l)
	if l.Err() == nil && !slices.Equal(namesIn(again), namesIn(f.Step)) {
		l.Failf("%s would be read back with other names", f)
	}
	if verb != "release" && slices.ContainsFunc(words[1:], hasEmptyName) {
		l.Failf("a machine's name cannot be empty; write a list with no spaces, as in s1,s2")
	}
	return l.Err()
}

func hasEmptyName(w syntax.Word) bool {
	return w.Text == "" || strings.HasPrefix(w.Text, ",") || strings.HasSuffix(w.Text, ",")
}

func namesIn(f faults.Step) (names []string) {
	f.Rename(func(_ faults.Role, name string) string {
		names = append(names, name)
		return name
	})
	return names
}

func (s *Scope) rule(r faults.Rule) {
	s.Declare(declaredRule, r.Name)
	s.moment(r.Moment)
	for _, p := range s.Catalog.Points.Match(r.Moment.Point) {
		switch {
		case r.Verb == faults.Hold && p.Kind() == sim.Probe:
			s.Failf("hold needs a message or a stage, and %s is a probe, which only on can use", p)
		case r.Verb == faults.Drop && p.Kind() != sim.Message:
			s.Failf("drop needs a message, and %s is not one", p)
		case r.Verb == faults.Copy && !p.IsRequest():
			s.Failf("copy needs a request, and %s is not one", p)
		}
	}
}

// Start implements Action.
func (f Fault) Start(e *Env, _ Step) *Activity {
	e.notePause(f.Step)
	e.Injector.Inject(f.Step)
	return nil
}

// block lets the work that a release has freed go on, as after a step with &.
func (f Fault) block(e *Env) {
	if _, releases := f.Step.(faults.Release); releases {
		e.runUntilIdle(func() bool { return false })
	}
}

// Rename implements Action.
func (f Fault) Rename(r faults.Renamer) Action { return Fault{f.Step.Rename(r)} }

// Simpler implements Simplifier.
func (f Fault) Simpler([]string) []Action {
	return mapSlice(f.Step.Simpler(), func(simpler faults.Step) Action { return Fault{simpler} })
}
