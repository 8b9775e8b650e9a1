package story

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/mitchellh/go-wordwrap"
)

// manyHidden is how many sentences must be left out for the story to say so.
const manyHidden = 4 * longStory

var marks = map[Role]string{Parting: "!", Otherwise: "?", Breach: "x"}

// Text writes the story: the set-up, what happened, and last the verdict with any broken rule.
// It fails, having written nothing, if f names something that the run does not have.
func (s *Story) Text(w io.Writer, f Filter) error {
	lines, hidden, err := s.body(f)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, text := range s.opening() {
		paragraph(out, "", text)
	}
	paragraph(out, "", "")
	writeLines(out, lines)
	paragraph(out, "", "")
	if !f.narrows() {
		s.writeEvidence(out)
	}
	// Whoever gives a filter expects all that passes it, so any cut is mentioned.
	if hidden > manyHidden || hidden > 0 && f.narrows() && len(lines) >= longStory {
		paragraph(out, "", fmt.Sprintf("%d lesser lines are left out: a filter reaches them, and so does --all.", hidden))
	}
	for _, text := range s.ending() {
		paragraph(out, "", text)
	}
	for _, p := range s.violationParagraphs() {
		paragraph(out, p.margin, p.text)
	}
	return out.Flush()
}

func writeLines(out *bufio.Writer, lines []Line) {
	if len(lines) == 0 {
		paragraph(out, "", "Nothing to tell.")
	}
	for i, l := range rowsOf(lines) {
		if l.Role == Narration {
			if i > 0 {
				paragraph(out, "", "")
			}
			for text := range strings.SplitSeq(l.Text, "\n") {
				paragraph(out, "# ", strings.TrimSpace(text))
			}
			continue
		}
		paragraph(out, l.margin(), l.withSource())
	}
}

func (s *Story) writeEvidence(out *bufio.Writer) {
	lines, earlier := s.evidence()
	switch {
	case len(lines) == 0:
		return
	case earlier > 0:
		paragraph(out, "", fmt.Sprintf("How the last %d of the violation's %d reads and writes were served:", len(lines), len(lines)+earlier))
	default:
		paragraph(out, "", "How the violation's reads and writes were served:")
	}
	writeLines(out, lines)
	paragraph(out, "", "")
}

// paragraph wraps text after a margin. The writer keeps any error for Flush.
func paragraph(out *bufio.Writer, margin, text string) {
	const width = 120
	for wrapped := range strings.SplitSeq(wordwrap.WrapString(printable(text), uint(width-len(margin))), "\n") {
		_, _ = out.WriteString(strings.TrimRight(margin+wrapped, " ") + "\n")
		if margin != "# " {
			margin = strings.Repeat(" ", len(margin))
		}
	}
}

// printable escapes what a terminal would obey.
func printable(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
