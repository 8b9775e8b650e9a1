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

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/explain/internal/tale"
	"github.com/txnsim/txnsim/txn/event"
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
	aside := 0
	for i, l := range lines {
		hidden -= 1 + len(l.covers)
		next := Line{l.At.Seconds(), Happening, sentence(l.text)}
		switch {
		case l.Kind == tale.Narration:
			next.Role, next.Text = Narration, l.text
		case l.Note == p.here:
			next.Role = Parting
		case l.repeats > 0:
			next.Text = sentence(fmt.Sprintf("%s (%d times, until %s)", l.text, l.repeats+1, tale.Clock(l.last)))
		}
		if told = append(told, next); p.after != nil && l.Event <= p.after.Event {
			aside = i + 1
		}
	}
	if p.there != nil && (!f.narrows() || slices.ContainsFunc(lines, func(l line) bool { return l.Note == p.here })) {
		told = slices.Insert(told, aside, Line{p.there.At.Seconds(), Otherwise, s.without() + ": " + p.there.Text + "."})
	}
	return told, hidden, nil
}

func (s *Story) without() string {
	if len(s.scenario.Defects) > 1 {
		return "Without the defects"
	}
	return "Without the defect"
}

// sentence adds the full stop, and a capital unless a name comes first.
func sentence(text string) string {
	if first, _, _ := strings.Cut(text, " "); slices.Contains([]string{"the", "a", "at", "random"}, first) {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	return text + "."
}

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
		mark := cmp.Or(map[Role]string{Parting: "!", Otherwise: "?"}[l.Role], " ")
		paragraph(out, fmt.Sprintf("%8s %s ", clock, mark), l.Text)
	}
	if len(lines) == 0 {
		paragraph(out, "", "Nothing to tell.")
	}
	paragraph(out, "", "")
	if hidden > 2*long {
		paragraph(out, "", fmt.Sprintf("%d lesser lines are left out: a filter reaches them, and so does --all.", hidden))
	}
	for _, text := range s.closing() {
		paragraph(out, "", text)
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

func (s *Story) title() string {
	return fmt.Sprintf("%s, seed %d", cmp.Or(s.scenario.Name, "A scenario"), s.scenario.Seed)
}

func (s *Story) opening() []string {
	setUp := s.title() + ". " + sentence(tale.List(s.run.Leaders, func(p event.Peer) string {
		return fmt.Sprintf("%s leads Region %s (%s)", p.Store, p.Region.ID, tale.Span(p.Region.Range))
	}))
	if len(s.run.Leaders) == 0 {
		setUp = s.title() + "."
	}
	if load := s.scenario.Load; len(load) > 0 {
		setUp += " At first, " + tale.List(load, tale.Pair) + "."
	}
	return append([]string{setUp}, s.defects()...)
}

func (s *Story) defects() (lines []string) {
	for _, entry := range defect.Catalogue() {
		if slices.ContainsFunc(s.scenario.Defects, func(name string) bool { return strings.EqualFold(name, entry.Name) }) {
			lines = append(lines, fmt.Sprintf("The defect %s is on: %s.", entry.Name, entry.Summary))
		}
	}
	return lines
}

func (s *Story) closing() (lines []string) {
	const most = 3
	r := s.Result
	lines = append(append(lines, r.Notes[:min(len(r.Notes), most)]...), s.outcome())
	if s.sound != nil {
		lines = append(lines, s.contrast())
	}
	var kinds []string
	for _, v := range r.Violations {
		if (!slices.Contains(kinds, v.Kind) || v.Kind == scenarios.KindExpectation) && len(kinds) < most {
			kinds = append(kinds, v.Kind)
			rule, detail := s.broken(v)
			lines = append(lines, "Broken rule: "+rule, detail)
		}
	}
	switch {
	case r.Verdict == checker.Unknown:
		lines = append(lines, "The run is inconclusive: "+r.Reason+".")
	case kinds == nil:
		lines = append(lines, "No rule was broken.")
	}
	return lines
}

func (s *Story) outcome() string {
	r := s.Result
	text := fmt.Sprintf("Transactions: %d committed, %d aborted", r.Committed, r.Aborted)
	if r.Unknown > 0 {
		text += fmt.Sprintf(", %d of unknown outcome", r.Unknown)
	}
	if len(s.run.Final) > 0 {
		text += ". In the end, " + tale.List(s.run.Final, tale.Pair)
	}
	if n := len(r.Violations); n > 1 {
		text += fmt.Sprintf(". There are %d violations", n)
	}
	return text + "."
}

// contrast says how the run without the defects ends.
func (s *Story) contrast() string {
	ending := "no rule is broken"
	if i := slices.IndexFunc(s.sound.Result.Violations, func(v scenarios.Violation) bool { return v.Checker != scenarios.ByScript }); i >= 0 {
		ending = "a rule is still broken: " + s.sound.Result.Violations[i].Kind
	}
	switch p := s.parting; {
	case p.answer != nil:
		return fmt.Sprintf("%s, %s, and %s.", s.without(), p.answer.Short, ending)
	case p.here == nil && p.there == nil && !s.focus.broken:
		return s.without() + ", the story is the same."
	}
	return s.without() + ", " + ending + "."
}

// broken words a violation: its rule, and what broke it.
func (s *Story) broken(v scenarios.Violation) (rule, detail string) {
	rule = fmt.Sprintf("%s, at %s", v.Kind, tale.Clock(v.At-s.run.Began))
	for _, kind := range scenarios.Violations() {
		if kind.Name == v.Kind {
			rule += ": " + strings.ToLower(kind.Summary[:1]) + strings.TrimSuffix(kind.Summary[1:], ".")
		}
	}
	detail, _ = s.run.Names.Reword(v.Message)
	detail, _, _ = strings.Cut(detail, "\n")
	return rule + ".", sentence(strings.TrimSuffix(detail, "."))
}
