package transcript

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Word shows a key or a value: bare if that is unambiguous, and cut short if it is long.
func Word[T ~string](word T) string {
	const longest, shown = 40, 20
	text := string(word)
	needsQuotes := func(r rune) bool {
		return r == ' ' || r == '"' || r == '=' || r == utf8.RuneError || !unicode.IsPrint(r)
	}
	switch {
	case len(text) > longest:
		return fmt.Sprintf("%.*q... (%d bytes)", shown, text, len(text))
	case text == "" || strings.ContainsFunc(text, needsQuotes):
		return strconv.Quote(text)
	}
	return text
}

// Clip cuts a long text short.
func Clip(text string) string {
	const longest = 60
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return text
}

// List joins the first few items as a sentence would, and counts the rest.
func List[T any](items []T, word func(T) string) string {
	const most = 4
	var words []string
	for i, item := range items {
		if i == most-1 && len(items) > most {
			words = append(words, fmt.Sprintf("%d more", len(items)-i))
			break
		}
		words = append(words, word(item))
	}
	last := len(words) - 1
	if last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}

// Join is List for phrases that are already worded.
func Join(phrases []string) string {
	return List(phrases, func(text string) string { return text })
}

// Clock shows a time to the millisecond.
func Clock(d time.Duration) string { return fmt.Sprintf("%.3fs", d.Seconds()) }

// Punctuate adds the full stop, and a capital unless a name comes first.
func (t *Transcript) Punctuate(text string) string {
	first, _, _ := strings.Cut(text, " ")
	isWord := first != "" && strings.Trim(first, "abcdefghijklmnopqrstuvwxyz") == ""
	if isWord && t.started[first] == nil {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	return strings.TrimSuffix(text, ".") + "."
}
