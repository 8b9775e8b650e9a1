package explain

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mitchellh/go-wordwrap"

	"github.com/txnsim/txnsim/scenarios/explain/internal/tale"
)

// A Line is one sentence of a story, or one paragraph of the script's comments.
type Line struct {
	// Seconds is the simulated time since the script's first step.
	Seconds float64 `json:"seconds"`
	Role    Role    `json:"role"`
	Text    string  `json:"text"`
}

// A Role says what a Line does in its story.
type Role string

// The roles.
const (
	Happening Role = "event"
	Narration Role = "narration"
	// Parting is the first thing that happens only with the defect, and Otherwise the first that happens only without it.
	Parting   Role = "parting"
	Otherwise Role = "otherwise"
	// Breach marks the moment of the violation, where the story goes on beyond it.
	Breach Role = "violation"
)

// Lines returns the body of the story. It fails if f names something that the run does not have.
func (s *Story) Lines(f Filter) ([]Line, error) {
	told, _, err := s.body(f)
	return told, err
}

// body also counts the sentences that were left out.
func (s *Story) body(f Filter) (told []Line, hidden int, err error) {
	if f, err = s.resolve(f); err != nil {
		return nil, 0, err
	}
	lines, p := s.lines(f), s.parting
	told, hidden = make([]Line, 0, len(lines)+1), len(s.passing(f))
	const fewAfter = 3 // so few lines after the violation need no mark
	aside := 0
	for i, l := range lines {
		hidden -= 1 + len(l.covers)
		if at := s.focus.breach; i > 0 && i < len(lines)-fewAfter && lines[i-1].At <= at && at < l.At && !f.narrows() {
			told = append(told, Line{at.Seconds(), Breach, "Here a rule is broken: " + s.focus.kind + "."})
		}
		next := Line{l.At.Seconds(), Happening, l.sentence()}
		switch {
		case l.Kind == tale.Narration:
			next.Role = Narration
		case l.Note == p.here:
			next.Role = Parting
		}
		if told = append(told, next); p.after != nil && l.Event <= p.after.Event {
			aside = len(told)
		}
	}
	parts := slices.IndexFunc(told, func(l Line) bool { return l.Role == Parting })
	switch {
	case parts >= 0 && p.there == nil:
		told = slices.Insert(told, parts+1, Line{told[parts].Seconds, Otherwise, s.otherwise()})
	case p.there != nil && (parts >= 0 || !f.narrows()):
		told = slices.Insert(told, aside, Line{p.there.At.Seconds(), Otherwise, s.otherwise()})
	}
	return told, hidden, nil
}

// Text writes the story: the set-up, what happened, and last the verdict with any broken rule.
// It fails, having written nothing, if f names something that the run does not have.
func (s *Story) Text(w io.Writer, f Filter) error {
	lines, hidden, err := s.body(f)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, text := range slices.Concat([]string{strings.Join(append([]string{s.title() + "."}, s.setUp()...), " ")}, s.defects()) {
		paragraph(out, "", text)
	}
	paragraph(out, "", "")
	previous := ""
	for i, l := range lines {
		clock := fmt.Sprintf("%.3fs", l.Seconds)
		switch {
		case l.Role == Narration:
			if i > 0 {
				paragraph(out, "", "")
			}
			for text := range strings.SplitSeq(l.Text, "\n") {
				paragraph(out, "# ", strings.TrimSpace(text))
			}
			continue
		case l.Role == Otherwise, clock == previous:
			clock = ""
		default:
			previous = clock
		}
		mark := cmp.Or(map[Role]string{Parting: "!", Otherwise: "?", Breach: "x"}[l.Role], " ")
		paragraph(out, fmt.Sprintf("%8s %s ", clock, mark), l.Text)
	}
	if len(lines) == 0 {
		paragraph(out, "", "Nothing to tell.")
	}
	paragraph(out, "", "")
	if hidden > 4*long {
		paragraph(out, "", fmt.Sprintf("%d lesser lines are left out: a filter reaches them, and so does --all.", hidden))
	}
	for _, text := range s.ending() {
		paragraph(out, "", text)
	}
	for i, v := range s.violations() {
		rule, detail := s.broken(v)
		if i > 0 {
			paragraph(out, "  ", fmt.Sprintf("Also %s, at %s: %s", v.Kind, tale.Clock(v.At-s.run.Began), detail))
			continue
		}
		paragraph(out, "", fmt.Sprintf("Broken rule: %s, at %s. %s", v.Kind, tale.Clock(v.At-s.run.Began), rule))
		paragraph(out, "  ", detail)
	}
	return out.Flush()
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
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
