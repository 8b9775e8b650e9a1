package syntax

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/txnsim/txnsim/internal/spelling"
)

// A Mistake keeps the first of its errors, so that a sequence of checks needs only one test at its end.
type Mistake struct{ err error }

// Err returns the first error, or nil.
func (m *Mistake) Err() error { return m.err }

// Fail notes an error, which may be nil.
func (m *Mistake) Fail(err error) {
	if m.err == nil {
		m.err = err
	}
}

// Failf notes an error, worded as by fmt.Errorf.
func (m *Mistake) Failf(format string, args ...any) {
	if m.err == nil {
		m.err = fmt.Errorf(format, args...)
	}
}

// A Cursor reads the words of one line. After a mistake, what it returns means nothing.
type Cursor struct {
	// Doubt, if set, names a word that was taken as an item, but looks like a slip for something else.
	Doubt string

	Mistake
	words []Word
}

// NewCursor returns a cursor at the first of the words.
func NewCursor(words []Word) Cursor { return Cursor{words: words} }

// Peek returns the next word, if one comes before the step's & or =>.
func (c *Cursor) Peek() (Word, bool) {
	if c.err != nil || len(c.words) == 0 || c.words[0].is(Background) || c.words[0].is(Arrow) {
		return Word{}, false
	}
	return c.words[0], true
}

// More reports whether a word comes before the step's & or =>.
func (c *Cursor) More() bool {
	_, found := c.Peek()
	return found
}

// Next takes a word. What describes it, for when it is missing.
func (c *Cursor) Next(what string) Word {
	word, found := c.Peek()
	if !found {
		c.Failf("%s is missing", what)
		return Word{}
	}
	c.words = c.words[1:]
	return word
}

// Text takes a word, and returns its text.
func (c *Cursor) Text(what string) string { return c.Next(what).Text }

// Take takes the next word if it is that mark.
func (c *Cursor) Take(mark string) bool {
	found := c.err == nil && len(c.words) > 0 && c.words[0].is(mark)
	if found {
		c.words = c.words[1:]
	}
	return found
}

// Rest takes one word or more, up to the step's & or =>.
func (c *Cursor) Rest(what string) []Word {
	words := []Word{c.Next(what)}
	for c.More() {
		words = append(words, c.Next(what))
	}
	return words
}

// End fails if any word is left.
func (c *Cursor) End() {
	if len(c.words) > 0 {
		c.Failf("unexpected %.64q", c.words[0].Text)
	}
}

// Read takes a word and converts it.
func Read[T any](c *Cursor, what string, codec Codec[T]) T {
	value, err := codec.Parse(c.Text(what))
	c.Fail(err)
	return value
}

// Int takes a whole number.
func (c *Cursor) Int(what string) int { return Read(c, what, Int) }

// Percent takes a percentage.
func (c *Cursor) Percent() int { return Read(c, "a percentage", Percent) }

// Duration takes a duration.
func (c *Cursor) Duration() time.Duration { return Read(c, "a duration", Duration) }

// OneOf takes one of the valid names, and returns it as they spell it. Kind is a noun, such as "probe".
func (c *Cursor) OneOf(kind string, valid []string) string {
	return Read(c, "the "+kind, Enum(kind, valid...))
}

// Pairs takes one NAME=VALUE or more. Form shows how to write one.
func (c *Cursor) Pairs(form string, add func(name, value string)) {
	for _, word := range c.Rest(form) {
		name, value, ok := word.Cut()
		if !ok {
			c.Failf("%.64q is not %s", word.Text, form)
		}
		add(name, value)
	}
}

// List takes one word or more, and the options among them.
//
// A word that has an = is an item like any other, unless it follows the first item and is a valid use of an option.
func (c *Cursor) List(what string, options ...Option) (items []string) {
	for _, word := range c.Rest(what) {
		isOption := slices.ContainsFunc(options, func(o Option) bool { return o.takes(word, len(items) > 0) })
		if !isOption {
			items = append(items, word.Text)
			c.Doubt = cmp.Or(c.Doubt, doubt(word, what, options))
		}
	}
	return items
}

// doubt says what an item may have been meant as, or returns "". Such a word cannot be refused, since stored files may have it.
func doubt(item Word, what string, options []Option) string {
	name, _, hasValue := strings.Cut(item.Text, "=")
	meant := ""
	switch {
	case item.Quoted:
	case strings.Contains(item.Text, Arrow), looksLikeArrow(item.Text):
		meant = Arrow + " with a space on each side"
	case hasValue:
		meant, _ = spelling.Suggest(name, NewOptionSet(options...).Names())
		if meant != "" {
			meant = "a valid use of the option " + meant
		}
	default:
		for _, o := range options {
			if !o.valued && item.Keyword() != o.name && sameLetters(item.Text, o.name) {
				meant = "the option " + o.name
			}
		}
	}
	if meant == "" {
		return ""
	}
	return fmt.Sprintf("%.64q was taken as %s, but looks like a slip for %s; mend it, or put it in quotes", item.Text, what, meant)
}

// sameLetters reports whether two words differ only in case, hyphens and underscores, as no-wait and nowait do.
func sameLetters(a, b string) bool { return strings.EqualFold(joiners.Replace(a), joiners.Replace(b)) }

var joiners = strings.NewReplacer("-", "", "_", "")

// Options takes the rest of a step's words as options.
func (c *Cursor) Options(options ...Option) OptionSet {
	set := NewOptionSet(options...)
	for c.More() {
		c.Fail(set.Read(c.Next("an option")))
	}
	for _, o := range options {
		if o.required && !set.Given(o.name) {
			c.Failf("%s= is missing", o.name)
		}
	}
	return set
}
