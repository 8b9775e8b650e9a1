package faults

import (
	"slices"

	"github.com/txnsim/txnsim/sim"
)

// A Verb is what a Rule does to its matches.
type Verb string

// The verbs.
const (
	Hold Verb = "hold" // parks them until Release
	Drop Verb = "drop" // loses them
	Copy Verb = "copy" // lets one through, and parks a duplicate until Release
)

// A Rule catches messages or stages until it is released. Where rules overlap, the oldest wins.
type Rule struct {
	Verb   Verb
	Name   string
	Moment Moment
}

func (f Rule) String() string { return string(f.Verb) + " " + Word(f.Name) + " " + f.Moment.String() }

// Inject implements Fault.
func (f Rule) Inject(in *Injector) {
	active := &activeRule{Rule: f, matcher: in.newMatcher(f.Moment)}
	if f.Verb == Copy {
		active.matcher.Nth = max(f.Moment.Nth, 1)
	}
	in.rules = append(in.rules, active)
	in.watch(&active.matcher, 1)
}

// End implements Step.
func (f Rule) End() Step { return Release{f.Name} }

// Rename implements Step.
func (f Rule) Rename(r Renamer) Step {
	return Rule{f.Verb, r.Name(RoleRule, f.Name), f.Moment.Rename(r)}
}

// Simpler implements Step.
func (f Rule) Simpler() []Step {
	return mapSlice(f.Moment.Simpler(), func(m Moment) Step { return Rule{f.Verb, f.Name, m} })
}

type activeRule struct {
	Rule
	matcher matcher
	caught  bool
	parked  []sim.Handler
}

// catch acts on a match, and reports whether the work is taken.
func (r *activeRule) catch(work sim.Passage) bool {
	r.caught = true
	switch r.Verb {
	case Hold:
		r.parked = append(r.parked, work)
	case Copy:
		if duplicate := work.Duplicate(); duplicate != nil {
			r.parked = append(r.parked, duplicate)
		}
		return false
	case Drop:
	}
	return true
}

// Release ends the rules of that name, and lets what they parked go on in order.
type Release struct{ Name string }

func (f Release) String() string { return "release " + Word(f.Name) }

// Inject implements Fault.
func (f Release) Inject(in *Injector) {
	in.release(func(r *activeRule) bool { return r.Name == f.Name })
}

// End implements Step.
func (Release) End() Step { return nil }

// Rename implements Step.
func (f Release) Rename(r Renamer) Step { return Release{r.Name(RoleRule, f.Name)} }

// Simpler implements Step.
func (Release) Simpler() []Step { return nil }

// release ends the rules that are picked.
func (in *Injector) release(picked func(*activeRule) bool) {
	// The slice is cloned because a trigger may release rules while Intercept ranges over it.
	in.rules = slices.DeleteFunc(slices.Clone(in.rules), func(r *activeRule) bool {
		if !picked(r) {
			return false
		}
		in.watch(&r.matcher, -1)
		if !r.caught {
			in.unmatched = append(in.unmatched, r.Rule)
		}
		for _, work := range r.parked {
			in.process.Work(0, work) // each is an event of its own, as if they had merely been slow
		}
		return true
	})
}

// Caught is the event of a rule's match. It is emitted only for a trace.
type Caught struct {
	Rule Rule
	Site sim.Site
}

func (e Caught) String() string {
	return e.Rule.String() + " catches " + e.Site.Point.String() + " at " + e.Site.At
}

// On arms a fault for the next such moment. It strikes before the machine there does anything more.
type On struct {
	Moment Moment
	Fault  Fault
}

func (f On) String() string { return "on " + f.Moment.String() + " " + f.Fault.String() }

// Inject implements Fault.
func (f On) Inject(in *Injector) { in.When(f.Moment, func() { in.Inject(f.Fault) }) }
