package story

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/story/internal/page"
	"github.com/txnsim/txnsim/harness/story/transcript"
)

// WritePage runs a plan, and writes its page.
func WritePage(ctx context.Context, w io.Writer, plan *harness.Plan) (*Story, error) {
	s, err := Tell(ctx, plan)
	if err != nil {
		return nil, err
	}
	return s, s.Page(w)
}

// Page writes one HTML page that steps through the run. The page needs no network, and the same run gives the same bytes.
func (s *Story) Page(w io.Writer) error {
	if s.run.Purpose != transcript.ForPage {
		return errors.New("the story was told without what a page needs")
	}
	plan := s.run.Plan
	d := page.Document{
		Title: s.title(), Intro: s.run.SetUp, Defects: defectLines(plan), Source: plan.String(), Program: plan.System.Catalog().Program,
		Background: s.run.Background, OriginAddress: s.Origin.Address, OriginText: s.Origin.Text,
	}
	own := s.pageRun()
	if s.other == nil {
		d.Runs = []page.Run{own}
		return page.Write(w, d)
	}
	result := *s.other.run.Result
	result.Violations = s.other.violations()
	other := newStory(s.other.run, &result).pageRun()
	own.Label = s.other.ownLabel
	other.Label = s.other.label
	if s.divergence.row != noRow {
		own.Parting = s.pageParting(s.run, s.divergence.own)
		other.Parting = s.pageParting(s.other.run, s.divergence.other)
		s.wordPartings(own.Parting, other.Parting)
	}
	d.Runs = []page.Run{own, other}
	return page.Write(w, d)
}

func (s *Story) pageRun() page.Run {
	run := page.Run{Transcript: s.run, Closing: s.ending(), Otherwise: s.otherwise()}
	for _, l := range s.lines(Filter{}) {
		// A step that took no server's work, such as a begin, has no bearing on a violation.
		acts := l.Kind != transcript.Ask && l.Kind != transcript.Comment && (l.Kind != transcript.Answer || len(l.folded) > 1)
		leadsUp := s.focus.broken && acts && s.rank(l.Note) == closest && l.At <= s.focus.until
		run.Story = append(run.Story, page.Line{
			Row: l.Row, Client: l.Client, Text: s.sentence(l), Source: s.sourceOf(l), LeadsUp: leadsUp, Parts: l.Note == s.parting.here,
		})
	}
	for _, v := range s.violations() {
		rule, detail := s.wordViolation(v)
		at := v.At - s.run.Began
		run.Violations = append(run.Violations, page.Violation{At: at, Clock: transcript.Clock(at), Kind: v.Kind, Rule: rule, Detail: detail})
	}
	for _, l := range s.Evidence() {
		run.Evidence = append(run.Evidence, l.withSource())
	}
	return run
}

// pageParting marks a run's first row that the other lacks. A run that only leaves something out gets a row that says so.
func (s *Story) pageParting(t *transcript.Transcript, row int) *page.Parting {
	if row == noRow {
		return &page.Parting{Row: s.divergence.row, At: s.divergence.at, Gap: true}
	}
	d := t.Draw(row)
	if d.From != "" {
		d.Text = fmt.Sprintf("%s → %s: %s", d.From, d.Lane, d.Text)
	}
	return &page.Parting{Row: row, Text: d.Text}
}

// wordPartings says what a gap stands for, and what differs where the two rows read alike or only stand for changes of state.
func (s *Story) wordPartings(own, other *page.Parting) {
	switch {
	case own.Gap:
		own.Text = "This run leaves out what the other does here: " + other.Text
	case other.Gap:
		other.Text = "This run leaves out what the other does here: " + own.Text
		own.Instead = s.other.label + ", that does not happen here."
	default:
		own.Instead = s.other.label + ": " + other.Text
	}
	if state, differs := s.divergence.stateDifference(s.run, s.other.run); differs {
		own.State = s.run.Punctuate(state.sentence(state.own))
		other.State = s.run.Punctuate(state.sentence(state.other))
	}
}
