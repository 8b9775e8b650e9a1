package explain

import (
	"io"
	"slices"
	"sort"

	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/explain/internal/page"
	"github.com/txnsim/txnsim/scenarios/explain/internal/tale"
)

func (s *Story) page(w io.Writer) error {
	d := page.Document{Title: s.title(), Intro: s.setUp(), Defects: s.defects(), Source: s.scenario.String()}
	if s.sound == nil {
		d.Runs = []page.Run{s.pageRun("")}
		return page.Write(w, d)
	}
	// The script's expectations were written for the run with the defects, so the other is not held to them.
	run, result := *s.sound, *s.sound.Result
	result.Violations = slices.DeleteFunc(slices.Clone(result.Violations), func(v scenarios.Violation) bool { return v.Checker == scenarios.ByScript })
	run.Result = &result
	sound := &Story{Result: &result, scenario: s.scenario, run: &run, focus: focusOf(&run), parting: parting{here: s.parting.there}}
	d.Runs = []page.Run{s.pageRun("With " + s.theDefects()), sound.pageRun("Without " + s.theDefects())}
	if d.Runs[0].Parting == nil {
		d.Runs[0].Parting = s.parting.after
	}
	return page.Write(w, d)
}

func (s *Story) pageRun(label string) page.Run {
	run := page.Run{Label: label, Tale: s.run, Parting: s.parting.here, Closing: s.ending()}
	for _, l := range s.lines(Filter{}) {
		// A step that took no store's work, such as a begin, causes nothing.
		acts := l.Kind != tale.Ask && l.Kind != tale.Narration && (l.Kind != tale.Answer || len(l.covers) > 1)
		run.Story = append(run.Story, page.Line{Note: l.Note, Text: l.sentence(), Cause: s.focus.broken && acts && s.rank(l.Note) == cause})
	}
	events := s.run.Events
	for _, v := range s.violations() {
		rule, detail := s.broken(v)
		after := sort.Search(len(events), func(i int) bool { return events[i].At > v.At-s.run.Began })
		// The wind-down can start in the very instant of the script's last answer.
		for i := after - 1; i >= 0 && events[i].At == v.At-s.run.Began; i-- {
			if _, over := events[i].Event.(scenarios.ScriptEnded); over {
				after = i
			}
		}
		run.Violations = append(run.Violations, page.Violation{Event: max(after-1, 0), Kind: v.Kind, Rule: rule, Detail: detail})
	}
	return run
}
