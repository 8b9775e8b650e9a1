// Package syntax reads and prints the words of a scenario file: quoting, values and NAME=VALUE options.
//
// It knows no verb. A system uses it to give its own steps the same spelling and messages as all others.
package syntax

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/txnsim/txnsim/faults"
)

// The marks that can end a step.
const (
	Background = "&"
	Arrow      = "=>"
)

// maxWords bounds the memory that one line takes. It leaves room for a million keys and their results.
const maxWords = 2_000_100

// A Word is one word of a line, without its quotes.
type Word struct {
	Text   string
	Quoted bool // in whole or in part
	// Comment is the line's comment, with its #, if that follows the word with no space.
	Comment string
	// nameEnd is one more than the index in Text of the first = outside quotes, or zero if there is none.
	nameEnd     int
	valueQuoted bool
	// quotes has, in order, the index in Text at which each quote opened or closed.
	quotes []int
}

// Pair returns the word NAME=VALUE.
func Pair(name, value string) Word {
	return Word{Text: name + "=" + value, nameEnd: len(name) + 1}
}

// Keyword returns w in lower case, or "" if it is quoted.
func (w Word) Keyword() string {
	if w.Quoted {
		return ""
	}
	return strings.ToLower(w.Text)
}

// HasValue reports whether w has an = outside quotes.
func (w Word) HasValue() bool { return w.nameEnd > 0 }

// ValueQuoted reports whether the value of NAME=VALUE has quotes, so that it is no keyword.
func (w Word) ValueQuoted() bool { return w.valueQuoted || w.Quoted && !w.HasValue() }

// Cut splits NAME=VALUE at the first = outside quotes or, failing that, at the first of all.
func (w Word) Cut() (name, value string, ok bool) {
	if !w.HasValue() {
		return strings.Cut(w.Text, "=")
	}
	return w.Text[:w.nameEnd-1], w.Text[w.nameEnd:], true
}

// QuoteAt returns the end of the quoted part of Text that starts at that index, if one does.
func (w Word) QuoteAt(start int) (end int, found bool) {
	i, found := slices.BinarySearch(w.quotes, start)
	if !found || i%2 != 0 {
		return 0, false
	}
	return w.quotes[i+1], true
}

func (w Word) is(mark string) bool { return !w.Quoted && w.Text == mark }

// IsText reports whether s can be on one line of a file.
func IsText(s string) bool { return utf8.ValidString(s) && !strings.ContainsAny(s, "\x00\r\n") }

// LeadingText returns the longest start of s that IsText accepts.
func LeadingText(s string) string {
	for end := 0; end < len(s); {
		_, size := utf8.DecodeRuneInString(s[end:])
		if !IsText(s[end : end+size]) {
			return s[:end]
		}
		end += size
	}
	return s
}

// Split returns the words of a line, up to its comment.
func Split(line string) ([]Word, error) {
	var words []Word
	for {
		line = strings.TrimLeft(line, " \t")
		if line == "" || line[0] == '#' {
			return words, nil
		}
		if len(words) == maxWords {
			return nil, fmt.Errorf("a line has at most %d words", maxWords)
		}
		word, rest, err := cutWord(line)
		if err != nil {
			return nil, err
		}
		if !IsText(word.Text) {
			return nil, errors.New("this is not text: save the file as UTF-8")
		}
		words = append(words, word)
		line = rest
	}
}

// cutWord takes the word or the mark that line starts with.
func cutWord(line string) (w Word, rest string, err error) {
	for _, mark := range []string{Background, Arrow} {
		if rest, found := strings.CutPrefix(line, mark); found {
			return Word{Text: mark}, rest, nil
		}
	}
	var text strings.Builder
	inQuotes := false
	i := 0
	for ; i < len(line) && (inQuotes || strings.IndexByte(" \t#&", line[i]) < 0); i++ {
		switch {
		case line[i] == '"':
			inQuotes = !inQuotes
			w.Quoted = true
			w.quotes = append(w.quotes, text.Len())
			w.valueQuoted = w.HasValue()
			continue
		case inQuotes && (strings.HasPrefix(line[i:], `\"`) || strings.HasPrefix(line[i:], `\\`)):
			i++
		case line[i] == '=' && !inQuotes && !w.HasValue():
			w.nameEnd = text.Len() + 1
		}
		text.WriteByte(line[i])
	}
	if inQuotes {
		return w, "", errors.New("a quote is not closed")
	}
	w.Text = text.String()
	if strings.HasPrefix(line[i:], "#") {
		w.Comment = line[i:]
	}
	return w, line[i:], nil
}

// Quote writes text as one word that cannot be taken for an option, or for one of those keywords.
func Quote[T ~string](text T, keywords ...string) string {
	plain := string(text)
	word := faults.Word(plain)
	likeKeyword := slices.ContainsFunc(keywords, func(keyword string) bool { return sameLetters(strings.ToLower(plain), keyword) })
	ambiguous := strings.Contains(plain, "=") || looksLikeArrow(plain) || likeKeyword
	if word == plain && ambiguous {
		return `"` + word + `"`
	}
	return word
}

// looksLikeArrow reports whether a word may be a slip for =>, such as ->, >= or the arrow that an editor puts in its place.
func looksLikeArrow(word string) bool {
	const signs = "=<>\u2192\u21d2\u21e8\u2794\u27f6\u27f9"
	return strings.ContainsAny(word, signs) && strings.Trim(word, signs+"-") == ""
}

// QuotePair writes NAME=VALUE so that Word.Cut gives both back.
func QuotePair(name, value string) string { return Quote(name) + "=" + faults.Word(value) }
