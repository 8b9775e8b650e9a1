package harness

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/txnsim/txnsim/harness/syntax"
)

// explainSlip adds to a line's mistake the character that is its likely cause: one that a reader takes for something else.
func explainSlip(err error, words []syntax.Word) error {
	if err == nil {
		return nil
	}
	for _, word := range words {
		switch {
		case word.Quoted:
		case strings.ContainsFunc(word.Text, isHidden):
			return fmt.Errorf("%w (%.64q has a hidden character, and only spaces and tabs separate words)", err, word.Text)
		case strings.IndexAny(word.Text, "'‘“„«") == 0:
			return fmt.Errorf(`%w (only " quotes a word)`, err)
		}
	}
	if cutByComment(words) != "" {
		return fmt.Errorf("%w (# starts a comment, unless it is in quotes)", err)
	}
	return err
}

func isHidden(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

// cutByComment returns the comment of a line if it starts in what looks like the middle of a word, as in user#1.
func cutByComment(words []syntax.Word) string {
	comment := words[len(words)-1].Comment
	if strings.IndexFunc(strings.TrimPrefix(comment, "#"), isWordPart) != 0 {
		return ""
	}
	return comment
}

func isWordPart(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// lostResult returns the doubt about a step whose => has become part of a comment, so that it tests nothing, or "".
func lostResult(step Step, words []syntax.Word) string {
	comment := cutByComment(words)
	if len(step.Innermost().Want) > 0 || !strings.Contains(comment, syntax.Arrow) {
		return ""
	}
	return fmt.Sprintf("%.64q was taken as a comment, but looks like the rest of the step; put its word in quotes, or a space before the #", comment)
}
