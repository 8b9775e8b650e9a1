package harness

import (
	"fmt"
	"slices"

	"github.com/txnsim/txnsim/internal/spelling"
)

// A Success is the form of the result that a step has when it succeeds. Any step can also fail, or end in unknown.
type Success struct {
	// Form describes it in a message.
	Form string
	// Fits reports whether a result of at least one word has that form.
	Fits func(want []ResultWord) bool
}

// A Giver is an Action whose own words tell the form of its result. Any other gives ok.
type Giver interface {
	Action
	Gives() Success
}

// OnlyOK is the success of a step that gives nothing else.
func OnlyOK() Success {
	return Success{wordOK, func(want []ResultWord) bool { return len(want) == 1 && want[0].Is(wordOK) }}
}

// Values is the success of a step that gives n words, each a value or none.
func Values(n int) Success {
	form := "one value or none"
	if n != 1 {
		form = fmt.Sprintf("%d values, each of which may be none", n)
	}
	return Success{form, func(want []ResultWord) bool { return len(want) == n }}
}

// IsNone reports whether w stands for an absent value.
func (w ResultWord) IsNone() bool { return w.Is(wordNone) }

// successOf returns what an action gives. That of a Wait depends on the steps before it, and is known only if none is armed.
func (s *Scope) successOf(action Action) (_ Success, known bool) {
	switch action := action.(type) {
	case Giver:
		return action.Gives(), true
	case Wait:
		if s.Armed() || s.Anywhere(declaredArmed, action.Client) {
			return Success{}, false
		}
		return s.successOf(s.background[action.Client])
	}
	return OnlyOK(), true
}

// result refuses a result that the step cannot have, whatever happens in the run.
func (s *Scope) result(step Step) {
	want := step.Want
	if len(want) == 0 || s.Err() != nil {
		return
	}
	for _, word := range want {
		s.Text(word.Text)
	}
	if parts := alternatives(want); parts != nil {
		for _, part := range parts {
			s.errorName(part)
		}
		return
	}
	if want[0].Is(wordError) || len(want) == 1 && want[0].Is(wordUnknown) {
		s.errorName(want)
		return
	}
	if success, known := s.successOf(step.Action); known && !success.Fits(want) {
		s.Failf("this step cannot give %.64q: it gives %s, or else unknown or error NAME%s", formatResult(want), success.Form, s.hint(want, success))
	}
}

func (s *Scope) errorName(result []ResultWord) {
	if len(result) > 1 {
		s.OneOf("error", formatResult(result[1:]), s.Catalog.Errors)
	}
}

// hint ends the message for an impossible result with its likely cause, if it has one.
func (s *Scope) hint(want []ResultWord, success Success) string {
	if len(want) > 1 {
		return strayOr(want)
	}
	if name, err := spelling.Spell("error", want[0].Text, s.Catalog.Errors); err == nil {
		return didYouMean(wordError + " " + name)
	}
	meant, found := spelling.Suggest(want[0].Text, resultKeywords)
	if found && (meant == wordError || meant == wordUnknown || success.Fits([]ResultWord{{Text: meant}})) {
		return didYouMean(meant)
	}
	return ""
}

func didYouMean(result string) string { return fmt.Sprintf("; did you mean %q?", result) }

// strayOr ends a message about a result whose or looks as if it joined alternatives, and does not.
func strayOr(want []ResultWord) string {
	isOr := func(w ResultWord) bool { return w.Is(wordOr) }
	if alternatives(want) == nil && len(want) > 2 && slices.ContainsFunc(want[1:len(want)-1], isOr) {
		return `; "or" is a value here, since it joins only ok, unknown and errors`
	}
	return ""
}
