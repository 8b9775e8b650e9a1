package script

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/txnsim/txnsim/faults"
)

// A word is one word of a line, without its quotes.
type word struct {
	text   string
	quoted bool // in whole or in part
	equals int  // the index in text of the first = outside quotes, or -1
}

const (
	background = "&"
	arrow      = "=>"
)

// keyword returns w in lower case, or "" if it is quoted.
func (w word) keyword() string {
	if w.quoted {
		return ""
	}
	return strings.ToLower(w.text)
}

func (w word) is(mark string) bool { return !w.quoted && w.text == mark }

// pair splits NAME=VALUE at the first = outside quotes or, failing that, at the first of all.
func (w word) pair() (name, value string, ok bool) {
	if w.equals < 0 {
		return strings.Cut(w.text, "=")
	}
	return w.text[:w.equals], w.text[w.equals+1:], true
}

// isText reports whether s can be on one line of a file.
func isText(s string) bool { return utf8.ValidString(s) && !strings.ContainsAny(s, "\x00\r\n") }

// splitWords returns the words of a line, up to its comment.
func splitWords(line string) ([]word, error) {
	var words []word
	for {
		line = strings.TrimLeft(line, " \t")
		switch {
		case line == "" || line[0] == '#':
			return words, nil
		case len(words) == maxWords:
			return nil, fmt.Errorf("a line has at most %d words", maxWords)
		case strings.HasPrefix(line, background):
			words, line = append(words, word{text: background, equals: -1}), line[len(background):]
		case strings.HasPrefix(line, arrow):
			words, line = append(words, word{text: arrow, equals: -1}), line[len(arrow):]
		default:
			w, rest, err := cutWord(line)
			if err != nil {
				return nil, err
			}
			words, line = append(words, w), rest
		}
	}
}

// cutWord takes the word that line starts with.
func cutWord(line string) (w word, rest string, err error) {
	w.equals = -1
	var text strings.Builder
	inQuotes := false
	i := 0
	for ; i < len(line) && (inQuotes || strings.IndexByte(" \t#&", line[i]) < 0); i++ {
		switch c := line[i]; {
		case c == '"':
			inQuotes, w.quoted = !inQuotes, true
			continue
		case inQuotes && (strings.HasPrefix(line[i:], `\"`) || strings.HasPrefix(line[i:], `\\`)):
			i++
		case c == '=' && !inQuotes && w.equals < 0:
			w.equals = text.Len()
		}
		text.WriteByte(line[i])
	}
	if inQuotes {
		return w, "", errors.New("a quote is not closed")
	}
	w.text = text.String()
	return w, line[i:], nil
}

// quote writes text as one word that cannot be taken for an option, or for one of those keywords.
func quote[T ~string](text T, keywords ...string) string {
	plain := string(text)
	w := faults.Word(plain)
	if w == plain && (strings.Contains(plain, "=") || indexFold(keywords, strings.ToLower(plain)) >= 0) {
		return `"` + w + `"`
	}
	return w
}
