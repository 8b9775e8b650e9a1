package harness

import (
	"fmt"
	"slices"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness/syntax"
)

// A Step is one line of a script.
type Step struct {
	Action     Action
	Background bool         // a trailing &
	Want       []ResultWord // the words after =>
	Line       int          // zero if it came from no file
	Comments   []string     // the comment lines just above it
	// Doubt, if set, names a word of its line that looks like a slip. The step may then test less than was meant, so no run passes.
	Doubt string
}

// An Action is what a step does. It is plain data that knows its own behaviour, so nothing has to list them all.
type Action interface {
	// String returns its text in a file.
	String() string
	Traits() Traits
	// Validate reports the mistakes that show without a run, and declares what later steps may name.
	Validate(*Scope)
	// Start does it, without waiting. An action that has a result returns its activity, and any other returns nil.
	Start(*Env, Step) *Activity
	// Rename returns a copy that shares nothing with the action, with each name replaced.
	Rename(faults.Renamer) Action
}

// Traits are what the harness and its tools need to know of an action.
type Traits struct {
	// HasResult is set on an action that takes time. Only such a step can have & and =>.
	HasResult bool
	// GivesValues says that its result can be data, whose letter case matters.
	GivesValues bool
	// Client is the client of the script that takes the step, if one does.
	Client string
	// Begins marks a client's step that starts a transaction, or is an operation by itself.
	Begins bool
	// Operations is about how many steps of clients it stands for.
	Operations int
	// Generates marks an action for which the seed decides what happens, such as a workload.
	Generates bool
	// Expects marks an action that only tests something.
	Expects bool
	// AtEnd marks an expectation that is tested when the run is over. It may stand anywhere in a file.
	AtEnd bool
}

// A Simplifier is an Action that can offer plainer ones to try in its place. Taking one after another must come to an end.
type Simplifier interface {
	Action
	// Simpler is given the keys that the plan names.
	Simpler(keys []string) []Action
}

// A ResultSpeller is an Action whose result can be written in several ways.
type ResultSpeller interface {
	Action
	// SpellResult returns the words after => as a run spells them.
	SpellResult([]ResultWord) []ResultWord
}

// String returns the step's line, without its comments.
func (s Step) String() string {
	text := fmt.Sprint(s.Action)
	if s.Background {
		text += " " + syntax.Background
	}
	if len(s.Want) > 0 {
		text += " " + syntax.Arrow + " " + formatResult(s.Want)
	}
	return text
}

// Traits returns those of the step's action.
func (s Step) Traits() Traits {
	if s.Action == nil {
		return Traits{}
	}
	return s.Action.Traits()
}

// Tests reports whether the step holds an expectation.
func (s Step) Tests() bool { return s.Want != nil || s.Traits().Expects }

// Clone returns a copy that shares nothing with s.
func (s Step) Clone() Step { return s.Rename(sameName) }

// Rename returns a copy that shares nothing with s, with each name replaced.
func (s Step) Rename(r faults.Renamer) Step {
	s.Want = slices.Clone(s.Want)
	s.Comments = slices.Clone(s.Comments)
	if s.Action != nil {
		s.Action = s.Action.Rename(r)
	}
	return s
}

// Innermost returns the step that s arms through any at, on and every, or else s itself.
func (s Step) Innermost() Step {
	if armed, ok := s.Action.(Armed); ok {
		return armed.Body().Innermost()
	}
	return s
}

// Rewrite returns s with change applied to each step that it arms, innermost first, and then to s itself.
func (s Step) Rewrite(change func(Step) Step) Step {
	if armed, ok := s.Action.(Armed); ok {
		s.Action = armed.WithBody(armed.Body().Rewrite(change))
	}
	return change(s)
}
