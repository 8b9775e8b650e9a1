package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/internal/spelling"
)

// The keywords of a result.
const (
	wordOK      = "ok"
	wordUnknown = "unknown"
	wordError   = "error"
	wordNone    = "none"
	wordOr      = "or"
)

// resultKeywords are the words of a result that a value could be taken for.
var resultKeywords = []string{wordNone, wordError, wordOK, wordUnknown}

// A ResultWord is one word after =>.
type ResultWord struct {
	Text string
	// Literal marks a value that is spelt like a keyword, such as "none". A file has it in quotes.
	Literal bool
}

// ValueWord returns the word that stands for a value, and never for a keyword.
func ValueWord(value string) ResultWord {
	return ResultWord{Text: value, Literal: slices.Contains(resultKeywords, strings.ToLower(value))}
}

// Is reports whether w is that keyword, in any letter case.
func (w ResultWord) Is(keyword string) bool { return !w.Literal && strings.EqualFold(w.Text, keyword) }

func (w ResultWord) String() string {
	if w.Literal {
		return syntax.Quote(w.Text, resultKeywords...)
	}
	return faults.Word(w.Text)
}

// formatResult returns words as they follow => in a file.
func formatResult(words []ResultWord) string {
	return strings.Join(mapSlice(words, ResultWord.String), " ")
}

// alternatives cuts a result such as "ok or unknown" at each or. It returns nil unless every part is ok, unknown or an error.
func alternatives(want []ResultWord) (parts [][]ResultWord) {
	for {
		end := slices.IndexFunc(want, func(w ResultWord) bool { return w.Is(wordOr) })
		if end < 0 && parts == nil {
			return nil
		}
		if end < 0 {
			end = len(want)
		}
		part := want[:end]
		isOutcome := len(part) == 1 && (part[0].Is(wordOK) || part[0].Is(wordUnknown))
		isError := (len(part) == 1 || len(part) == 2) && part[0].Is(wordError)
		if !isOutcome && !isError {
			return nil
		}
		parts = append(parts, part)
		if end == len(want) {
			return parts
		}
		want = want[end+1:]
	}
}

// An Answer is the result that a step has in a run. The zero Answer has no words yet.
type Answer struct {
	// Err is set if the step failed, or its outcome is unknown.
	Err error
	// Detail says more of a failure than its name does.
	Detail string
	// Skipped marks a step that its client could not even try, such as one outside a transaction.
	Skipped bool

	words []answerWord
}

// An answerWord is data, which must match exactly, or a keyword, which matches in any letter case.
type answerWord struct {
	text    string
	keyword bool
}

// OK is the answer of a step that gives nothing but success.
func OK() Answer { return Keywords(wordOK) }

// Keywords returns an answer whose words match in any letter case.
func Keywords(texts ...string) Answer {
	return Answer{words: mapSlice(texts, func(text string) answerWord { return answerWord{text, true} })}
}

// Failed is the answer "error NAME".
func Failed(name string, err error) Answer {
	a := Keywords(wordError, name)
	a.Err = err
	return a
}

// Unknown is the answer of a step that may or may not have taken effect.
func Unknown(err error) Answer {
	a := Keywords(wordUnknown)
	a.Err = err
	return a
}

// AddValue appends a word of data.
func (a *Answer) AddValue(value string) { a.words = append(a.words, answerWord{text: value}) }

// AddNone appends the word for an absent value.
func (a *Answer) AddNone() { a.words = append(a.words, answerWord{wordNone, true}) }

func (a Answer) String() string {
	return formatResult(mapSlice(a.words, func(w answerWord) ResultWord {
		if w.keyword {
			return ResultWord{Text: w.text}
		}
		return ValueWord(w.text)
	}))
}

// matches reports whether the answer is the one wanted, or one of those. Among alternatives, ok stands for any success.
func (a Answer) matches(want []ResultWord) bool {
	fits := func(part []ResultWord) bool { return a.is(part) || part[0].Is(wordOK) && a.Err == nil }
	return a.is(want) || slices.ContainsFunc(alternatives(want), fits)
}

// mismatch words the difference from a result that the answer does not match.
func (a Answer) mismatch(want []ResultWord) string {
	text := fmt.Sprintf("expected %s, got %s", formatResult(want), a)
	if a.Detail != "" {
		text += " (" + a.Detail + ")"
	}
	// These slips can be left in a valid file, because a key may hold that word.
	if meant, found := spelling.Suggest(want[0].Text, resultKeywords); found && !want[0].Literal && len(want) == 1 && a.is([]ResultWord{{Text: meant}}) {
		text += didYouMean(meant)
	}
	return text + strayOr(want)
}

// is compares the answer with one result. A bare "error" stands for any.
func (a Answer) is(want []ResultWord) bool {
	if want[0].Is(wordError) && a.Err == nil {
		return false
	}
	words := a.words
	if len(want) == 1 && a.Err != nil {
		words = words[:1]
	}
	return slices.EqualFunc(words, want, answerWord.matches)
}

// matches keeps values and keywords apart. Without quotes, none is an absent key and never a value.
func (w answerWord) matches(want ResultWord) bool {
	if w.keyword {
		return want.Is(w.text)
	}
	return want.Text == w.text && !want.IsNone()
}
